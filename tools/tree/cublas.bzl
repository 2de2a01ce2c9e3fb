"""Installed path to label."""

CUBLAS_FILES = {}
