load(":cc_toolchain.bzl", "precompiled_header", "toolchain_config")

package(default_visibility = ["//visibility:public"])

exports_files(["toolchain/build.txt"])

# A target or package opts in with, for example, `features = ["pch_llvm"]`.
PRECOMPILED = [
    "pch_grpc",
    "pch_llvm",
    "pch_std",
]

[
    precompiled_header(
        name = name,
        header = "pch/%s.h" % name.removeprefix("pch_"),
        includes = ["pch/std.h"],
    )
    for name in PRECOMPILED
]

filegroup(
    name = "precompiled",
    srcs = PRECOMPILED + glob(["pch/*.h"]),
)

filegroup(name = "nothing")

toolchain_config(
    name = "config",
    precompiled_headers = PRECOMPILED,
)

cc_toolchain(
    name = "clang",
    all_files = ":precompiled",
    compiler_files = ":precompiled",
    dwp_files = ":nothing",
    linker_files = ":nothing",
    objcopy_files = ":nothing",
    strip_files = ":nothing",
    toolchain_config = ":config",
)

toolchain(
    name = "toolchain",
    toolchain = ":clang",
    toolchain_type = "@bazel_tools//tools/cpp:toolchain_type",
)
