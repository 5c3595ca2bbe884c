load("//bazel:folders.bzl", "strew_folder")

strew_folder(
    copts = ["-ftree-vectorize"],
    deps = [
        "//kernel_templates:abi",
        "//runtime/base",
        "//runtime/cpu/job",
        "//runtime/cpu/loops",
        "//runtime/cpu/partition",
        "//runtime/cpu/vectors",
        "//runtime/problem",
    ],
)
