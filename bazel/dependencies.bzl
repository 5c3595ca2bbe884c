"""Finds the headers and libraries that strew takes from the machine."""

def _cuda_root(ctx):
    nvcc = ctx.which("nvcc")
    roots = [ctx.getenv("CUDA_HOME"), nvcc and nvcc.realpath.dirname.dirname, "/usr/local/cuda"]
    for root in roots:
        if root and ctx.path(root).get_child("include", "nvrtc.h").exists:
            return ctx.path(root)
    fail("found no cuda.h and nvrtc.h: set CUDA_HOME, or run ./dev test")

def _cuda_headers(ctx):
    root = _cuda_root(ctx)
    for header in ["cuda.h", "cudaTypedefs.h", "nvrtc.h"]:
        ctx.symlink(root.get_child("include", header), "include/" + header)
    ctx.file("BUILD", """
cc_library(
    name = "headers",
    hdrs = glob(["include/*.h"]),
    includes = ["include"],
    visibility = ["//visibility:public"],
)
""")

cuda_headers = repository_rule(implementation = _cuda_headers, local = True)

def _system_libraries(ctx):
    ctx.file("BUILD", """
package(default_visibility = ["//visibility:public"])

# Nothing refers to the sections that list the tests: collect them, and every suite passes empty.
cc_library(name = "criterion", linkopts = ["-lcriterion", "-Wl,--no-gc-sections"])

cc_library(name = "inih", linkopts = ["-l:libinih.a"])

cc_library(name = "xxhash", defines = ["XXH_INLINE_ALL"])
""")

system_libraries = repository_rule(implementation = _system_libraries, local = True)

def strew_dependencies():
    cuda_headers(name = "strew_cuda")
    system_libraries(name = "strew_system")
