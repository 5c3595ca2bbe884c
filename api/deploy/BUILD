load("//bazel:folders.bzl", "strew_folder")

strew_folder(
    deps = [
        "//api/call",
        "//api/formula",
        "//api/lower",
        "//api/run",
        "//api/runtime",
        "//api/text",
        "//runtime/base",
        "//runtime/cuda/tuning",
        "//runtime/jit/disk",
        "@strew_system//:xxhash",
    ],
)
