load("//tests/execution:defs.bzl", "execution_test")

execution_test(
    name = "matrix_test",
    srcs = [
        "code_test.cc",
        "couples_test.cc",
        "flow_test.cc",
        "instruction_test.cc",
        "kernel.h",
        "reference.cc",
        "reference.h",
        "sparse_test.cc",
    ],
    deps = [
        "//tests/support:daemon",
        "//tests/support:process",
    ],
)
