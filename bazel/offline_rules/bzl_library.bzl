"""Bazel loads this rule, and strew never builds it."""

def bzl_library(**_attributes):
    pass
