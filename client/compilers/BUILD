# These run in users' processes, or beside them, and need only glibc.
SELF_CONTAINED = [
    "-static-libstdc++",
    "-static-libgcc",
    "-Wl,--strip-debug",
]

cc_library(
    name = "hooks",
    hdrs = ["hooks.h"],
    visibility = ["//client:__subpackages__"],
)

cc_library(
    name = "sources",
    srcs = ["sources.cc"],
    hdrs = ["sources.h"],
    deps = ["//client/fatbin"],
)

cc_library(
    name = "command_line",
    srcs = ["command_line.cc"],
    hdrs = ["command_line.h"],
    visibility = ["//tests:__subpackages__"],
    deps = ["//client/fatbin"],
)

cc_binary(
    name = "ptxd-compiler",
    srcs = ["main.cc"],
    linkopts = SELF_CONTAINED,
    visibility = ["//:__pkg__"],
    deps = [
        ":command_line",
        ":hooks",
        ":sources",
    ],
)

cc_binary(
    name = "libptxd-compilers.so",
    srcs = ["libraries.cc"],
    additional_linker_inputs = ["exports.lds"],
    linkopts = SELF_CONTAINED + [
        "-Wl,--version-script=$(location exports.lds)",
        "-Wl,-z,defs,-z,now",
    ],
    linkshared = True,
    visibility = ["//:__pkg__"],
    deps = [
        ":hooks",
        ":sources",
    ],
)
