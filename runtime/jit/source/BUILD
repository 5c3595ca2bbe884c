load("//bazel:folders.bzl", "strew_folder")

strew_folder(
    deps = [
        "//kernel_templates:embedded",
        "//runtime/base",
        "@strew_system//:xxhash",
    ],
)
