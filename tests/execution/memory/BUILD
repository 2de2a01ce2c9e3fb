load("//tests/execution:defs.bzl", "execution_test")

package(
    default_testonly = True,
    features = ["pch_std"],
)

cc_library(
    name = "spellings",
    srcs = ["spellings.cc"],
    hdrs = ["spellings.h"],
    visibility = ["//tests/execution:__subpackages__"],
    deps = ["//translator/ptx:table"],
)

execution_test(
    name = "memory_test",
    srcs = [
        "address_test.cc",
        "atomic_test.cc",
        "control_test.cc",
        "forms_test.cc",
        "hardware_test.cc",
        "load_store_test.cc",
        "old_forms_test.cc",
        "overflow_test.cc",
        "runtime_test.cc",
    ],
    deps = [":spellings"],
)
