package(features = ["pch_std"])

cc_binary(
    name = "ptxctl",
    srcs = glob(
        [
            "*.cc",
            "*.h",
        ],
        exclude = ["*_test.cc"],
    ),
    visibility = ["//:__pkg__"],
    deps = [
        "//client/cache",
        "//client/common",
        "//client/compilers:hooks",
        "//client/fatbin",
        "//client/sdk:header",
        "//client/shim:hip",
        "//client/transport",
        "//client/transport:admin_client",
        "//proto:target",
    ],
)
