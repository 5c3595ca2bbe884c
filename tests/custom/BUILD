load("//bazel:rules.bzl", "strew_test")

[strew_test(
    name = device + "_test",
    srcs = ["reducer_test.c"],
    data = ["//tests/host_driver:libhost_driver.so"] if device == "host" else [],
    local_defines = [
        "DEVICE=RIG_" + device.upper(),
        "ON_" + device.upper(),
    ],
    deps = [
        "//tests/support:cuda",
        "//tests/support:errand",
        "//tests/support:rig",
    ],
) for device in [
    "cpu",
    "host",
    "gpu",
]]
