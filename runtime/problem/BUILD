load("//bazel:folders.bzl", "strew_folder")

strew_folder(
    deps = [
        "//include:headers",
        "//kernel_templates:abi",
        "//runtime/base",
        "//runtime/settings",
    ],
)
