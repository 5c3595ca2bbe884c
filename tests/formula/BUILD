load("//bazel:rules.bzl", "strew_fuzz_test", "strew_test")

# Each test compiles it for its own DEVICE.
filegroup(
    name = "fixture",
    srcs = [
        "fixture.c",
        "fixture.h",
    ],
    visibility = ["//tests:__subpackages__"],
)

# Named tests of formulas. Those of results in general are in random/.
[
    strew_test(
        name = device + "_test",
        srcs = [
            "function_test.c",
            "limit_test.c",
            "mistake_test.c",
            "plan_test.c",
            "report_test.c",
            "shape_test.c",
            "sort_test.c",
            "temporary_test.c",
            ":fixture",
        ] + (["describe_test.c"] if device == "cpu" else ["graph_test.c"]),
        data = ["//tests/host_driver:libhost_driver.so"] if device == "host" else [],
        local_defines = ["DEVICE=RIG_" + device.upper()],
        deps = [
            "//tests/faults:heap",
            "//tests/support:graph",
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

strew_fuzz_test(
    name = "text_fuzz",
    srcs = ["text_fuzz.c"],
    dictionary = "text.dict",
    max_length = 256,
    seeds = glob(["seeds/*.txt"]),
    deps = [
        "//api",
        "//tests/support:basics",
    ],
)
