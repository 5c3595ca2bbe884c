load("//bazel:rules.bzl", "strew_test")

strew_test(
    name = "compile_test",
    srcs = [
        "compile_test.c",
        "fixture.c",
        "fixture.h",
        "manifest_test.c",
        "variant_test.c",
    ],
    data = ["//tests/jit:libecho13.so"],
    deps = [
        "//api",
        "//api/deploy",
        "//api/formula",
        "//cache",
        "//tests/cache:sandbox",
        "//tests/support:basics",
    ],
)

strew_test(
    name = "tuning_test",
    srcs = [
        "contest_test.c",
        "tuning_test.c",
    ],
    data = ["//tests/host_driver:libhost_driver.so"] + glob(["golden/*"]),
    deps = [
        "//api/deploy",
        "//cache",
        "//tests/cache:sandbox",
        "//tests/support:cuda",
        "//tests/support:errand",
        "//tests/support:lowered",
        "//tests/support:rig",
    ],
)
