load("//bazel:rules.bzl", "strew_library")

package(
    default_testonly = True,
    default_visibility = ["//tests:__subpackages__"],
)

strew_library(
    name = "control",
    hdrs = ["control.h"],
)
