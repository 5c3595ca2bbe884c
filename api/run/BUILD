load("//bazel:folders.bzl", "strew_folder")

strew_folder(
    deps = [
        "//api/call",
        "//api/lower",
        "//api/runtime",
        "//api/text",
        "//runtime/base",
        "//runtime/jit/disk",
        "//runtime/labels",
        "@strew_system//:xxhash",
    ],
)
