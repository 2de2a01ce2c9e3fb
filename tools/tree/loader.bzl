"""Installed path to label."""

LOADER_FILES = {}
