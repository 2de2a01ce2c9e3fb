cc_library(
    name = "types",
    hdrs = ["types.h"],
    visibility = ["//tests:__subpackages__"],
)

cc_binary(
    name = "libnvidia-ml.so.1",
    srcs = [
        "entry_points.cc",
        "gpus.cc",
        "gpus.h",
        "library.cc",
        "library.h",
    ],
    additional_linker_inputs = ["exports.lds"],
    linkopts = [
        "-ldl",
        "-static-libstdc++",
        "-static-libgcc",
        "-Wl,--version-script=$(location exports.lds)",
        "-Wl,--strip-debug,-soname,libnvidia-ml.so.1,-Bsymbolic,-z,defs,-z,now",
    ],
    linkshared = True,
    visibility = ["//:__pkg__"],
    deps = [
        ":entry_points",
        ":types",
        "//client/fatbin",
        "//client/shim:support",
        "//client/shim:visible_devices",
    ],
)

cc_library(
    name = "entry_points",
    textual_hdrs = ["entry_points.inc"],
)

cc_binary(
    name = "ptxd-gpus",
    srcs = [
        "gpus.h",
        "main.cc",
    ],
    linkopts = [
        "-static-libstdc++",
        "-static-libgcc",
        "-Wl,--strip-debug",
    ],
    visibility = ["//:__pkg__"],
    deps = ["//client/shim:hip"],
)
