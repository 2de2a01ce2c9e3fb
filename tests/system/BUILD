cc_test(
    name = "daemon_test",
    srcs = [
        "daemon_test.cc",
        "limits_test.cc",
    ],
    data = ["//:tree_files"],
    features = ["pch_grpc"],
    deps = [
        "//proto:object_info",
        "//tests/support:daemon",
        "//tests/support:rpc",
        "@conda//:gtest_main",
    ],
)

cc_test(
    name = "sandbox_test",
    srcs = ["sandbox_test.cc"],
    data = ["//:tree_files"],
    features = ["pch_grpc"],
    deps = [
        "//server/testing:old_kernel",
        "//tests/support:daemon",
        "//tests/support:rpc",
        "@conda//:gtest_main",
    ],
)
