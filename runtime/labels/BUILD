load("//bazel:folders.bzl", "strew_folder")

strew_folder(
    deps = [
        "//include:headers",
        "//runtime/base",
        "@strew_system//:xxhash",
    ],
)
