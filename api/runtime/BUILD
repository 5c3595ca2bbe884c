load("//bazel:folders.bzl", "strew_folder")

strew_folder(
    deps = [
        "//api/call",
        "//include:headers",
        "//runtime/base",
        "//runtime/cpu",
        "//runtime/cuda",
        "//runtime/labels",
        "//runtime/problem",
        "//runtime/settings",
        "//runtime/spelling",
    ],
)
