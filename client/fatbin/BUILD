package(default_visibility = [
    "//client:__subpackages__",
    "//tests:__subpackages__",
])

# Part of the shims, so like //client/common it uses no precompiled header.
cc_library(
    name = "fatbin",
    srcs = [
        "bytes.cc",
        "cubin.cc",
        "device_runtime.cc",
        "elf.cc",
        "fatbin.cc",
        "linkage.cc",
        "scan.cc",
    ],
    hdrs = [
        "bytes.h",
        "cubin.h",
        "device_runtime.h",
        "elf.h",
        "fatbin.h",
        "linkage.h",
        "scan.h",
    ],
    linkopts = [
        "-l:liblz4.a",
        "-l:libzstd.a",
        "-Wl,--exclude-libs=liblz4.a:libzstd.a",
    ],
    deps = [
        ":elf_view",
        "//client/common",
        "//client/loader:facts",
        "//proto:elf",
    ],
)

cc_library(
    name = "elf_view",
    hdrs = ["elf_view.h"],
)

cc_library(
    name = "samples",
    testonly = True,
    srcs = ["samples.cc"],
    hdrs = ["samples.h"],
    features = ["pch_std"],
    deps = [":fatbin"],
)

cc_test(
    name = "scan_test",
    size = "small",
    srcs = ["scan_test.cc"],
    features = ["pch_std"],
    deps = [
        ":fatbin",
        ":samples",
        "@conda//:gtest_main",
    ],
)

# Needs --config=fuzz.
cc_binary(
    name = "scan_fuzzer",
    testonly = True,
    srcs = ["scan_fuzzer.cc"],
    linkopts = [
        "-fsanitize=fuzzer",
        "-static-libstdc++",
    ],
    tags = ["manual"],
    deps = [
        ":fatbin",
        ":samples",
    ],
)
