load("//bazel:rules.bzl", "strew_python_test")

[
    strew_python_test(
        name = name,
        src = name + ".py",
        data = ["//python:package"],
        # An interpreter that was built without ASan cannot load an extension that has it.
        tags = ["no-asan"],
    )
    for name in [
        "frameworks_test",
        "numpy_test",
        "processes_test",
    ]
]

# These skip unless their libraries are installed, which ./dev test-frameworks sees to.
[
    strew_python_test(
        name = name,
        src = name + ".py",
        data = [
            "frameworks_test.py",
            "//python:package",
        ],
        tags = ["no-asan"],
    )
    for name in [
        "accelerate_compiled_test",
        "accelerate_test",
        "composed_test",
        "formula_test",
        "jax_test",
        "onnx_test",
        "streams_test",
        "switching_test",
        "table_gradients_test",
        "tensor_kinds_test",
        "torch_test",
        "tracing_test",
        "transforms_test",
    ]
]

[
    strew_python_test(
        name = name,
        src = name + ".py",
        data = [
            "frameworks_test.py",
            "//benchmarks:sources",
            "//python:package",
        ],
        tags = ["no-asan"],
    )
    for name in [
        "benchmarks_test",
        "models_test",
        "training_test",
    ]
]

[
    strew_python_test(
        name = name,
        src = name + ".py",
        data = [
            "frameworks_test.py",
            "steps_fixture.py",
            "//docs:steps.md",
            "//python:package",
        ],
        tags = ["no-asan"],
    )
    for name in [
        "quantised_steps_test",
        "steps_test",
    ]
]

strew_python_test(
    name = "groups_test",
    src = "groups_test.py",
    data = [
        "frameworks_test.py",
        "numpy_test.py",
        "//python:package",
    ],
    tags = ["no-asan"],
)

strew_python_test(
    name = "xla_abi_test",
    src = "xla_abi_test.py",
    data = [
        "frameworks_test.py",
        "//python:core/xla_abi.h",
        "//python:package",
    ],
    tags = ["no-asan"],
)

strew_python_test(
    name = "released_names_test",
    src = "released_names_test.py",
    data = [
        "frameworks_test.py",
        "released_names.txt",
        "//python:package",
    ],
    tags = ["no-asan"],
)

strew_python_test(
    name = "sharding_test",
    src = "sharding_test.py",
    data = [
        "frameworks_test.py",
        "//examples:sharded_embedding.py",
        "//python:package",
    ],
    tags = ["no-asan"],
)

strew_python_test(
    name = "torch_formula_test",
    src = "torch_formula_test.py",
    data = [
        "frameworks_test.py",
        "//examples:attention_layer.py",
        "//python:package",
    ],
    tags = ["no-asan"],
)
