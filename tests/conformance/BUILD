load("//bazel:rules.bzl", "strew_library", "strew_test")

strew_library(
    name = "suite",
    testonly = True,
    srcs = glob(
        ["*.c"],
        exclude = ["*_test.c"],
    ),
    hdrs = glob(["*.h"]),
    visibility = ["//tests/cpu:__pkg__"],
    deps = [
        "//tests/support:reference",
        "//tests/support:rig",
        "@strew_system//:criterion",
    ],
)

strew_test(
    name = "cpu_test",
    timeout = "long",  # three minutes of one core under ASan
    srcs = ["cpu_test.c"],
    deps = [":suite"],
)

strew_test(
    name = "host_test",
    size = "large",
    srcs = ["host_test.c"],
    data = ["//tests/host_driver:libhost_driver.so"],
    deps = [":suite"],
)

strew_test(
    name = "gpu_test",
    srcs = ["gpu_test.c"],
    deps = [":suite"],
)
