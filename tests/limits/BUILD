load("//bazel:rules.bzl", "strew_test")

# Long sums, small stacks, small workspaces and shorter runs.
[
    strew_test(
        name = device + "_test",
        srcs = [
            "fixture.c",
            "fixture.h",
            "long_sum_test.c",
            "shorter_test.c",
            "stack_test.c",
        ],
        data = ["//tests/host_driver:libhost_driver.so"] if device == "host" else [],
        local_defines = ["DEVICE=RIG_" + device.upper()],
        deps = [
            "//tests/support:basics",
            "//tests/support:rig",
        ],
    )
    for device in [
        "cpu",
        "host",
        "gpu",
    ]
]
