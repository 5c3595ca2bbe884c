load("//bazel:rules.bzl", "strew_library")

strew_library(
    name = "headers",
    hdrs = ["strew.h"] + glob(["strew/*.h"]),
    includes = ["."],
    visibility = ["//visibility:public"],
)
