load("//bazel:folders.bzl", "strew_folder")

strew_folder(
    copts = ["-ftree-vectorize"],
    deps = [
        "//runtime/base",
        "//runtime/cpu/job",
        "//runtime/cpu/partition",
        "//runtime/cpu/reduce",
        "//runtime/problem",
        "//runtime/spelling",
    ],
)
