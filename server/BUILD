load("//tools:copts.bzl", "THREAD_SAFETY")

package(features = ["pch_grpc"])

cc_library(
    name = "layers",
    srcs = ["layers.cc"],
    hdrs = ["layers.h"],
    copts = THREAD_SAFETY,
    deps = [
        "//server/base:text_files",
        "@conda//:absl",
    ],
)

cc_library(
    name = "options",
    srcs = ["options.cc"],
    hdrs = ["options.h"],
    copts = THREAD_SAFETY,
    deps = [
        ":layers",
        "//cache/local:rocks_store",
        "//cache/shared:s3_store",
        "//proto:size",
        "//server/base:address",
        "//server/base:log",
        "//server/base:resources",
        "//server/rpc:auth",
        "//server/rpc:front_desk",
        "//server/rpc:tls",
        "//server/workers:worker_process",
        "@conda//:absl",
    ],
)

cc_binary(
    name = "ptxd",
    srcs = [
        "daemon.cc",
        "daemon.h",
        "main.cc",
    ],
    copts = THREAD_SAFETY,
    visibility = [
        "//:__pkg__",
        "//server/testing:__pkg__",
        "//tests:__subpackages__",
    ],
    deps = [
        ":options",
        "//cache/local:rocks_store",
        "//server/admin:service",
        "//server/base:clock",
        "//server/base:log",
        "//server/base:resources",
        "//server/engine",
        "//server/rpc:listener",
        "//server/rpc:service",
        "//server/rpc:standard_services",
        "//server/status:http",
        "//server/store:scratch",
        "@conda//:absl",
        "@conda//:grpc",
    ],
)

cc_test(
    name = "server_test",
    srcs = [
        "lifecycle_test.cc",
        "surroundings_test.cc",
    ],
    data = ["//server/testing:libshifted_clock.so"],
    deps = [
        "//proto:health_proto",
        "//server/testing:fixture",
        "@conda//:grpc",
        "@conda//:gtest_main",
    ],
)
