package(features = ["pch_std"])

# The CUDA driver API's declarations.
cc_library(
    name = "api",
    hdrs = glob(["api/*.h"]),
    textual_hdrs = ["api/cuda_errors.inc"],
    visibility = ["//visibility:public"],
)

cc_library(
    name = "visible_devices",
    srcs = ["visible_devices.cc"],
    hdrs = ["visible_devices.h"],
)

cc_binary(
    name = "libcuda.so.1",
    srcs = glob(
        [
            "*.cc",
            "*.h",
        ],
        exclude = [
            "*_test.cc",
            "visible_devices.*",
        ],
    ),
    additional_linker_inputs = ["exports.lds"],
    linkopts = [
        "-ldl",
        "-static-libstdc++",
        "-static-libgcc",
        "-Wl,--version-script=$(location exports.lds)",
        "-Wl,-soname,libcuda.so.1,-rpath,$$ORIGIN/..",
        # Its own calls stay inside it, and HIP's threads may call it after a dlclose.
        "-Wl,-Bsymbolic,-z,defs,-z,now,-z,nodelete",
    ],
    linkshared = True,
    visibility = ["//:__pkg__"],
    deps = [
        ":api",
        ":visible_devices",
        "//client/sdk",
    ],
)
