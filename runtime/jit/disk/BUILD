load("//bazel:folders.bzl", "strew_folder")

strew_folder(
    deps = [
        "//cache",
        "//include:headers",
        "//runtime/base",
        "//runtime/settings",
    ],
)
