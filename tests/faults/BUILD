load("//bazel:rules.bzl", "strew_fuzz_test", "strew_test")

HOST_DRIVER = ["//tests/host_driver:libhost_driver.so"]

DEPS = [
    "//tests/support:cuda",
    "//tests/support:errand",
    "//tests/support:rig",
]

strew_test(
    name = "sweep_test",
    srcs = [
        "heap.c",
        "heap.h",
        "sweep_test.c",
    ],
    data = HOST_DRIVER,
    linkopts = ["-Wl,--wrap=" + function for function in [
        "aligned_alloc",
        "calloc",
        "free",
        "malloc",
        "posix_memalign",
        "pthread_create",
        "realloc",
        "strdup",
    ]],
    deps = DEPS,
)

strew_test(
    name = "machine_test",
    srcs = ["machine_test.c"],
    data = HOST_DRIVER,
    deps = DEPS,
)

strew_fuzz_test(
    name = "descriptors_fuzz",
    srcs = ["descriptors_fuzz.c"],
    max_length = 256,
    deps = [
        "//api",
        "//tests/support:reference",
    ],
)
