load("//bazel:rules.bzl", "strew_test")

strew_test(
    name = "api_test",
    srcs = [
        "fixture.c",
        "fixture.h",
        "overlap_test.c",
        "plan_table_test.c",
        "refusal_test.c",
        "scalar_test.c",
        "struct_size_test.c",
    ],
    deps = [
        "//api",
        "//api/deploy",
    ],
)

strew_test(
    name = "scratch_test",
    srcs = ["scratch_test.c"],
    data = ["//tests/host_driver:libhost_driver.so"],
    deps = [
        "//tests/faults:heap",
        "//tests/support:errand",
        "//tests/support:rig",
    ],
)

strew_test(
    name = "chooser_test",
    srcs = ["chooser_test.c"],
    deps = [
        "//runtime/cuda",
        "//tests/support:basics",
        "//tests/support:lowered",
    ],
)
