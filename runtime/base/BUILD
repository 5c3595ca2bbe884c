load("//bazel:folders.bzl", "strew_folder")

strew_folder(
    linkopts = [
        "-lm",
        "-pthread",
    ],
    deps = [
        "//include:headers",
    ],
)
