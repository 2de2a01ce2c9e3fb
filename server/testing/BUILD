package(
    default_visibility = [
        "//server:__pkg__",
        "//tests:__subpackages__",
    ],
    features = ["pch_grpc"],
)

cc_binary(
    name = "fake_worker",
    srcs = ["fake_worker.cc"],
    deps = [
        "//cache:key",
        "//proto:worker_proto",
        "@conda//:absl",
    ],
)

cc_library(
    name = "fixture",
    testonly = True,
    hdrs = ["fixture.h"],
    data = [
        ":fake_worker",
        "//server:ptxd",
    ],
    deps = [
        "//tests/support:daemon",
        "//tests/support:rpc",
        "@conda//:gtest_main",
    ],
)
