load("//tests/execution:defs.bzl", "execution_test")

package(default_testonly = True)

execution_test(
    name = "texture_test",
    srcs = [
        "image.cc",
        "image.h",
        "reference.cc",
        "reference.h",
        "sampling_test.cc",
        "surface_test.cc",
    ],
    deps = ["//client/shim:api"],
)
