load("//bazel:folders.bzl", "strew_folder")

strew_folder(
    deps = [
        "//api/call",
        "//runtime/base",
        "//runtime/formula/check",
        "//runtime/formula/derive",
        "//runtime/formula/plan",
        "//runtime/passes",
    ],
)
