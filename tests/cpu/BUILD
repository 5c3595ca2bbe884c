load("//bazel:rules.bzl", "strew_library", "strew_plain_test", "strew_test")

strew_library(
    name = "fixture",
    testonly = True,
    srcs = ["fixture.c"],
    hdrs = ["fixture.h"],
    deps = [
        "//api",
        "//tests/support:basics",
    ],
)

strew_test(
    name = "cpu_test",
    srcs = [
        "choice_test.c",
        "loops_test.c",
        "pages_test.c",
        "reset_test.c",
        "runners_test.c",
        "scale_test.c",
        "share_test.c",
        "short_rows_test.c",
        "threads_test.c",
    ],
    deps = [
        ":fixture",
        "//runtime/cpu",
        "//tests/support:reference",
    ],
)

strew_test(
    name = "portable_test",
    srcs = ["portable_test.c"],
    linkopts = ["-Wl,--wrap=loops_best"],
    deps = [
        "//runtime/cpu",
        "//tests/conformance:suite",
    ],
)

strew_plain_test(
    name = "race_test",
    srcs = ["race_test.c"],
    tags = ["tsan"],
    deps = [":fixture"],
)
