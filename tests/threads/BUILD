load("//bazel:rules.bzl", "strew_plain_test", "strew_test")

HOST_DRIVER = ["//tests/host_driver:libhost_driver.so"]

strew_plain_test(
    name = "threads_test",
    srcs = ["threads_test.c"],
    data = HOST_DRIVER,
    tags = ["tsan"],
    deps = [
        "//tests/support:errand",
        "//tests/support:rig",
    ],
)

strew_test(
    name = "process_test",
    srcs = ["process_test.c"],
    data = HOST_DRIVER,
    deps = [
        "//tests/support:errand",
        "//tests/support:rig",
    ],
)

strew_test(
    name = "unload_test",
    srcs = ["unload_test.c"],
    data = HOST_DRIVER + ["//:libstrew.so.0"],
    deps = [
        "//include:headers",
        "//tests/host_driver:control",
        "//tests/support:basics",
    ],
)
