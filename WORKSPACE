workspace(name = "strew")

load("//bazel:dependencies.bzl", "strew_dependencies")

# Bazel 7 loads these three even when nothing uses them. One local stand-in keeps builds offline.
local_repository(
    name = "bazel_skylib",
    path = "bazel/offline_rules",
)

local_repository(
    name = "rules_cc",
    path = "bazel/offline_rules",
)

local_repository(
    name = "rules_python",
    path = "bazel/offline_rules",
)

strew_dependencies()
