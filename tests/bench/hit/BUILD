package(features = ["pch_grpc"])

cc_binary(
    name = "bare_server",
    srcs = ["bare_server.cc"],
    deps = [
        "//proto:ptxd_grpc",
        "//tests/support:process",
    ],
)

cc_binary(
    name = "hit",
    srcs = glob(
        [
            "*.cc",
            "*.h",
        ],
        exclude = ["bare_server.cc"],
    ),
    data = [
        ":bare_server",
        "//:tree_files",
    ],
    deps = [
        "//cache:rocks_store",
        "//server:engine",
        "//tests/support:bytes",
        "//tests/support:certificates",
        "//tests/support:daemon",
        "//tests/support:rpc",
    ],
)
