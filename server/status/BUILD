load("//tools:copts.bzl", "THREAD_SAFETY")

package(
    default_visibility = [
        "//server:__pkg__",
        "//tests:__subpackages__",
    ],
    features = ["pch_grpc"],
)

cc_library(
    name = "http",
    srcs = ["http.cc"],
    hdrs = ["http.h"],
    copts = THREAD_SAFETY,
    deps = [
        ":render",
        "//server/base:address",
        "//server/base:peer",
        "//server/engine:snapshot",
        "@conda//:absl",
        "@conda//:microhttpd",
    ],
)

cc_library(
    name = "render",
    srcs = [
        "metrics.cc",
        "page.cc",
    ],
    hdrs = ["render.h"],
    copts = THREAD_SAFETY,
    deps = [
        "//server/engine:snapshot",
        "@conda//:absl",
        "@conda//:prometheus",
    ],
)

cc_test(
    name = "status_test",
    srcs = ["operations_test.cc"],
    deps = [
        "//server/testing:fixture",
        "//tests/support:http",
        "@conda//:absl",
        "@conda//:gtest_main",
    ],
)
