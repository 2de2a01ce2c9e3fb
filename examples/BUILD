exports_files([
    "translate.c",
    "vectors.ptx",
])

# For nvcc, which is no part of the toolchain.
filegroup(
    name = "cuda_sources",
    srcs = glob([
        "*.cu",
        "*.cuh",
    ]),
    visibility = ["//tests:__subpackages__"],
)

cc_binary(
    name = "saxpy",
    srcs = ["saxpy.cc"],
    linkopts = ["-static-libstdc++"],
    visibility = ["//tests:__subpackages__"],
    deps = ["//client/shim"],
)
