load("//bazel:rules.bzl", "strew_test")

FIXTURE = [
    "fixture.c",
    "fixture.h",
]

ON_BOTH_DRIVERS = FIXTURE + [
    "graph_test.c",
    "handle_test.c",
    "memory_test.c",
    "stream_test.c",
]

DEPS = [
    "//tests/support:cuda",
    "//tests/support:errand",
    "//tests/support:reference",
    "//tests/support:rig",
]

strew_test(
    name = "gpu_test",
    srcs = ON_BOTH_DRIVERS,
    local_defines = [
        "DEVICE=RIG_GPU",
        "ON_GPU",
    ],
    deps = DEPS,
)

strew_test(
    name = "host_test",
    srcs = ON_BOTH_DRIVERS,
    data = ["//tests/host_driver:libhost_driver.so"],
    local_defines = ["DEVICE=RIG_HOST"],
    deps = DEPS,
)

# One test at a time, as each takes much of the card's memory.
strew_test(
    name = "large_test",
    srcs = FIXTURE + ["large_test.c"],
    env = {"CRITERION_JOBS": "1"},
    local_defines = ["DEVICE=RIG_GPU"],
    deps = DEPS,
)

strew_test(
    name = "deploy_test",
    srcs = FIXTURE + ["deploy_test.c"],
    local_defines = ["DEVICE=RIG_GPU"],
    deps = DEPS,
)

strew_test(
    name = "deploy_host_test",
    srcs = FIXTURE + ["deploy_test.c"],
    data = ["//tests/host_driver:libhost_driver.so"],
    local_defines = ["DEVICE=RIG_HOST"],
    deps = DEPS,
)
