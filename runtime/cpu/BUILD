load("//bazel:folders.bzl", "strew_folder")

strew_folder(
    copts = ["-ftree-vectorize"],
    deps = [
        "//runtime/base",
        "//runtime/cpu/job",
        "//runtime/cpu/partition",
        "//runtime/cpu/program",
        "//runtime/cpu/strategies",
        "//runtime/cpu/threads",
        "//runtime/labels",
        "//runtime/problem",
    ],
)
