package(features = ["pch_std"])

cc_binary(
    name = "herd",
    srcs = ["herd.cc"],
    data = ["//:tree_files"],
    deps = [
        "//client/transport",
        "//tests/support:daemon",
    ],
)

cc_binary(
    name = "soak",
    srcs = ["soak.cc"],
    data = [
        "//:tree_files",
        "//server/testing:fake_worker",
    ],
    features = ["pch_grpc"],
    deps = [
        "//cache/local:data_folder",
        "//tests/support:bytes",
        "//tests/support:daemon",
        "//tests/support:http",
        "//tests/support:rpc",
    ],
)
