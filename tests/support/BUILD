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
    deps = [
        ":process",
        "//proto:ptxd_grpc",
    ],
)

cc_library(
    name = "bytes",
    hdrs = ["bytes.h"],
    deps = ["//cache:key"],
)

cc_library(
    name = "certificates",
    srcs = ["certificates.cc"],
    hdrs = ["certificates.h"],
    deps = [
        ":process",
        "@conda//:openssl",
    ],
)

cc_library(
    name = "http",
    srcs = ["http.cc"],
    hdrs = ["http.h"],
    deps = ["@conda//:curl"],
)
