package(default_visibility = [
    "//client:__subpackages__",
    "//tests:__subpackages__",
])

# Part of libptxd.so, so it uses the standard library alone. The precompiled headers would link
# iostreams into it.
cc_library(
    name = "common",
    srcs = glob(
        ["*.cc"],
        exclude = ["*_test.cc"],
    ),
    hdrs = glob(["*.h"]),
    deps = [
        "//proto:size",
        "//proto:wire",
    ],
)

cc_test(
    name = "common_test",
    size = "small",
    srcs = glob(["*_test.cc"]),
    features = ["pch_std"],
    deps = [
        ":common",
        "@conda//:gtest_main",
        "@conda//:openssl",
    ],
)
