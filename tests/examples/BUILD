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

strew_python_test(
    name = "libraries_test",
    src = "libraries_test.py",
    data = [
        "//:shared",
        "//:static",
        "//examples:quickstart.c",
        "//include:files",
        "//tests/cli:program",
    ],
    # It is about the libraries as they ship, not as a sanitizer or a bundle rewrites them.
    tags = [
        "no-asan",
        "no-bundle",
    ],
)
