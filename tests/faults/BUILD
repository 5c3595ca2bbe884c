load("//bazel:rules.bzl", "strew_fuzz_test", "strew_library", "strew_test")

HOST_DRIVER = ["//tests/host_driver:libhost_driver.so"]

DEPS = [
    "//tests/support:cuda",
    "//tests/support:errand",
    "//tests/support:rig",
]

strew_library(
    name = "heap",
    testonly = True,
    srcs = ["heap.c"],
    hdrs = ["heap.h"],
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
    visibility = ["//tests:__subpackages__"],
    deps = ["//tests/support:basics"],
    alwayslink = True,
)

strew_test(
    name = "sweep_test",
    timeout = "long",  # over three minutes of one core under ASan
    srcs = ["sweep_test.c"],
    data = HOST_DRIVER,
    deps = DEPS + [":heap"],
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
