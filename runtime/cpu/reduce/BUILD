load("//bazel:folders.bzl", "strew_folder")

strew_folder(
    copts = ["-ftree-vectorize"],
    deps = [
        "//runtime/cpu/job",
        "//runtime/cpu/partition",
    ],
)
