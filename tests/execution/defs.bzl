"""Tests that run translated kernels."""

def execution_test(name, srcs, deps = [], data = [], **attributes):
    """A GoogleTest program on harness.h. `./dev test --gpu` finds it by its tag."""
    native.cc_test(
        name = name,
        srcs = srcs,
        data = data + ["//:tree_files"],
        features = ["pch_std"],
        tags = ["execution"],
        deps = deps + [
            "//tests/execution:harness",
            "//translator/ptx:table",
            "@conda//:gtest_main",
        ],
        **attributes
    )
