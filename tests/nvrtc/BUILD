load("//bazel:rules.bzl", "strew_test")

# Sanitizers would only slow NVRTC down, and a GPU adds nothing.
strew_test(
    name = "templates_test",
    size = "large",
    srcs = [
        "nesting_test.c",
        "templates_test.c",
    ],
    tags = [
        "no-asan",
        "no-bundle",
    ],
    deps = [
        "//api",
        "//api/deploy",
        "//kernel_templates:embedded",
        "//tests/support:basics",
        "//tests/support:rig",
        "@strew_system//:xxhash",
    ],
)
