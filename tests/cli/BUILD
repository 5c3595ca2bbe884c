load("//bazel:rules.bzl", "strew_fuzz_test", "strew_python_test", "strew_test")

filegroup(
    name = "program",
    srcs = ["program.py"],
    data = ["//cli:strew"],
    visibility = ["//tests:__subpackages__"],
)

strew_test(
    name = "call_text_test",
    srcs = [
        "call_text_test.c",
        "formula_text_test.c",
    ],
    deps = ["//api"],
)

strew_fuzz_test(
    name = "call_text_fuzz",
    srcs = ["call_text_fuzz.c"],
    dictionary = "call_text.dict",
    max_length = 256,
    seeds = glob(["seeds/*.txt"]),
    deps = ["//api"],
)

strew_fuzz_test(
    name = "npy_fuzz",
    srcs = ["npy_fuzz.c"],
    dictionary = "npy.dict",
    max_length = 512,
    seeds = glob(["seeds/*.npy"]),
    deps = ["//cli:parts"],
)

strew_test(
    name = "workload_test",
    srcs = ["workload_test.c"],
    deps = ["//cli:parts"],
)

strew_python_test(
    name = "compile_test",
    src = "compile_test.py",
    data = [
        ":program",
        "//tests/jit:libecho13.so",
    ],
)

strew_python_test(
    name = "formula_test",
    src = "formula_test.py",
    data = [
        ":program",
        "//tests/host_driver:libhost_driver.so",
    ],
)

[
    strew_python_test(
        name = name,
        src = name + ".py",
        data = [":program"],
    )
    for name in [
        "commands_test",
        "npy_test",
        "run_test",
    ]
]
