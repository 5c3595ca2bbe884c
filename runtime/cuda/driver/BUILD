load("//bazel:folders.bzl", "strew_folder")
load("//bazel:rules.bzl", "strew_library")

strew_folder(
    deps = [
        "//include:headers",
        "//runtime/base",
        "//runtime/cuda/model",
        "//runtime/jit",
        "//runtime/problem",
        "@strew_cuda//:headers",
    ],
)

# The table of functions alone, for the host driver that serves them.
strew_library(
    name = "table",
    hdrs = ["driver.h"],
    visibility = ["//tests:__subpackages__"],
    deps = [
        "//include:headers",
        "@strew_cuda//:headers",
    ],
)
