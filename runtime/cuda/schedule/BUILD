load("//bazel:folders.bzl", "strew_folder")

strew_folder(
    deps = [
        "//kernel_templates:abi",
        "//runtime/base",
        "//runtime/cuda/model",
        "//runtime/cuda/queue",
        "//runtime/jit/source",
        "//runtime/problem",
        "@strew_system//:xxhash",
    ],
)
