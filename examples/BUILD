load("//bazel:rules.bzl", "strew_binary")

package(default_visibility = ["//visibility:public"])

exports_files([
    "attention_layer.py",
    "cuda_graph.c",
    "decode_step.c",
    "sharded_embedding.py",
    "steps.txt",
])

strew_binary(
    name = "cuda_graph",
    srcs = ["cuda_graph.c"],
    deps = [
        "//:strew",
        "@strew_cudart//:cudart",
    ],
)

strew_binary(
    name = "decode_step",
    srcs = ["decode_step.c"],
    linkopts = ["-lm"],
    deps = [
        "//:strew",
        "@strew_cudart//:cudart",
    ],
)

strew_binary(
    name = "quickstart",
    srcs = ["quickstart.c"],
    deps = ["//:strew"],
)

strew_binary(
    name = "largest_magnitude",
    srcs = ["largest_magnitude.c"],
    deps = ["//:strew"],
)

strew_binary(
    name = "message_passing",
    srcs = ["message_passing.c"],
    linkopts = ["-lm"],
    deps = ["//:strew"],
)

strew_binary(
    name = "pagerank",
    srcs = [
        "edge_list.c",
        "edge_list.h",
        "pagerank.c",
    ],
    linkopts = ["-lm"],
    deps = ["//:strew"],
)

strew_binary(
    name = "recommender",
    srcs = ["recommender.c"],
    linkopts = ["-lm"],
    deps = ["//:strew"],
)

strew_binary(
    name = "train",
    srcs = ["train.c"],
    deps = ["//:strew"],
)
