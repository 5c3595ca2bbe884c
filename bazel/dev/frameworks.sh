# shellcheck shell=bash
# ./dev test-frameworks: the Python tests, under a Python that has PyTorch, JAX, onnx and gguf.

# shellcheck disable=SC2154 # setup.sh sets $tools
command_test_frameworks() {
    conda_install frameworks python=3.12 'pytorch=2.10=cpu*' onnx jax 'jaxlib=*=cpu*' gguf=0.17 ||
        die "cannot install PyTorch, JAX, onnx and gguf (is micromamba on PATH?)"
    [[ " $*" == *" //"* ]] || set -- "$@" //tests/python/...
    command_test "--test_env=PYTHON=$tools/frameworks/bin/python3" \
        --test_env=STREW_TEST_REQUIRE_FRAMEWORKS=1 "$@"
}
