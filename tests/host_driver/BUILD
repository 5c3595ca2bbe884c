load("//bazel:rules.bzl", "strew_binary", "strew_library", "strew_test")

package(
    default_testonly = True,
    default_visibility = ["//tests:__subpackages__"],
)

strew_library(
    name = "control",
    hdrs = ["control.h"],
)

strew_library(
    name = "functions",
    hdrs = ["functions.h"],
    deps = ["//runtime/cuda/driver:table"],
)

strew_library(
    name = "fibres",
    srcs = ["fibres.c"],
    hdrs = [
        "fibres.h",
        "kernel.h",
    ],
    copts = [
        "-O2",
        "-fno-sanitize=all",
    ],
    deps = ["//tests/support:basics"],
)

strew_library(
    name = "compiler",
    srcs = ["compiler.c"],
    hdrs = ["compiler.h"],
    additional_compiler_inputs = ["kernel.h"] + glob(["*.cuh"]),
    deps = ["//tests/support:basics"],
)

# Serves as both libcuda and libnvrtc. Like them, it is never unloaded.
strew_binary(
    name = "libhost_driver.so",
    srcs = [
        "context.c",
        "driver.c",
        "driver.h",
        "graph.c",
        "memory.c",
        "module.c",
        "nvrtc.c",
        "stream.c",
    ],
    linkopts = [
        "-ldl",
        "-pthread",
        "-Wl,-z,nodelete",
    ],
    linkshared = True,
    deps = [
        ":compiler",
        ":control",
        ":fibres",
        ":functions",
    ],
)

strew_test(
    name = "host_driver_test",
    srcs = ["host_driver_test.c"],
    data = [":libhost_driver.so"],
    deps = [
        ":control",
        "//tests/support:cuda",
        "//tests/support:reference",
    ],
)
