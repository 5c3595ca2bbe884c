load("//bazel:rules.bzl", "strew_library")

# What the API and all back ends share. `alwayslink` keeps the public functions defined here.
strew_library(
    name = "runtime",
    srcs = glob(
        ["*.c"],
        exclude = ["nearest.c"],
    ),
    hdrs = glob(
        ["*.h"],
        exclude = ["nearest.h"],
    ),
    linkopts = ["-lm"],
    visibility = [
        "//api:__pkg__",
        "//runtime:__subpackages__",
        "//tests:__subpackages__",
    ],
    deps = [
        ":nearest",
        "//include:headers",
        "//kernel_templates:headers",
        "@strew_system//:inih",
    ],
    alwayslink = True,
)

# Needs nothing else, so the library's clients in this repository may use it too.
strew_library(
    name = "nearest",
    srcs = ["nearest.c"],
    hdrs = ["nearest.h"],
    visibility = ["//:__subpackages__"],
)
