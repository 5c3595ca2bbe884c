load("//bazel:rules.bzl", "strew_library")

package(
    default_testonly = True,
    default_visibility = ["//tests:__subpackages__"],
)

strew_library(
    name = "basics",
    srcs = ["folder.c"],
    hdrs = [
        "folder.h",
        "require.h",
        "rng.h",
    ],
)

# Depends on the public headers alone, so it cannot share code with the library.
strew_library(
    name = "reference",
    srcs = [
        "number.c",
        "reference.c",
        "reference_job.c",
        "reference_job.h",
        "reference_reduce.c",
        "reference_reduce.h",
        "reference_scatter.c",
    ],
    hdrs = [
        "number.h",
        "points.h",
        "reference.h",
    ],
    linkopts = ["-lm"],
    deps = [
        ":basics",
        "//include:headers",
    ],
)

strew_library(
    name = "rig",
    srcs = ["rig.c"],
    hdrs = ["rig.h"],
    linkopts = ["-ldl"],
    deps = [
        ":basics",
        "//api",
        "//tests/host_driver:control",
    ],
)

strew_library(
    name = "cuda",
    srcs = ["cuda.c"],
    hdrs = ["cuda.h"],
    linkopts = ["-ldl"],
    deps = [
        ":basics",
        "//tests/host_driver:functions",
    ],
)

strew_library(
    name = "graph",
    srcs = ["graph.c"],
    hdrs = ["graph.h"],
    deps = [
        ":cuda",
        ":rig",
    ],
)

strew_library(
    name = "errand",
    srcs = ["errand.c"],
    hdrs = ["errand.h"],
    deps = [
        ":basics",
        "//api",
    ],
)

strew_library(
    name = "lowered",
    srcs = ["lowered.c"],
    hdrs = ["lowered.h"],
    deps = [
        "//api",
        "//api/deploy",
    ],
)
