load("//bazel:rules.bzl", "strew_python_test")

strew_python_test(
    name = "abi_test",
    src = "abi_test.py",
    data = [
        "abi.txt",
        "describe.py",
        "//:shared",
        "//:static",
        "//include:files",
    ],
    # It is about the libraries as they ship, not as a sanitizer or a bundle rewrites them.
    tags = [
        "no-asan",
        "no-bundle",
    ],
)
