package(
    default_visibility = [
        "//server:__subpackages__",
        "//tests:__subpackages__",
        "//translator/worker/sandbox:__pkg__",
    ],
    features = ["pch_grpc"],
)

cc_binary(
    name = "fake_worker",
    srcs = [
        "deeds.cc",
        "deeds.h",
        "fake_worker.cc",
    ],
    deps = [
        "//cache:key",
        "//proto:worker_proto",
        "//tests/support:bytes",
        "//translator/worker/sandbox",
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

cc_library(
    name = "old_kernel",
    testonly = True,
    hdrs = ["old_kernel.h"],
    deps = ["@conda//:seccomp"],
)

cc_binary(
    name = "libshifted_clock.so",
    srcs = ["shifted_clock.cc"],
    features = ["no_pch"],
    linkshared = True,
)

cc_library(
    name = "fake_s3",
    srcs = ["fake_s3.cc"],
    hdrs = ["fake_s3.h"],
    deps = [
        "//tests/support:process",
        "@conda//:absl",
        "@conda//:microhttpd",
    ],
)
