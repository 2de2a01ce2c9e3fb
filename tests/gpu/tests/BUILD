load("@conda//:prefix.bzl", "PREFIX")

package(
    default_testonly = True,
    features = ["pch_std"],
)

# Each target's number and wave size, as ROCm's device libraries name them.
TARGETS = {
    "90a": "on",
    "942": "on",
    "950": "on",
    "1030": "off",
    "1100": "off",
    "1201": "off",
}

SOURCES = [
    "arithmetic",
    "machine",
]

[
    genrule(
        name = "%s_gfx%s" % (source, number),
        srcs = [
            source + ".hip",
            "cases.h",
            "device.h",
        ],
        outs = ["%s.gfx%s" % (source, number)],
        cmd = PREFIX + "/bin/clang --no-default-config --target=amdgcn-amd-amdhsa -nogpulib " +
              "-mcpu=gfx%s -std=c++20 -ffreestanding -fconvergent-functions -O2 " % number +
              "-fwrapv -ffp-contract=off -fvisibility=hidden -iquote . " + " ".join([
            "-Xclang -mlink-builtin-bitcode -Xclang %s/lib/amdgcn/bitcode/%s.bc" % (PREFIX, name)
            for name in [
                "ocml",
                "ockl",
                "oclc_abi_version_500",
                "oclc_correctly_rounded_sqrt_on",
                "oclc_daz_opt_off",
                "oclc_finite_only_off",
                "oclc_unsafe_math_off",
                "oclc_isa_version_" + number,
                "oclc_wavefrontsize64_" + wave64,
            ]
        ]) + " -x c++ $(location %s.hip) -o $@" % source,
    )
    for source in SOURCES
    for number, wave64 in TARGETS.items()
]

cc_library(
    name = "client",
    srcs = [
        "client.cc",
        "//tests/gpu:libamdhip64.so.6",
    ],
    hdrs = [
        "cases.h",
        "client.h",
    ],
    data = ["%s.gfx%s" % (source, number) for source in SOURCES for number in TARGETS],
    visibility = ["//tests/bench:__pkg__"],
    deps = [
        "//tests/gpu:abi",
        "//tests/support:process",
        "@conda//:gtest",
    ],
)

cc_test(
    name = "gpu_test",
    srcs = [
        "arithmetic_test.cc",
        "machine_test.cc",
    ],
    copts = ["-fwrapv"],
    deps = [
        ":client",
        "@conda//:gtest_main",
    ],
)

cc_test(
    name = "coverage_test",
    srcs = ["coverage_test.cc"],
    deps = [
        "//tests/gpu:loader",
        "@conda//:gtest_main",
    ],
)
