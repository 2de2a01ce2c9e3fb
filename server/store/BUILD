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
    name = "entries",
    srcs = ["entries.cc"],
    hdrs = ["entries.h"],
    copts = THREAD_SAFETY,
    deps = [
        "//cache:store",
        "//cache/shared:object",
        "//cache/shared:object_store",
        "//cache/shared:reader",
        "//cache/shared:writer",
        "//proto:label_proto",
        "//server/base:in_use",
        "//server/base:monitor",
        "@conda//:absl",
    ],
)

cc_library(
    name = "keys",
    srcs = ["keys.cc"],
    hdrs = ["keys.h"],
    copts = THREAD_SAFETY,
    deps = [
        "//cache:key",
        "//proto:label_proto",
        "//proto:manifest_proto",
    ],
)

cc_library(
    name = "scratch",
    srcs = ["scratch.cc"],
    hdrs = ["scratch.h"],
    copts = THREAD_SAFETY,
    deps = ["@conda//:absl"],
)

cc_library(
    name = "sources",
    srcs = ["sources.cc"],
    hdrs = ["sources.h"],
    copts = THREAD_SAFETY,
    deps = [
        ":entries",
        ":keys",
        "//cache:key",
        "//server/base:clock",
        "//server/base:source",
        "@conda//:absl",
    ],
)

cc_library(
    name = "usage",
    srcs = ["usage.cc"],
    hdrs = ["usage.h"],
    copts = THREAD_SAFETY,
    deps = [
        ":keys",
        "//cache:files",
        "//proto:ptxd_proto",
        "//proto:wire",
        "//server/base:caller",
        "@conda//:absl",
    ],
)

cc_test(
    name = "store_test",
    srcs = [
        "shared_tier_test.cc",
        "storage_fault_test.cc",
    ],
    deps = [
        "//cache/local:data_folder",
        "//proto:admin_grpc",
        "//server/testing:fake_s3",
        "//server/testing:fixture",
        "//tests/support:bytes",
        "//tests/support:http",
        "@conda//:absl",
        "@conda//:gtest_main",
    ],
)
