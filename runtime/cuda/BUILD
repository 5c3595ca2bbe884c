load("//bazel:folders.bzl", "strew_folder")

strew_folder(
    deps = [
        "//runtime/base",
        "//runtime/cuda/driver",
        "//runtime/cuda/program",
        "//runtime/cuda/queue",
        "//runtime/cuda/strategies",
        "//runtime/cuda/tuning",
        "//runtime/passes",
        "//runtime/problem",
    ],
)
