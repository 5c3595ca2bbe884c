load("//bazel:folders.bzl", "strew_folder")

strew_folder(
    deps = [
        "//runtime/base",
        "//runtime/cuda/partition",
        "//runtime/cuda/schedule",
        "//runtime/problem",
        "//runtime/settings",
        "//runtime/spelling",
    ],
)
