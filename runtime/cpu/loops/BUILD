load("//bazel:folders.bzl", "strew_folder")

strew_folder(
    copts = ["-ftree-vectorize"],  # the loops are plain C, and GCC's -O2 would leave them scalar
    deps = [
        "//include:headers",
    ],
)
