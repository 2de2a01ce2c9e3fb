load("//tests/execution:defs.bzl", "execution_test")

package(default_testonly = True)

execution_test(
    name = "warp_test",
    srcs = [
        "barrier_test.cc",
        "collective_test.cc",
        "kernel.cc",
        "kernel.h",
        "launch_test.cc",
        "mbarrier_test.cc",
        "mends_test.cc",
    ],
    deps = [
        "//proto:target",
        "//tests/execution/memory:spellings",
    ],
)
