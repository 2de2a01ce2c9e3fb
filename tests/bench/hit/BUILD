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
        "//cache/local:rocks_store",
        "//server/engine:frames",
        "//server/store:keys",
        "//server/store:usage",
        "//tests/support:bytes",
        "//tests/support:certificates",
        "//tests/support:daemon",
        "//tests/support:rpc",
    ],
)
