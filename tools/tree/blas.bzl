"""Installed path to label."""

BLAS_FILES = {}
