load("//tests/execution:defs.bzl", "execution_test")

package(
    default_testonly = True,
    features = ["pch_std"],
)

cc_library(
    name = "reference",
    srcs = [
        "inputs.cc",
        "reference.cc",
        "spelling.cc",
        "video_reference.cc",
    ],
    hdrs = [
        "reference.h",
        "spelling.h",
    ],
    visibility = ["//tests/execution:__subpackages__"],
    deps = [
        "//tests/execution:harness",
        "//translator/ptx:module",
        "//translator/ptx:table",
    ],
)

execution_test(
    name = "integer_test",
    srcs = ["integer_test.cc"],
    shard_count = 2,
    deps = [":reference"],
)

execution_test(
    name = "video_test",
    srcs = ["video_test.cc"],
    deps = [":reference"],
)
