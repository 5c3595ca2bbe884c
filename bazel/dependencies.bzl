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

def _cuda_runtime(ctx):
    """For the example that uses the CUDA Runtime API, which is skipped without a whole toolkit."""
    root = _cuda_root(ctx)
    archives = [root.get_child(folder, "libcudart_static.a") for folder in ["lib64", "lib"]]
    archives = [archive for archive in archives if archive.exists]
    found = bool(archives) and root.get_child("include", "crt").exists
    if found:
        ctx.symlink(archives[0], "libcudart_static.a")
    ctx.symlink(root.get_child("include"), "include")
    ctx.file("BUILD", """
package(default_visibility = ["//visibility:public"])

constraint_setting(name = "toolkit_found")

constraint_value(name = "missing", constraint_setting = ":toolkit_found")

cc_library(
    name = "headers",
    target_compatible_with = %r,
    hdrs = glob([
        "include/*_types.h",
        "include/crt/host_*.h",
        "include/cuda*_runtime_api.h",
    ]),
    includes = ["include"],
)

cc_library(
    name = "cudart",
    srcs = ["libcudart_static.a"],
    linkopts = ["-ldl", "-lrt", "-pthread"],
    deps = [":headers"],
)
""" % ([] if found else [":missing"]))

cuda_runtime = repository_rule(implementation = _cuda_runtime, local = True)

def _find(ctx, pattern, package):
    """A file of a Debian package: on the machine, or where ./dev unpacked it."""
    tools = ctx.getenv("STREW_TOOLS")
    triplet = ctx.execute(["uname", "-m"]).stdout.strip() + "-linux-gnu"
    for prefix in ["/usr/local", "/usr"] + ([tools + "/debian/usr"] if tools else []):
        for libraries in ["lib/" + triplet, "lib64", "lib"]:
            path = ctx.path(prefix + "/" + pattern.format(lib = libraries))
            if path.exists:
                return path
    fail("found no %s: install %s, or run ./dev test" % (pattern.format(lib = "lib"), package))

def _system_libraries(ctx):
    ctx.symlink(_find(ctx, "include/xxhash.h", "libxxhash-dev"), "xxhash/xxhash.h")
    ctx.symlink(_find(ctx, "include/ini.h", "libinih-dev"), "inih/ini.h")
    ctx.symlink(_find(ctx, "{lib}/libinih.a", "libinih-dev"), "inih/libinih.a")
    ctx.file("BUILD", """
package(default_visibility = ["//visibility:public"])

cc_library(name = "inih", srcs = ["inih/libinih.a"], hdrs = ["inih/ini.h"], includes = ["inih"])

cc_library(name = "xxhash", hdrs = ["xxhash/xxhash.h"], defines = ["XXH_INLINE_ALL"], includes = ["xxhash"])

alias(name = "criterion", actual = "@strew_criterion//:criterion")
""")

system_libraries = repository_rule(implementation = _system_libraries, local = True)

# A repository of its own, so that only those who build the tests need it.
def _criterion(ctx):
    ctx.symlink(_find(ctx, "include/criterion", "libcriterion-dev"), "include/criterion")
    library = _find(ctx, "{lib}/libcriterion.so.3", "libcriterion-dev")
    tools = ctx.getenv("STREW_TOOLS")

    # Nothing refers to the sections that list the tests: collect them, and every suite is empty.
    linkopts = [str(library), "-Wl,--no-gc-sections"]
    if tools and str(library).startswith(tools):
        # The old kind of run path also serves Criterion's own dependencies.
        linkopts.append("-Wl,--disable-new-dtags,-rpath,%s" % library.dirname)
    ctx.file("BUILD", """
cc_library(
    name = "criterion",
    hdrs = glob(["include/**"]),
    includes = ["include"],
    linkopts = %r,
    visibility = ["//visibility:public"],
)
""" % linkopts)

criterion = repository_rule(implementation = _criterion, local = True)

def _python_headers(ctx):
    """Python's and DLPack's headers, which ./dev installs. Without them Python is skipped."""
    tools = ctx.getenv("STREW_TOOLS")
    include = tools and ctx.path(tools + "/python/include")
    found = bool(include) and include.get_child("dlpack").exists
    if found:
        ctx.symlink(include.get_child("python3.11"), "include/python")
        ctx.symlink(include.get_child("dlpack"), "include/dlpack")
    ctx.file("BUILD", """
constraint_setting(name = "headers_found")

constraint_value(name = "missing", constraint_setting = ":headers_found")

filegroup(name = "installed", target_compatible_with = %r, visibility = ["//visibility:public"])

cc_library(
    name = "headers",
    hdrs = glob(["include/**"], allow_empty = True),
    data = [":installed"],
    includes = ["include", "include/python"],
    visibility = ["//visibility:public"],
)
""" % ([] if found else [":missing"]))

python_headers = repository_rule(implementation = _python_headers, local = True)

def strew_dependencies():
    """Declares the repositories that strew's targets use. Each is looked for when first needed."""
    criterion(name = "strew_criterion")
    cuda_headers(name = "strew_cuda")
    cuda_runtime(name = "strew_cudart")
    python_headers(name = "strew_python")
    system_libraries(name = "strew_system")

dependencies = module_extension(implementation = lambda _: strew_dependencies())
