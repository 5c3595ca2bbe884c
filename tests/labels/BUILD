load("//bazel:rules.bzl", "strew_binary", "strew_device_tests")

strew_binary(
    name = "libmock_profiler.so",
    testonly = True,
    srcs = ["mock_profiler.c"],
    linkshared = True,
)

strew_device_tests(
    srcs = [
        "message_test.c",
        "range_test.c",
        "//tests/formula:fixture",
    ],
    cuda_srcs = ["graph_test.c"],
    data = [":libmock_profiler.so"],
    deps = [
        "//tests/support:graph",
        "//tests/support:reference",
        "//tests/support:rig",
    ],
)
