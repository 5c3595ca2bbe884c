load("//bazel:rules.bzl", "strew_library")

filegroup(
    name = "files",
    srcs = glob(["**/*.h"]),
    visibility = ["//tests:__subpackages__"],
)

strew_library(
    name = "headers",
    hdrs = ["strew.h"] + glob(
        ["strew/*.h"],
        exclude = ["strew/dlpack.h"],
    ),
    includes = ["."],
    visibility = ["//visibility:public"],
)

# Whoever depends on it brings DLPack's own header.
strew_library(
    name = "dlpack",
    hdrs = ["strew/dlpack.h"],
    visibility = ["//visibility:public"],
    deps = [":headers"],
)
