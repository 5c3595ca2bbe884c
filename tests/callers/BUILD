load("//bazel:rules.bzl", "strew_test")

# Programs of three kinds, written against the public header as their authors would write them.
[
    strew_test(
        name = device + "_test",
        srcs = [
            "fixture.c",
            "fixture.h",
            "mesh_test.c",
            "onnx_test.c",
        ] + ([] if device == "cpu" else ["serving_test.c"]),
        data = ["//tests/host_driver:libhost_driver.so"] if device == "host" else [],
        local_defines = [
            "DEVICE=RIG_" + device.upper(),
            "SIDE=%d" % (8 if device == "host" else 150),
        ],
        deps = [
            "//tests/support:cuda",
            "//tests/support:reference",
            "//tests/support:rig",
        ],
    )
    for device in [
        "cpu",
        "host",
        "gpu",
    ]
]
