load("//bazel:rules.bzl", "strew_library")

strew_library(
    name = "cache",
    srcs = glob(["*.c"]),
    hdrs = glob(["*.h"]),
    visibility = [
        "//runtime:__subpackages__",
        "//tests:__subpackages__",
    ],
    deps = ["@strew_system//:xxhash"],
)
