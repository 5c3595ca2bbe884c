load("//bazel:folders.bzl", "strew_folder")

strew_folder(
    linkopts = ["-ldl"],
    deps = [
        "//cache",
        "//include:headers",
        "//runtime/base",
        "//runtime/jit/source",
        "//runtime/settings",
        "@strew_cuda//:headers",
    ],
)
