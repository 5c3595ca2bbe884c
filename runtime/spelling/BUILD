load("//bazel:folders.bzl", "strew_folder")

strew_folder(
    more_visibility = ["//cli:__pkg__"],
)
