load("//tools:copts.bzl", "THREAD_SAFETY")

package(
    default_visibility = [
        "//server:__pkg__",
        "//tests:__subpackages__",
    ],
    features = ["pch_grpc"],
)

cc_library(
    name = "auth",
    srcs = ["auth.cc"],
    hdrs = ["auth.h"],
    copts = THREAD_SAFETY,
    deps = [
        ":listener",
        "//cache:key",
        "//server/base:caller",
        "//server/base:peer",
        "//server/base:text_files",
        "@conda//:absl",
        "@conda//:grpc",
    ],
)

cc_library(
    name = "calls",
    srcs = ["calls.cc"],
    hdrs = ["calls.h"],
    copts = THREAD_SAFETY,
    deps = [
        ":front_desk",
        "//proto:ptxd_proto",
        "//server/engine",
        "//server/store:sources",
        "@conda//:absl",
        "@conda//:grpc",
    ],
)

cc_library(
    name = "front_desk",
    srcs = ["front_desk.cc"],
    hdrs = ["front_desk.h"],
    copts = THREAD_SAFETY,
    deps = [
        ":auth",
        ":listener",
        "//server/base:caller",
        "//server/base:clock",
        "//server/base:log",
        "//server/base:monitor",
        "//server/base:quota",
        "@conda//:absl",
        "@conda//:grpc",
    ],
)

cc_library(
    name = "listener",
    srcs = ["listener.cc"],
    hdrs = ["listener.h"],
    deps = [
        "//server/base:address",
        "//server/base:peer",
        "@conda//:absl",
        "@conda//:grpc",
    ],
)

cc_library(
    name = "raw_service",
    srcs = ["raw_service.cc"],
    hdrs = ["raw_service.h"],
    copts = THREAD_SAFETY,
    deps = [
        ":calls",
        ":front_desk",
        "@conda//:absl",
        "@conda//:grpc",
    ],
)

cc_library(
    name = "service",
    srcs = ["service.cc"],
    hdrs = ["service.h"],
    copts = THREAD_SAFETY,
    deps = [
        ":raw_service",
        "//proto:ptxd_proto",
        "//proto:target",
        "//server/engine",
        "//server/engine:frames",
        "@conda//:absl",
        "@conda//:protobuf",
    ],
)

cc_library(
    name = "standard_services",
    srcs = ["standard_services.cc"],
    hdrs = ["standard_services.h"],
    copts = THREAD_SAFETY,
    deps = [
        ":raw_service",
        ":service",
        "//proto:health_proto",
        "@conda//:absl",
        "@conda//:grpc",
        "@conda//:grpc_reflection",
    ],
)

cc_library(
    name = "tls",
    srcs = ["tls.cc"],
    hdrs = ["tls.h"],
    copts = THREAD_SAFETY,
    deps = [
        "//server/base:text_files",
        "@conda//:absl",
        "@conda//:grpc",
        "@conda//:openssl",
    ],
)

cc_test(
    name = "rpc_test",
    srcs = [
        "admission_test.cc",
        "connections_test.cc",
        "security_test.cc",
        "tenants_test.cc",
    ],
    deps = [
        "//proto:admin_grpc",
        "//server/base:peer",
        "//server/testing:fake_s3",
        "//server/testing:fixture",
        "//tests/support:certificates",
        "//tests/support:http",
        "@conda//:absl",
        "@conda//:grpc",
        "@conda//:gtest_main",
    ],
)
