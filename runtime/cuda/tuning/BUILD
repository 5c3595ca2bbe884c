load("//bazel:folders.bzl", "strew_folder")

strew_folder(
    deps = [
        "//include:headers",
        "//runtime/base",
        "//runtime/cuda/driver",
        "//runtime/cuda/program",
        "//runtime/cuda/queue",
        "//runtime/cuda/schedule",
        "//runtime/cuda/strategies",
        "//runtime/jit",
        "//runtime/jit/disk",
        "//runtime/problem",
        "@strew_system//:xxhash",
    ],
)
