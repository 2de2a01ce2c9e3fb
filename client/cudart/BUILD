VERSIONS = {
    "12": 12090,
    "13": 13000,
}

cc_library(
    name = "types",
    hdrs = ["types.h"],
    textual_hdrs = [
        "entry_points.inc",
        "errors.inc",
    ],
    visibility = ["//tests:__subpackages__"],
    deps = ["//client/shim:api"],
)

cc_library(
    name = "runtime",
    srcs = glob(
        ["*.cc"],
        exclude = ["entry_points.cc"],
    ),
    hdrs = [
        "calls.h",
        "entry.h",
        "graph.h",
        "registry.h",
        "texture.h",
    ],
    deps = [
        ":types",
        "//client/shim",
        "//client/shim:support",
    ],
    alwayslink = True,
)

# A program asks for each symbol under a version that is the library's name.
[
    genrule(
        name = "exports_" + major,
        outs = ["exports_%s.lds" % major],
        cmd = "echo 'libcudart.so.%s { global: cuda[A-Z]*; __cuda[A-Z]*; local: *; };' >$@" % major,
    )
    for major in VERSIONS
]

[
    cc_binary(
        name = "libcudart.so." + major,
        srcs = ["entry_points.cc"],
        additional_linker_inputs = ["exports_%s.lds" % major],
        linkopts = [
            "-static-libstdc++",
            "-static-libgcc",
            "-Wl,--version-script=$(location exports_%s.lds)" % major,
            "-Wl,--strip-debug,-soname,libcudart.so.%s,-rpath,$$ORIGIN" % major,
            # Its exit handler outlives a dlclose.
            "-Wl,-Bsymbolic,-z,defs,-z,now,-z,nodelete",
        ],
        linkshared = True,
        local_defines = ["PTXD_CUDART_VERSION=%d" % version],
        visibility = ["//:__pkg__"],
        deps = [":runtime"],
    )
    for major, version in VERSIONS.items()
]
