load("//tools:copts.bzl", "THREAD_SAFETY")

package(
    default_visibility = [
        "//server:__pkg__",
        "//server/admin:__pkg__",
        "//server/engine:__pkg__",
        "//server/rpc:__pkg__",
        "//server/status:__pkg__",
        "//tests:__subpackages__",
    ],
    features = ["pch_grpc"],
)

cc_library(
    name = "fair_queue",
    srcs = ["fair_queue.cc"],
    hdrs = ["fair_queue.h"],
    copts = THREAD_SAFETY,
    deps = [
        "//cache:key",
        "//server/base:caller",
        "@conda//:absl",
    ],
)

cc_library(
    name = "worker",
    srcs = ["worker.cc"],
    hdrs = ["worker.h"],
    copts = THREAD_SAFETY,
    deps = [
        ":worker_process",
        "//proto:worker_proto",
        "//server/base:source",
        "@conda//:absl",
    ],
)

cc_library(
    name = "worker_pool",
    srcs = ["worker_pool.cc"],
    hdrs = ["worker_pool.h"],
    copts = THREAD_SAFETY,
    deps = [
        ":fair_queue",
        ":worker",
        "//cache:store",
        "//server/base:clock",
        "//server/base:monitor",
        "//server/base:quota",
        "@conda//:absl",
    ],
)

cc_library(
    name = "worker_process",
    srcs = [
        "worker_launch.cc",
        "worker_process.cc",
    ],
    hdrs = [
        "worker_launch.h",
        "worker_process.h",
    ],
    copts = THREAD_SAFETY,
    deps = [
        "//proto:worker_proto",
        "//server/base:clock",
        "//translator/worker/sandbox",
        "@conda//:absl",
    ],
)

cc_test(
    name = "workers_test",
    srcs = [
        "fairness_test.cc",
        "workers_test.cc",
    ],
    deps = [
        ":fair_queue",
        "//server/base:quota",
        "//server/testing:fixture",
        "@conda//:gtest_main",
    ],
)
