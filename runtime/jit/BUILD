load("//bazel:rules.bzl", "strew_library")

strew_library(
    name = "jit",
    srcs = glob(["*.c"]),
    hdrs = glob(["*.h"]),
    linkopts = [
        "-ldl",
        "-pthread",
    ],
    visibility = [
        "//api:__pkg__",
        "//runtime:__subpackages__",
        "//tests:__subpackages__",
    ],
    deps = [
        "//cache",
        "//kernel_templates:embedded",
        "//runtime",
        "@strew_cuda//:headers",
    ],
)
