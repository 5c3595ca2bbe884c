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
        "//cache",
        "//kernel_templates:headers",
        "//runtime",
        "//runtime/jit",
        "@strew_cuda//:headers",
        "@strew_system//:xxhash",
    ],
)

# The table of functions alone, for the host driver that serves them.
strew_library(
    name = "driver_table",
    hdrs = ["driver.h"],
    visibility = ["//tests:__subpackages__"],
    deps = [
        "//include:headers",
        "@strew_cuda//:headers",
    ],
)
