"""Lets the packages of Bazel itself load. This project has no such targets."""

def py_binary(**_attributes):
    pass

def py_library(**_attributes):
    pass

def py_test(**_attributes):
    pass
