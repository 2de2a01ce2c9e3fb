load("//tests/execution:defs.bzl", "execution_test")

execution_test(
    name = "threads_test",
    srcs = glob([
        "*.cc",
        "*.h",
    ]),
)
