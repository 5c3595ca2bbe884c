load("//bazel:rules.bzl", "strew_library")

strew_library(
    name = "cpu",
    srcs = glob(["*.c"]),
    hdrs = glob(["*.h"]),
    copts = ["-ftree-vectorize"],  # the loops are plain C, and GCC's -O2 would leave them scalar
    linkopts = ["-pthread"],
    textual_hdrs = glob(["*.inc"]),
    visibility = [
        "//api:__pkg__",
        "//tests:__subpackages__",
    ],
    deps = ["//runtime"],
)
