load("//bazel:rules.bzl", "strew_library")

# What the API and all back ends share. `alwayslink` keeps the public functions defined here.
strew_library(
    name = "runtime",
    srcs = glob(["*.c"]),
    hdrs = glob(["*.h"]),
    linkopts = ["-lm"],
    visibility = [
        "//api:__pkg__",
        "//runtime:__subpackages__",
        "//tests:__subpackages__",
    ],
    deps = [
        "//include:headers",
        "//kernel_templates:headers",
        "@strew_system//:inih",
    ],
    alwayslink = True,
)
