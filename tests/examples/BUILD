load("//bazel:rules.bzl", "strew_python_test")

strew_python_test(
    name = "examples_test",
    src = "examples_test.py",
    data = [
        "//examples:largest_magnitude",
        "//examples:pagerank",
        "//examples:quickstart",
        "//tests/cli:program",
    ],
)
