package(
    default_visibility = ["//visibility:public"],
    features = ["pch_std"],
)

cc_library(
    name = "process",
    srcs = ["process.cc"],
    hdrs = ["process.h"],
)

cc_library(
    name = "daemon",
    srcs = ["daemon.cc"],
    hdrs = ["daemon.h"],
    deps = [":process"],
)

cc_library(
    name = "rpc",
    srcs = ["rpc.cc"],
    hdrs = ["rpc.h"],
    features = ["pch_grpc"],
    deps = ["//proto:ptxd_grpc"],
)
