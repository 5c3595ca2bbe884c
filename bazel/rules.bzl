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
    "-Werror",
]

def strew_library(name, copts = [], **attributes):
    native.cc_library(name = name, copts = COPTS + copts, linkstatic = True, **attributes)

def strew_binary(name, copts = [], **attributes):
    native.cc_binary(name = name, copts = COPTS + copts, **attributes)

def strew_test(name, copts = [], deps = [], **attributes):
    """A Criterion suite."""
    native.cc_test(
        name = name,
        copts = COPTS + copts,
        deps = deps + ["@strew_system//:criterion"],
        linkstatic = True,
        **attributes
    )
