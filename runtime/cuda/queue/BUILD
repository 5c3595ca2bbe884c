load("//bazel:folders.bzl", "strew_folder")

strew_folder(
    deps = [
        "//kernel_templates:abi",
        "//runtime/base",
        "//runtime/cuda/driver",
        "//runtime/labels",
    ],
)
