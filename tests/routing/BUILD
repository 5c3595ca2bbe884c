load("//bazel:rules.bzl", "strew_device_tests")

strew_device_tests(
    srcs = [
        "layout_test.c",
        "//tests/formula:fixture",
    ],
    cuda_srcs = ["launch_test.c"],
    deps = [
        "//tests/faults:heap",
        "//tests/support:graph",
        "//tests/support:reference",
        "//tests/support:rig",
    ],
)
