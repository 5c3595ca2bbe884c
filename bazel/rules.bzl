"""C targets with the project's compiler flags."""

COPTS = [
    "-std=c11",
    "-D_GNU_SOURCE",
    "-fvisibility=hidden",
    "-ffp-contract=off",  # products round before they are added, on every device
    "-Wall",
    "-Wextra",
    "-Wshadow",
    "-Wstrict-prototypes",
    "-Wmissing-prototypes",
]

def _copts():
    """Warnings stop the project's own build, but not that of a workspace which depends on it."""
    return COPTS + (["-Werror"] if native.repo_name() == "" else [])

def strew_library(name, copts = [], **attributes):
    native.cc_library(name = name, copts = _copts() + copts, linkstatic = True, **attributes)

def strew_binary(name, copts = [], **attributes):
    native.cc_binary(name = name, copts = _copts() + copts, **attributes)

def strew_test(name, copts = [], deps = [], **attributes):
    """A Criterion suite."""
    native.cc_test(
        name = name,
        copts = _copts() + copts,
        deps = deps + [Label("//bazel:criterion_tally")],
        linkstatic = True,
        **attributes
    )

# buildifier: disable=unnamed-macro
def strew_device_tests(srcs, cuda_srcs = [], data = [], **attributes):
    """cpu_test, host_test and gpu_test: one Criterion suite, with DEVICE set to each kind of rig.

    The CPU's leaves out `cuda_srcs`.
    """
    for device in ["cpu", "host", "gpu"]:
        strew_test(
            name = device + "_test",
            srcs = srcs + ([] if device == "cpu" else cuda_srcs),
            data = data + (["//tests/host_driver:libhost_driver.so"] if device == "host" else []),
            local_defines = ["DEVICE=RIG_" + device.upper()],
            **attributes
        )

def strew_plain_test(name, copts = [], tags = [], **attributes):
    """A program with its own main: it passes by exiting with 0.

    Tag it "tsan" to run it under --config=tsan too.
    """
    native.cc_test(
        name = name,
        copts = _copts() + copts,
        linkstatic = True,
        tags = tags + ["plain"],
        **attributes
    )

def strew_fuzz_test(name, seeds = [], dictionary = None, seconds = 3, max_length = 4096, **attributes):
    """A libFuzzer target, run for a few seconds from a fixed seed by --config=fuzz.

    Args:
      name: the test's name.
      seeds: files to start from.
      dictionary: a file of tokens, in libFuzzer's format.
      seconds: how long it runs.
      max_length: of an input, in bytes.
      **attributes: as for cc_test. `srcs` define LLVMFuzzerTestOneInput.
    """
    args = ["-seed=1", "-len_control=0", "-max_total_time=%d" % seconds, "-max_len=%d" % max_length]
    if seeds:
        args.append("-seed_inputs=" + ",".join(["$(rootpath %s)" % seed for seed in seeds]))
    if dictionary:
        args.append("-dict=$(rootpath %s)" % dictionary)
    native.cc_test(
        name = name,
        args = args,
        copts = _copts() + ["-Wno-missing-prototypes"],
        data = seeds + ([dictionary] if dictionary else []),
        linkopts = ["-fsanitize=fuzzer"],
        linkstatic = True,
        tags = ["fuzz"],
        **attributes
    )

def strew_python_test(name, src, data = [], **attributes):
    """A unittest file, run by the Python and NumPy that ./dev installs, and skipped without them."""
    native.genrule(
        name = name + "_launcher",
        outs = [name + ".sh"],
        cmd = """printf '#!/bin/sh\\nexec "$${PYTHON:-python3}" -B bazel/python_test.py %s "$$@"\\n' > $@""" %
              (native.package_name() + "/" + src),
    )
    native.sh_test(
        name = name,
        srcs = [name + ".sh"],
        data = data + [src, Label("//bazel:python_test.py"), "@strew_python//:installed"],
        **attributes
    )
