load("//bazel:rules.bzl", "strew_binary", "strew_device_tests", "strew_test")

strew_binary(
    name = "libmock_profiler.so",
    testonly = True,
    srcs = ["mock_profiler.c"],
    linkshared = True,
)

# On the CPU alone, as NVIDIA's libraries may load a profiler for ranges of their own.
strew_test(
    name = "range_test",
    srcs = [
        "range_test.c",
        "//tests/formula:fixture",
    ],
    data = [":libmock_profiler.so"],
    local_defines = ["DEVICE=RIG_CPU"],
    deps = [
        "//tests/support:reference",
        "//tests/support:rig",
    ],
)

strew_device_tests(
    srcs = [
        "message_test.c",
        "//tests/formula:fixture",
    ],
    cuda_srcs = ["graph_test.c"],
    deps = [
        "//tests/support:graph",
        "//tests/support:reference",
        "//tests/support:rig",
    ],
)
