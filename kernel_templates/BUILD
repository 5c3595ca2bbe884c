load("//bazel:rules.bzl", "strew_library")

package(default_visibility = [
    "//runtime:__subpackages__",
    "//tests:__subpackages__",
])

filegroup(
    name = "templates",
    srcs = glob([
        "*/*.cu",
        "*/*.cuh",
        "*/*.h",
    ]),
)

# Plain C that the kernels share with the code that launches them.
strew_library(
    name = "abi",
    hdrs = glob(["abi/*.h"]),
    includes = ["."],  # templates name each other from here
)

# One row of C for each template: {"name", "text"},
genrule(
    name = "embed",
    srcs = [":templates"],
    outs = ["embedded.inc"],
    cmd = r"""
        for file in $(SRCS); do
            echo "{\"$${file##*kernel_templates/}\", \"\""
            od -An -v -tx1 $$file | sed 's/ /\\x/g; s/.*/"&"/'
            echo "},"
        done > $@
    """,
)

strew_library(
    name = "embedded",
    textual_hdrs = ["embedded.inc"],
)
