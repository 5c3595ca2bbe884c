load("//bazel:rules.bzl", "strew_library")

# The whole library. Clients see it through the public headers alone.
strew_library(
    name = "api",
    srcs = glob([
        "*.c",
        "*.h",
    ]),
    implementation_deps = [
        "//runtime",
        "//runtime/cpu",
        "//runtime/cuda",
        "//runtime/jit",
        "@strew_system//:xxhash",
    ],
    visibility = ["//visibility:public"],
    deps = ["//include:headers"],
    alwayslink = True,
)
