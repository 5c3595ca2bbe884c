load("//bazel:rules.bzl", "strew_binary", "strew_library", "strew_test")

package(default_testonly = True)

[
    strew_binary(
        name = "libecho%d.so" % major,
        srcs = ["echo_nvrtc.c"],
        linkshared = True,
        local_defines = ["ECHO_MAJOR=%d" % major],
        visibility = ["//tests:__subpackages__"],
        deps = ["@strew_cuda//:headers"],
    )
    for major in (12, 13)
]

strew_library(
    name = "fixture",
    srcs = ["fixture.c"],
    hdrs = ["fixture.h"],
    deps = [
        "//runtime/jit",
        "//tests/cache:sandbox",
        "//tests/support:basics",
        "@strew_system//:criterion",
    ],
)

strew_test(
    name = "jit_test",
    srcs = [
        "compiler_test.c",
        "crowd_test.c",
        "reuse_test.c",
        "source_test.c",
    ],
    data = [
        ":libecho12.so",
        ":libecho13.so",
    ],
    deps = [":fixture"],
)

strew_test(
    name = "real_test",
    srcs = ["real_test.c"],
    deps = [
        ":fixture",
        "//api",
    ],
)
