load("//bazel:rules.bzl", "strew_library")

package(default_visibility = [":__subpackages__"])

strew_library(
    name = "check",
    testonly = True,
    hdrs = ["check.h"],
    deps = ["//tests/support:basics"],
)

filegroup(
    name = "stored",
    testonly = True,
    srcs = ["stored.py"],
    data = [
        "//tests/cli:program",
        "//tests/host_driver:libhost_driver.so",
        "//tests/jit:libecho13.so",
    ],
)
