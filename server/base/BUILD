load("//tools:copts.bzl", "THREAD_SAFETY")

package(
    default_visibility = [
        "//server:__subpackages__",
        "//tests:__subpackages__",
    ],
    features = ["pch_grpc"],
)

cc_library(
    name = "address",
    srcs = ["address.cc"],
    hdrs = ["address.h"],
    copts = THREAD_SAFETY,
    deps = ["@conda//:absl"],
)

cc_library(
    name = "caller",
    hdrs = ["caller.h"],
)

cc_library(
    name = "clock",
    hdrs = ["clock.h"],
    deps = ["@conda//:absl"],
)

cc_library(
    name = "executor",
    srcs = ["executor.cc"],
    hdrs = ["executor.h"],
    copts = THREAD_SAFETY,
    deps = ["@conda//:absl"],
)

cc_library(
    name = "in_use",
    hdrs = ["in_use.h"],
    deps = [
        "//cache:key",
        "@conda//:absl",
    ],
)

cc_library(
    name = "log",
    srcs = ["log.cc"],
    hdrs = ["log.h"],
    copts = THREAD_SAFETY,
    deps = ["@conda//:absl"],
)

cc_library(
    name = "monitor",
    srcs = ["monitor.cc"],
    hdrs = ["monitor.h"],
    copts = THREAD_SAFETY,
    deps = [
        ":caller",
        "//proto:manifest_proto",
        "@conda//:absl",
        "@conda//:prometheus",
    ],
)

cc_library(
    name = "peer",
    srcs = ["peer.cc"],
    hdrs = ["peer.h"],
    deps = [
        ":address",
        "@conda//:absl",
    ],
)

cc_library(
    name = "quota",
    srcs = ["quota.cc"],
    hdrs = ["quota.h"],
    copts = THREAD_SAFETY,
    deps = [
        ":caller",
        "@conda//:absl",
    ],
)

cc_library(
    name = "resources",
    srcs = ["resources.cc"],
    hdrs = ["resources.h"],
    deps = ["@conda//:absl"],
)

cc_library(
    name = "source",
    srcs = ["source.cc"],
    hdrs = ["source.h"],
    copts = THREAD_SAFETY,
    deps = [
        "//cache:key",
        "//cache:store",
        "//proto:wire",
        "@conda//:absl",
        "@conda//:zstd",
    ],
)

cc_library(
    name = "text_files",
    srcs = ["text_files.cc"],
    hdrs = ["text_files.h"],
    copts = THREAD_SAFETY,
    deps = [
        ":log",
        "@conda//:absl",
    ],
)

cc_test(
    name = "base_test",
    srcs = ["resources_test.cc"],
    deps = [
        ":resources",
        "//tests/support:process",
        "@conda//:gtest_main",
    ],
)
