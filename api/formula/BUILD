load("//bazel:folders.bzl", "strew_folder")

strew_folder(
    deps = [
        "//api/call",
        "//api/run",
        "//api/runtime",
        "//api/text",
        "//runtime/base",
        "//runtime/formula/derive",
        "//runtime/formula/plan",
        "//runtime/spelling",
        "@strew_system//:xxhash",
    ],
)
