"""Forwards the C rules to the native ones."""

def cc_binary(**attributes):
    native.cc_binary(**attributes)

def cc_import(**attributes):
    native.cc_import(**attributes)

def cc_library(**attributes):
    native.cc_library(**attributes)

def cc_test(**attributes):
    native.cc_test(**attributes)

def cc_toolchain(**attributes):
    native.cc_toolchain(**attributes)  # buildifier: disable=native-cc-toolchain

def cc_toolchain_suite(**attributes):
    native.cc_toolchain_suite(**attributes)  # buildifier: disable=native-cc-toolchain-suite
