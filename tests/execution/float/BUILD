load("//tests/execution:defs.bzl", "execution_test")

package(
    default_testonly = True,
    features = ["pch_std"],
)

cc_library(
    name = "reference",
    srcs = [
        "approximate.cc",
        "inputs.cc",
        "instruction.cc",
        "reference.cc",
        "soft_float.cc",
        "variants.cc",
    ],
    hdrs = glob(["*.h"]),
    visibility = ["//tests:__subpackages__"],
    deps = [
        "//tests/execution:harness",
        "//translator/ptx:module",
        "//translator/ptx:table",
    ],
)

execution_test(
    name = "float_test",
    srcs = ["float_test.cc"],
    shard_count = 2,
    deps = [":reference"],
)

execution_test(
    name = "flushing_test",
    srcs = ["flushing_test.cc"],
    deps = [
        ":reference",
        "//translator/lower",
        "//translator/ptx:parse",
    ],
)
