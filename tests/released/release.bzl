"""The tests of one release. docs/testing.md says how to add another."""

load("//bazel:rules.bzl", "strew_library", "strew_plain_test", "strew_python_test")

def strew_release(name):
    """Each C file sees only the package's own headers, and runs on today's shared library."""
    strew_library(
        name = name,
        hdrs = native.glob(["include/**/*.h"]),
        includes = ["include"],
    )
    for source in native.glob(["*_test.c"]):
        strew_plain_test(
            name = source.removesuffix(".c"),
            srcs = [source, "//:shared"],
            data = ["//tests/jit:libecho13.so"],
            linkopts = ["-lm"],
            deps = [name, "//tests/released:check"],
        )
    for source in native.glob(["*_test.py"]):
        strew_python_test(
            name = source.removesuffix(".py"),
            src = source,
            data = ["//tests/released:stored"] + native.glob(["stored/**"]),
        )
