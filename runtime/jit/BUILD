load("//bazel:folders.bzl", "strew_folder")

strew_folder(
    deps = [
        "//cache",
        "//runtime/base",
        "//runtime/jit/disk",
        "//runtime/jit/nvrtc",
        "//runtime/jit/source",
        "//runtime/settings",
    ],
)
