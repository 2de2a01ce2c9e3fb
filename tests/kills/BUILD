package(features = ["pch_grpc"])

cc_library(
    name = "faults",
    testonly = True,
    srcs = ["faults.cc"],
    hdrs = ["faults.h"],
    linkopts = ["-ldl"],
    alwayslink = True,
)

cc_library(
    name = "ledger",
    testonly = True,
    srcs = ["ledger.cc"],
    hdrs = ["ledger.h"],
    deps = [
        "//cache:store",
        "//tests/support:bytes",
        "@conda//:absl",
    ],
)

cc_test(
    name = "errors_test",
    srcs = ["errors_test.cc"],
    deps = [
        ":faults",
        ":ledger",
        "//cache/local:rocks_store",
        "//cache/shared:journal",
        "//cache/shared:object",
        "//server/store:usage",
        "//tests/support:process",
        "@conda//:gtest_main",
    ],
)

# A program of its own, as it forks, and RocksDB's threads must not have started by then.
cc_test(
    name = "kills_test",
    srcs = ["kills_test.cc"],
    deps = [
        ":faults",
        ":ledger",
        "//cache/local:data_folder",
        "//cache/local:rocks_store",
        "//tests/support:process",
        "@conda//:gtest_main",
    ],
)
