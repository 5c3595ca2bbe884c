load("//bazel:rules.bzl", "strew_library")

strew_library(
    name = "cuda",
    srcs = glob(["**/*.c"]),
    hdrs = glob(["**/*.h"]),
    visibility = [
        "//api:__pkg__",
        "//tests:__subpackages__",
    ],
    deps = [
        "//kernel_templates:headers",
        "//runtime",
        "//runtime/jit",
        "@strew_cuda//:headers",
        "@strew_system//:xxhash",
    ],
)
