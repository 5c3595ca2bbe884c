load("//bazel:rules.bzl", "strew_binary", "strew_python_test", "strew_test")

strew_python_test(
    name = "examples_test",
    src = "examples_test.py",
    data = [
        "//:steps_file",
        "//examples:largest_magnitude",
        "//examples:message_passing",
        "//examples:pagerank",
        "//examples:quickstart",
        "//examples:recommender",
        "//examples:steps.txt",
        "//examples:train",
        "//tests/cli:program",
    ],
)

strew_python_test(
    name = "cuda_graph_test",
    src = "cuda_graph_test.py",
    data = [
        ":cuda_graph_on_host",
        ":decode_step_on_host",
        "//:steps_file",
        "//examples:cuda_graph",
        "//examples:decode_step",
        "//tests/cli:program",
        "//tests/host_driver:libhost_driver.so",
    ],
)

strew_binary(
    name = "cuda_graph_on_host",
    testonly = True,
    srcs = [
        "host_cudart.c",
        "//examples:cuda_graph.c",
    ],
    local_defines = ["GRAPH_ALLOCATES=1"],
    deps = [
        "//:strew",
        "//tests/support:cuda",
        "@strew_cudart//:headers",
    ],
)

strew_binary(
    name = "decode_step_on_host",
    testonly = True,
    srcs = [
        "host_cudart.c",
        "//examples:decode_step.c",
    ],
    linkopts = ["-lm"],
    local_defines = ["GRAPH_ALLOCATES=0"],
    deps = [
        "//:strew",
        "//tests/support:cuda",
        "@strew_cudart//:headers",
    ],
)

strew_test(
    name = "dlpack_test",
    srcs = ["dlpack_test.c"],
    deps = [
        "//:dlpack",
        "//:strew",
        "@strew_python//:headers",
    ],
)
