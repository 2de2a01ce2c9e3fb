load("//tools:copts.bzl", "THREAD_SAFETY")

package(
    default_visibility = [
        "//server:__pkg__",
        "//server/admin:__pkg__",
        "//server/rpc:__pkg__",
        "//server/status:__pkg__",
        "//tests:__subpackages__",
    ],
    features = ["pch_grpc"],
)

cc_library(
    name = "builder",
    srcs = ["builder.cc"],
    hdrs = ["builder.h"],
    copts = THREAD_SAFETY,
    deps = [
        ":frames",
        ":plan",
        ":unit_finder",
        "//cache:store",
        "//server/base:clock",
        "//server/base:log",
        "//server/store:keys",
        "//server/store:sources",
        "//server/workers:worker_pool",
        "@conda//:absl",
    ],
)

cc_library(
    name = "engine",
    srcs = ["engine.cc"],
    hdrs = ["engine.h"],
    copts = THREAD_SAFETY,
    deps = [
        ":builder",
        ":explain",
        ":frames",
        ":kept",
        ":lookahead",
        ":plan",
        ":snapshot",
        ":warm",
        "//cache:store",
        "//proto:ptxd_proto",
        "//server/base:executor",
        "//server/store:keys",
        "//server/store:sources",
        "//server/store:usage",
        "//server/workers:worker_pool",
        "@conda//:absl",
    ],
)

cc_library(
    name = "explain",
    srcs = ["explain.cc"],
    hdrs = ["explain.h"],
    copts = THREAD_SAFETY,
    deps = [
        ":plan",
        "//cache:store",
        "//proto:ptxd_proto",
        "//proto:target",
        "//server/store:keys",
    ],
)

cc_library(
    name = "frames",
    srcs = ["frames.cc"],
    hdrs = ["frames.h"],
    copts = THREAD_SAFETY,
    deps = [
        ":plan",
        "//proto:ptxd_proto",
        "//proto:wire",
        "@conda//:protobuf",
    ],
)

cc_library(
    name = "kept",
    srcs = ["kept.cc"],
    hdrs = ["kept.h"],
    copts = THREAD_SAFETY,
    deps = [
        ":builder",
        ":plan",
        ":warm",
        "//server/store:entries",
        "@conda//:absl",
    ],
)

cc_library(
    name = "lookahead",
    srcs = ["lookahead.cc"],
    hdrs = ["lookahead.h"],
    copts = THREAD_SAFETY,
    deps = [
        ":builder",
        ":warm",
        "//cache:store",
        "//server/base:executor",
        "//server/store:keys",
        "@conda//:absl",
    ],
)

cc_library(
    name = "plan",
    srcs = ["plan.cc"],
    hdrs = ["plan.h"],
    copts = THREAD_SAFETY,
    deps = [
        "//cache:store",
        "//proto:manifest_proto",
        "//server/store:keys",
        "@conda//:absl",
    ],
)

cc_library(
    name = "snapshot",
    hdrs = ["snapshot.h"],
    deps = [
        "//cache:store",
        "//server/base:monitor",
        "//server/store:entries",
        "//server/workers:worker_pool",
    ],
)

cc_library(
    name = "unit_finder",
    srcs = ["unit_finder.cc"],
    hdrs = ["unit_finder.h"],
    copts = THREAD_SAFETY,
    deps = [
        ":plan",
        "//server/store:entries",
        "//server/store:keys",
        "//server/workers:worker_pool",
        "@conda//:absl",
    ],
)

cc_library(
    name = "warm",
    srcs = ["warm.cc"],
    hdrs = ["warm.h"],
    copts = THREAD_SAFETY,
    deps = [
        ":builder",
        ":plan",
        "//cache:store",
        "//proto:ptxd_proto",
        "//server/store:keys",
        "@conda//:absl",
    ],
)

cc_test(
    name = "engine_test",
    srcs = [
        "kept_test.cc",
        "translate_test.cc",
    ],
    deps = [
        "//cache/local:data_folder",
        "//server/testing:fixture",
        "@conda//:gtest_main",
    ],
)
