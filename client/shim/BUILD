package(features = ["pch_std"])

# The CUDA driver API's declarations.
cc_library(
    name = "api",
    hdrs = glob(["api/*.h"]),
    includes = ["api"],
    textual_hdrs = ["api/cuda_errors.inc"],
    visibility = ["//visibility:public"],
)

cc_library(
    name = "entry_points",
    textual_hdrs = ["entry_points.inc"],
    visibility = ["//tests:__subpackages__"],
)

cc_library(
    name = "support",
    srcs = ["support.cc"],
    hdrs = ["support.h"],
    features = ["no_pch"],
    visibility = [
        "//client:__subpackages__",
        "//tests/hipblas:__pkg__",
    ],
    deps = [
        ":api",
        "//client/common",
    ],
)

cc_library(
    name = "hip",
    srcs = ["hip.cc"],
    hdrs = [
        "hip.h",
        "hip_structs.h",
    ],
    linkopts = ["-ldl"],
    visibility = ["//client:__subpackages__"],
    deps = [":support"],
)

cc_library(
    name = "visible_devices",
    srcs = ["visible_devices.cc"],
    hdrs = ["visible_devices.h"],
    visibility = [
        "//client:__subpackages__",
        "//tests:__subpackages__",
    ],
)

cc_test(
    name = "visible_devices_test",
    srcs = ["visible_devices_test.cc"],
    deps = [
        ":visible_devices",
        "@conda//:gtest_main",
    ],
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
            "hip.*",
            "hip_structs.h",
            "support.*",
            "visible_devices.*",
        ],
    ),
    additional_linker_inputs = ["exports.lds"],
    linkopts = [
        "-ldl",
        "-static-libstdc++",
        "-static-libgcc",
        "-Wl,--version-script=$(location exports.lds)",
        "-Wl,--strip-debug,-soname,libcuda.so.1,-rpath,$$ORIGIN/..",
        # Its own calls stay inside it, and HIP's threads may call it after a dlclose.
        "-Wl,-Bsymbolic,-z,defs,-z,now,-z,nodelete",
    ],
    linkshared = True,
    visibility = ["//:__pkg__"],
    deps = [
        ":api",
        ":entry_points",
        ":hip",
        ":support",
        ":visible_devices",
        "//client/fatbin",
        "//client/sdk",
        "//proto:target",
        "//proto:texture",
    ],
)

# Links libcuda.so.1 by its name alone, as a CUDA program does. A test gives `tree/lib/shim` as its
# run path.
cc_import(
    name = "shim",
    interface_library = ":libcuda.so",
    system_provided = True,
    visibility = ["//visibility:public"],
    deps = [":api"],
)

genrule(
    name = "link_name",
    srcs = [":libcuda.so.1"],
    outs = ["libcuda.so"],
    cmd = "cp $< $@",
)
