load("//bazel:rules.bzl", "strew_device_tests")

strew_device_tests(
    srcs = glob([
        "*.c",
        "*.h",
    ]) + ["//tests/formula:fixture"],
    deps = [
        "//tests/formula/random:suite",
        "//tests/support:reference",
        "//tests/support:rig",
    ],
)
