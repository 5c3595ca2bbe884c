load("//bazel:rules.bzl", "strew_binary")

strew_binary(
    name = "overhead",
    srcs = glob([
        "*.c",
        "*.h",
    ]),
    linkopts = [
        "-ldl",
        "-lm",
    ],
    deps = [
        "//:strew",
        "@strew_cuda//:headers",
    ],
)

filegroup(
    name = "sources",
    srcs = glob(["*.py"]),
    visibility = ["//tests/python:__pkg__"],
)
