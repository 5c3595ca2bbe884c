load("//bazel:rules.bzl", "strew_library", "strew_test")

# Draws formulas with their results, and checks a device against them.
strew_library(
    name = "suite",
    testonly = True,
    srcs = glob(
        ["*.c"],
        exclude = ["*_test.c"],
    ),
    hdrs = glob(["*.h"]),
    visibility = ["//tests/formula:__subpackages__"],
    deps = [
        "//tests/support:reference",
        "//tests/support:rig",
        "@strew_system//:criterion",
    ],
)

[
    strew_test(
        name = device + "_test",
        srcs = ["random_test.c"],
        data = ["//tests/host_driver:libhost_driver.so"] if device == "host" else [],
        local_defines = ["DEVICE=RIG_" + device.upper()],
        deps = [":suite"],
    )
    for device in [
        "cpu",
        "host",
        "gpu",
    ]
]
