load("//bazel:rules.bzl", "strew_library")

filegroup(
    name = "files",
    srcs = glob(["**/*.h"]),
    visibility = ["//tests:__subpackages__"],
)

strew_library(
    name = "headers",
    hdrs = ["strew.h"] + glob(["strew/*.h"]),
    includes = ["."],
    visibility = ["//visibility:public"],
)
