package(features = ["pch_std"])

# Each library's entry points, and the major version of ROCm in which it has that name.
LIBRARIES = {
    "libhipblas.so.2": ("exports.cc", 6),
    "libhipblas.so.3": ("exports.cc", 7),
    "libhipblaslt.so.0": ("lt.cc", 6),
    "libhipblaslt.so.1": ("lt.cc", 7),
}

cc_library(
    name = "log",
    hdrs = ["log.h"],
    visibility = ["//tests:__subpackages__"],
)

cc_library(
    name = "dense",
    srcs = ["dense.cc"],
    hdrs = ["dense.h"],
    visibility = ["//tests:__subpackages__"],
)

cc_library(
    name = "routines",
    srcs = [
        "call.cc",
        "level1.cc",
        "level2.cc",
        "level3.cc",
        "solver.cc",
    ],
    hdrs = [
        "call.h",
        "routines.h",
    ],
    deps = [
        ":dense",
        ":log",
        "//tests/gpu:abi",
    ],
)

genrule(
    name = "exports",
    outs = ["exports.lds"],
    cmd = "echo '{ global: hipblas[A-Z]*; rocblas_*; ptxd_test_*; local: *; };' >$@",
)

# rocBLAS and hipBLASLt know the GPUs that they have a file for.
genrule(
    name = "kernel_index",
    outs = ["kernel_index.dat"],
    cmd = "touch $@",
    visibility = ["//:__pkg__"],
)

[
    cc_binary(
        name = name,
        srcs = [source],
        additional_linker_inputs = [
            "exports.lds",
            "//tests/gpu:libamdhip64.so.6",
        ],
        linkopts = [
            "$(location //tests/gpu:libamdhip64.so.6)",
            "-ldl",
            "-static-libstdc++",
            "-static-libgcc",
            "-Wl,--version-script=$(location exports.lds)",
            "-Wl,--strip-debug,-soname,%s,-rpath,$$ORIGIN/.." % name,
            "-Wl,-Bsymbolic,-z,defs,-z,nodelete",
        ],
        linkshared = True,
        local_defines = ["PTXD_ROCM_MAJOR=%d" % major],
        visibility = ["//:__pkg__"],
        deps = [
            ":routines",
            "//client/shim:support",
        ],
    )
    for name, (source, major) in LIBRARIES.items()
]
