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
        "//client/common",
        "//client/fatbin",
        "//client/transport",
        "//proto:target",
    ],
)
