load(":rules.bzl", "strew_library")

exports_files([
    "exports.lds",
    "python_test.py",
])

strew_library(
    name = "criterion_tally",
    testonly = True,
    srcs = ["criterion_tally.c"],
    visibility = ["//visibility:public"],
    deps = ["@strew_system//:criterion"],
    alwayslink = True,
)
