exports_files([
    "translate.c",
    "vectors.ptx",
])

cc_binary(
    name = "saxpy",
    srcs = ["saxpy.cc"],
    linkopts = ["-static-libstdc++"],
    visibility = ["//tests:__subpackages__"],
    deps = ["//client/shim"],
)
