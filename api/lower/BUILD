load("//bazel:folders.bzl", "strew_folder")

strew_folder(
    deps = [
        "//api/call",
        "//runtime/base",
    ],
)
