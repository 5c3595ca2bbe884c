load("//bazel:rules.bzl", "strew_binary")
load("//bazel:sealed_archive.bzl", "sealed_archive")

package(default_visibility = ["//visibility:public"])

exports_files([".clang-tidy"])

# For other Bazel workspaces: deps = ["@strew"]. It is sealed, so that no inner name meets a program's.
cc_library(
    name = "strew",
    srcs = [":static"],
    linkopts = [
        "-lm",
        "-ldl",
        "-pthread",
    ],
    linkstatic = True,
    deps = ["//include:headers"],
)

alias(
    name = "dlpack",
    actual = "//include:dlpack",
)

# The file of named formulas, for a program's `data`.
alias(
    name = "steps_file",
    actual = "//share/strew:steps.txt",
)

alias(
    name = "shared",
    actual = ":libstrew.so.0",
)

strew_binary(
    name = "libstrew.so.0",
    additional_linker_inputs = ["//bazel:exports.lds"],
    linkopts = [
        "-Wl,-soname,libstrew.so.0",
        "-Wl,--version-script=$(location //bazel:exports.lds)",
    ],
    linkshared = True,
    deps = ["//api"],
)

sealed_archive(
    name = "static",
    out = "libstrew.a",
    library = "//api",
    public = "strew_*",
)
