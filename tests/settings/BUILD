load("//bazel:rules.bzl", "strew_fuzz_test", "strew_python_test", "strew_test")

strew_test(
    name = "settings_test",
    srcs = [
        "file_test.c",
        "fixture.c",
        "fixture.h",
        "layer_test.c",
        "value_test.c",
    ],
    data = ["//docs:settings.md"],
    deps = [
        "//api",
        "//api/deploy",
        "//tests/cache:sandbox",
        "//tests/support:basics",
    ],
)

strew_python_test(
    name = "command_test",
    src = "command_test.py",
    data = ["//tests/cli:program"],
)

strew_fuzz_test(
    name = "settings_fuzz",
    srcs = ["settings_fuzz.c"],
    seconds = 2,
    seeds = ["seed.ini"],
    deps = [
        "//api/deploy",
        "//tests/support:basics",
    ],
)
