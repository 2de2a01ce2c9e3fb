package(
    default_testonly = True,
    features = ["pch_std"],
)

cc_library(
    name = "library",
    srcs = ["library.cc"],
    hdrs = [
        "library.h",
        "lt.h",
    ],
    data = ["//:tree_files"],
    linkopts = [
        "-ldl",
        "-Wl,--enable-new-dtags,-rpath,tree/lib/shim",
    ],
    visibility = ["//tests:__subpackages__"],
    deps = [
        "//client/blas:types",
        "//client/shim",
        "//tests/hipblas:log",
        "//tests/support:process",
    ],
)

cc_test(
    name = "cublas_test",
    srcs = glob(
        [
            "*.cc",
            "*.h",
        ],
        exclude = [
            "library.*",
            "lt.h",
        ],
    ),
    deps = [
        ":library",
        "//tests/hipblas:dense",
        "//tests/support:daemon",
        "@conda//:gtest",
    ],
)
