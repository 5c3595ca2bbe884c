load("//bazel:folders.bzl", "strew_folder")

strew_folder(
    copts = [
        "-ftree-vectorize",
        "-fno-math-errno",  # errno and traps would keep the loops scalar; no result changes
        "-fno-trapping-math",
    ],
    deps = [
        "//kernel_templates:abi",
        "//runtime/cpu/loops",
        "//runtime/problem",
    ],
)
