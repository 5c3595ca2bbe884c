load("//bazel:rules.bzl", "strew_binary")

exports_files(["core/xla_abi.h"])

filegroup(
    name = "package",
    srcs = glob(["strew/**/*.py"]) + [
        "strew/_core.abi3.so",
        "strew/steps.txt",
    ],
    visibility = ["//visibility:public"],
)

# One build serves Python 3.11 and later. It holds its own copy of the library.
strew_binary(
    name = "strew/_core.abi3.so",
    srcs = glob([
        "core/*.c",
        "core/*.h",
    ]),
    additional_linker_inputs = ["core/exports.lds"],
    linkopts = ["-Wl,--version-script=$(location core/exports.lds)"],
    linkshared = True,
    local_defines = ["Py_LIMITED_API=0x030b0000"],
    deps = [
        "//:dlpack",
        "//:strew",
        "@strew_python//:headers",
    ],
)
