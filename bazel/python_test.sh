#!/bin/sh
# Runs $TEST_FILE from the root of its runfiles.
export PYTHONPATH="$PWD:$PWD/python" STREW_CACHE_DIR="$TEST_TMPDIR/cache"
exec "${PYTHON:-python3}" -B bazel/python_test.py "$TEST_FILE" "$@"
