load("//tests/execution:defs.bzl", "execution_test")

execution_test(
    name = "random_test",
    srcs = glob([
        "*.cc",
        "*.h",
    ]),
    shard_count = 2,
    deps = [
        "//tests/execution/float:reference",
        "//tests/execution/integer:reference",
        "//tests/support:daemon",
        "//tests/support:process",
    ],
)
