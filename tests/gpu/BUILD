package(
    default_visibility = [":__subpackages__"],
    features = ["pch_std"],
)

# Lanes are computed with the host's vector, FMA and f16 instructions.
COPTS = ["-march=x86-64-v3"]

[
    cc_library(
        name = name,
        srcs = glob([name + "/*.cc"]),
        hdrs = glob([name + "/*.h"]),
        copts = COPTS,
        deps = deps,
    )
    for name, deps in {
        "machine": [],
        "isa": [":machine"],
        "loader": [
            ":disassembler",
            ":isa",
        ],
        "dispatch": [":loader"],
    }.items()
]

# Static, because loading all of LLVM would take longer than most tests run.
cc_library(
    name = "disassembler",
    linkopts = ["-l:libLLVM%s.a" % name for name in [
        "AMDGPUDisassembler",
        "AMDGPUDesc",
        "AMDGPUInfo",
        "AMDGPUUtils",
        "MCDisassembler",
        "MC",
        "DebugInfoDWARFLowLevel",
        "CodeGenTypes",
        "BinaryFormat",
        "TargetParser",
        "Support",
        "Demangle",
    ]],
)

cc_library(
    name = "abi",
    hdrs = ["hip/abi.h"],
    visibility = ["//tests:__subpackages__"],
)

cc_binary(
    name = "libamdhip64.so.6",
    srcs = glob(
        [
            "hip/*.cc",
            "hip/*.h",
        ],
        exclude = ["hip/abi.h"],
    ),
    additional_linker_inputs = ["hip/exports.lds"],
    linkopts = [
        "-ldl",
        "-static-libstdc++",
        "-static-libgcc",
        "-Wl,--version-script=$(location hip/exports.lds)",
        # Streams' threads outlive a dlclose.
        "-Wl,--strip-debug,-soname,libamdhip64.so.6,-Bsymbolic,-z,defs,-z,nodelete",
    ],
    linkshared = True,
    visibility = [
        "//:__pkg__",
        "//tests:__subpackages__",
    ],
    deps = [
        ":abi",
        ":dispatch",
    ],
)
