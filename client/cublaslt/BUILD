package(features = ["pch_std"])

MAJORS = [
    "12",
    "13",
]

cc_library(
    name = "entry_points",
    textual_hdrs = ["entry_points.inc"],
    visibility = ["//tests:__subpackages__"],
)

cc_library(
    name = "lt",
    srcs = glob(
        ["*.cc"],
        exclude = ["entry_points.cc"],
    ),
    hdrs = glob(["*.h"]),
    deps = [
        ":entry_points",
        "//client/blas",
        "//client/blas:rocm",
        "//client/shim",
        "//client/shim:hip",
        "//client/shim:support",
    ],
)

[
    genrule(
        name = "exports_" + major,
        outs = ["exports_%s.lds" % major],
        cmd = "echo 'libcublasLt.so.%s { global: cublasLt[A-Z]*; local: *; };' >$@" % major,
    )
    for major in MAJORS
]

[
    cc_binary(
        name = "libcublasLt.so." + major,
        srcs = ["entry_points.cc"],
        additional_linker_inputs = ["exports_%s.lds" % major],
        linkopts = [
            "-static-libstdc++",
            "-static-libgcc",
            "-Wl,--version-script=$(location exports_%s.lds)" % major,
            "-Wl,--strip-debug,-soname,libcublasLt.so.%s,-rpath,$$ORIGIN" % major,
            # A thread's end calls it, even after a dlclose.
            "-Wl,-Bsymbolic,-z,defs,-z,now,-z,nodelete",
        ],
        linkshared = True,
        local_defines = ["PTXD_CUBLAS_MAJOR=" + major],
        visibility = ["//:__pkg__"],
        deps = [":lt"],
    )
    for major in MAJORS
]
