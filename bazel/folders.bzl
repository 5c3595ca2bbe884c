"""The library's folders. Each is one target, which only those further down this list can see."""

load(":rules.bzl", "strew_library")

FOLDERS = [
    "runtime/spelling",  # the nearest name to a misspelt one
    "runtime/base",  # errors, element types, text and counters
    "runtime/labels",  # users' names for calls, in reports and profilers
    "runtime/settings",  # the table of settings, and their file
    "runtime/problem",  # the two forms of a pass, and what a back end offers
    "runtime/passes",  # a call as a list of passes, and their steps
    "runtime/formula/parse",  # from a formula's text to its tree
    "runtime/formula/check",  # from that and its bindings to a typed graph
    "runtime/formula/derive",  # from the tree and the graph to a derivative's text
    "runtime/formula/plan",  # from the graph to fused passes
    "runtime/jit/source",  # a kernel's spec, and its source
    "runtime/jit/nvrtc",  # finding NVRTC, and compiling with it
    "runtime/jit/disk",  # the cache's folders, and manifests
    "runtime/jit",  # from a spec to a cubin
    "runtime/cuda/model",  # a card, and what work on it costs
    "runtime/cuda/driver",  # the Driver API, a context and its kernels
    "runtime/cuda/queue",  # streams, scratch memory and reports of bad indices
    "runtime/cuda/schedule",  # specs, arguments and launches
    "runtime/cuda/partition",  # which thread meets which entries
    "runtime/cuda/strategies",  # the strategies, and the choice among them
    "runtime/cuda/program",  # a fused pass as generated CUDA, and its launches
    "runtime/cuda/tuning",  # measured choices, and compiling ahead of time
    "runtime/cuda",  # the GPU back end
    "runtime/cpu/loops",  # inner loops for each instruction set
    "runtime/cpu/threads",  # the pool
    "runtime/cpu/job",  # a problem as the CPU sees it, and sharing its work
    "runtime/cpu/partition",  # resolving, walking and sorting entries
    "runtime/cpu/reduce",  # loads, accumulators and stores
    "runtime/cpu/strategies",  # the strategies, and the choice among them
    "runtime/cpu/vectors",  # a loop for each operation of formulas
    "runtime/cpu/program",  # a fused pass as such loops over chunks
    "runtime/cpu",  # the CPU back end
    "api/call",  # from arguments to a checked call
    "api/text",  # calls as lines of text
    "api/lower",  # from a checked call to passes
    "api/runtime",  # configs and runtimes
    "api/run",  # plans, streams, groups and the direct calls
    "api/formula",  # formulas, their bindings, plans, files and lines
    "api/deploy",  # compiling, tuning and the cache
]

def strew_folder(deps = [], more_visibility = [], **attributes):
    """All of the package's sources, as a target of its name.

    Args:
      deps: the folders and libraries that it includes.
      more_visibility: packages outside the library that may use it.
      **attributes: as for cc_library.
    """
    folder = native.package_name()
    users = FOLDERS[FOLDERS.index(folder) + 1:] + ["api"]
    strew_library(
        name = folder.split("/")[-1],
        srcs = native.glob(["*.c"]),
        hdrs = native.glob(["*.h"]),
        textual_hdrs = native.glob(["*.inc"], allow_empty = True),
        visibility = ["//%s:__pkg__" % user for user in users] + ["//tests:__subpackages__"] + more_visibility,
        deps = deps,
        alwayslink = True,  # any of them may define public functions
        **attributes
    )
