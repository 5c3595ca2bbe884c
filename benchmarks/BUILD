load("//bazel:rules.bzl", "strew_binary", "strew_library")

strew_library(
    name = "timing",
    hdrs = ["timing.h"],
    visibility = ["//tests/cache:__pkg__"],
)

strew_binary(
    name = "overhead",
    srcs = [
        "bare_launch.c",
        "bare_launch.h",
        "overhead.c",
    ],
    linkopts = [
        "-ldl",
        "-lm",
    ],
    deps = [
        ":timing",
        "//:strew",
        "@strew_cuda//:headers",
    ],
)

strew_binary(
    name = "random_rows",
    srcs = ["random_rows.c"],
    deps = [":timing"],
)

filegroup(
    name = "sources",
    srcs = glob(["*.py"]),
    visibility = ["//tests/python:__pkg__"],
)
