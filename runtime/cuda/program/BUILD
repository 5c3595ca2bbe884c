load("//bazel:folders.bzl", "strew_folder")

strew_folder(
    deps = [
        "//runtime/base",
        "//runtime/cuda/driver",
        "//runtime/cuda/queue",
        "//runtime/cuda/schedule",
        "//runtime/jit",
        "//runtime/problem",
        "@strew_system//:xxhash",
    ],
)
