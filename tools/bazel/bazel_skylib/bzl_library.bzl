"""Lets the packages of Bazel itself load. This project has no such targets."""

def bzl_library(**_attributes):
    pass
