load("//bazel:rules.bzl", "strew_binary", "strew_fuzz_test", "strew_library", "strew_python_test", "strew_test")

package(default_testonly = True)

GOLDEN = glob(["golden/*.strew"])

# The file calls that faults_test.c can make fail.
WRAPPED = [
    "close",
    "faccessat",
    "fchmod",
    "fcntl",
    "fdopendir",
    "fstat",
    "fstatat",
    "getrandom",
    "mkdir",
    "open",
    "openat",
    "pread",
    "pwrite",
    "read",
    "readdir",
    "renameat",
    "unlinkat",
    "write",
]

strew_library(
    name = "sandbox",
    srcs = ["sandbox.c"],
    hdrs = ["sandbox.h"],
    visibility = ["//tests:__subpackages__"],
    deps = ["//tests/support:basics"],
)

strew_library(
    name = "fixture",
    srcs = ["fixture.c"],
    hdrs = ["fixture.h"],
    deps = [
        ":sandbox",
        "//cache",
        "//tests/support:basics",
        "@strew_system//:criterion",
    ],
)

strew_test(
    name = "cache_test",
    srcs = [
        "api_test.c",
        "bounds_test.c",
        "entry_test.c",
        "folder_test.c",
        "process_test.c",
    ],
    data = GOLDEN,
    deps = [
        ":fixture",
        "//api",
        "//cache",
        "//tests/support:basics",
        "@strew_system//:xxhash",
    ],
)

strew_test(
    name = "faults_test",
    srcs = ["faults_test.c"],
    linkopts = ["-Wl,--wrap=" + name for name in WRAPPED],
    deps = [":fixture"],
)

strew_python_test(
    name = "command_test",
    src = "command_test.py",
    data = ["//tests/cli:program"],
)

strew_fuzz_test(
    name = "entry_fuzz",
    srcs = ["entry_fuzz.c"],
    seconds = 2,
    seeds = GOLDEN,
    deps = [
        "//cache",
        "//tests/support:basics",
        "@strew_system//:xxhash",
    ],
)

strew_binary(
    name = "hit_benchmark",
    srcs = ["hit_benchmark.c"],
    deps = [
        ":sandbox",
        "//benchmarks:timing",
        "//cache",
        "//tests/support:basics",
    ],
)
