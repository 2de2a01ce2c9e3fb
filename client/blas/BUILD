load(":defs.bzl", "cuda_fatbin")

package(default_visibility = [
    "//client:__subpackages__",
    "//tests:__subpackages__",
])

MODULES = [
    "matrix",
    "product",
    "vector",
]

exports_files(["fatbin.S"])

filegroup(
    name = "kernel_headers",
    srcs = glob(["kernels/*.h"]) + [
        "blas.h",
        "types.h",
    ],
)

[
    cuda_fatbin(
        name = module,
        src = "kernels/%s.cu" % module,
    )
    for module in MODULES
]

cc_library(
    name = "types",
    hdrs = [
        "about.h",
        "types.h",
    ],
)

cc_library(
    name = "blas",
    srcs = glob(
        ["*.cc"],
        exclude = ["rocm.cc"],
    ) + [module + ".pic.o" for module in MODULES],
    hdrs = [
        "blas.h",
        "kernels/arguments.h",
        "kernels/numbers.h",
        "kernels/rotation.h",
        "launch.h",
        "operands.h",
    ],
    deps = [
        ":types",
        "//client/shim",
    ],
)

cc_library(
    name = "rocm",
    srcs = ["rocm.cc"],
    hdrs = ["rocm.h"],
    deps = [
        ":types",
        "//client/shim",
        "//client/shim:hip",
        "//client/shim:support",
    ],
)
