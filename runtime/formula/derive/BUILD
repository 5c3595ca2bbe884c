load("//bazel:folders.bzl", "strew_folder")

strew_folder(
    deps = [
        "//runtime/base",
        "//runtime/formula/check",
        "//runtime/formula/parse",
        "//runtime/spelling",
    ],
)
