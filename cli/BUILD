load("//bazel:rules.bzl", "strew_binary", "strew_library")

strew_binary(
    name = "strew",
    srcs = ["main.c"] + glob(["command_*.c"]),
    visibility = ["//visibility:public"],
    deps = [":parts"],
)

strew_library(
    name = "parts",
    srcs = glob(
        ["*.c"],
        exclude = [
            "main.c",
            "command_*.c",
        ],
    ),
    hdrs = glob(["*.h"]),
    linkopts = ["-lm"],
    visibility = ["//tests/cli:__pkg__"],
    deps = [
        "//api",
        "//runtime/spelling",
    ],
)
