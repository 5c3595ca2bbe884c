"""Bazel loads these rules, and strew never builds them."""

def py_binary(**_attributes):
    pass

def py_test(**_attributes):
    pass
