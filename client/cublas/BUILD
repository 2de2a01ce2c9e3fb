load("//client/blas:defs.bzl", "cuda_fatbin")

package(features = ["pch_std"])

MAJORS = [
    "12",
    "13",
]

MODULES = [
    "factors",
    "structured",
]

[
    cuda_fatbin(
        name = module,
        src = "kernels/%s.cu" % module,
        hdrs = ["kernels/arguments.h"],
    )
    for module in MODULES
]

cc_library(
    name = "headers",
    hdrs = glob(["*.h"]) + ["kernels/arguments.h"],
    textual_hdrs = ["entry_points.inc"],
    visibility = ["//tests:__subpackages__"],
    deps = [
        "//client/blas",
        "//client/shim:api",
    ],
)

cc_library(
    name = "cublas",
    srcs = glob(
        ["*.cc"],
        exclude = ["version.cc"],
    ) + [module + ".pic.o" for module in MODULES],
    linkopts = ["-ldl"],
    deps = [
        ":headers",
        "//client/blas:rocm",
        "//client/shim",
        "//client/shim:hip",
        "//client/shim:support",
    ],
    alwayslink = True,
)

# A program asks for each symbol under a version that is the library's name.
[
    genrule(
        name = "exports_" + major,
        outs = ["exports_%s.lds" % major],
        cmd = "echo 'libcublas.so.%s { global: cublas[A-Z]*; local: *; };' >$@" % major,
    )
    for major in MAJORS
]

[
    cc_binary(
        name = "libcublas.so." + major,
        srcs = ["version.cc"],
        additional_linker_inputs = ["exports_%s.lds" % major],
        linkopts = [
            "-static-libstdc++",
            "-static-libgcc",
            "-Wl,--version-script=$(location exports_%s.lds)" % major,
            "-Wl,--strip-debug,-soname,libcublas.so.%s,-rpath,$$ORIGIN" % major,
            # The driver keeps pointers to its kernels.
            "-Wl,-Bsymbolic,-z,defs,-z,now,-z,nodelete",
        ],
        linkshared = True,
        local_defines = ["PTXD_CUBLAS_MAJOR=" + major],
        visibility = ["//:__pkg__"],
        deps = [":cublas"],
    )
    for major in MAJORS
]
