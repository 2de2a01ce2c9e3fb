package(default_visibility = [
    "//client:__subpackages__",
    "//tests:__subpackages__",
])

# Part of libptxd.so, so like //client/common it uses no precompiled header.
cc_library(
    name = "cache",
    srcs = [
        "bundle.cc",
        "caching_transport.cc",
        "disk_cache.cc",
        "entry.cc",
        "failover_transport.cc",
        "record.cc",
    ],
    hdrs = [
        "bundle.h",
        "caching_transport.h",
        "disk_cache.h",
        "entry.h",
        "failover_transport.h",
        "record.h",
    ],
    deps = [
        "//client/common",
        "//client/sdk:header",
        "//proto:crc32c",
        "//proto:object_info",
        "//proto:target",
    ],
)

cc_test(
    name = "cache_test",
    srcs = [
        "cache_test.cc",
        "disk_cache_test.cc",
        "sample.h",
    ],
    features = ["pch_std"],
    deps = [
        ":cache",
        "//tests/support:process",
        "@conda//:gtest_main",
    ],
)

# Needs --config=fuzz.
cc_binary(
    name = "bundle_fuzzer",
    testonly = True,
    srcs = [
        "bundle_fuzzer.cc",
        "sample.h",
    ],
    linkopts = [
        "-fsanitize=fuzzer",
        "-static-libstdc++",
    ],
    tags = ["manual"],
    deps = [":cache"],
)
