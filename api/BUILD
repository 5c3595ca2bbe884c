load("//bazel:rules.bzl", "strew_library")

# The whole library. Clients see it through the public headers alone.
strew_library(
    name = "api",
    implementation_deps = ["//api/deploy"],
    visibility = ["//visibility:public"],
    deps = ["//include:headers"],
)
