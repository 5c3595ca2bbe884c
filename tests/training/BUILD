load("//bazel:rules.bzl", "strew_library", "strew_test")

strew_library(
    name = "layer",
    testonly = True,
    srcs = [
        "array.c",
        "layer.c",
        "layer_draw.c",
    ],
    hdrs = [
        "array.h",
        "layer.h",
    ],
    deps = [
        "//tests/support:reference",
        "//tests/support:rig",
    ],
)

[strew_test(
    name = device + "_test",
    srcs = glob(["*_test.c"]) + [
        "fixture.c",
        "fixture.h",
    ],
    data = ["//tests/host_driver:libhost_driver.so"] if device == "host" else [],
    local_defines = [
        "DEVICE=RIG_" + device.upper(),
        "ON_" + device.upper(),
    ],
    deps = [
        ":layer",
        "//tests/support:cuda",
    ],
) for device in [
    "cpu",
    "host",
    "gpu",
]]
