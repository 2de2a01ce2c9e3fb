load("//tools:copts.bzl", "THREAD_SAFETY")

package(
    default_visibility = [
        "//server:__pkg__",
        "//tests:__subpackages__",
    ],
    features = ["pch_grpc"],
)

cc_library(
    name = "admin",
    srcs = ["admin.cc"],
    hdrs = ["admin.h"],
    copts = THREAD_SAFETY,
    deps = [
        ":backup",
        ":selection",
        ":sweep",
        "//cache:store",
        "//proto:admin_proto",
        "//server/store:entries",
        "//server/store:keys",
        "//server/store:usage",
        "@conda//:absl",
    ],
)

cc_library(
    name = "backup",
    srcs = ["backup.cc"],
    hdrs = ["backup.h"],
    copts = THREAD_SAFETY,
    deps = [
        "//cache:key",
        "//proto:admin_proto",
        "//proto:crc32c",
        "//proto:wire",
        "@conda//:absl",
    ],
)

cc_library(
    name = "selection",
    srcs = ["selection.cc"],
    hdrs = ["selection.h"],
    copts = THREAD_SAFETY,
    deps = [
        "//cache:store",
        "//proto:admin_proto",
        "//proto:target",
        "//server/store:keys",
        "@conda//:absl",
    ],
)

cc_library(
    name = "service",
    srcs = ["service.cc"],
    hdrs = ["service.h"],
    copts = THREAD_SAFETY,
    deps = [
        ":admin",
        "//proto:admin_grpc",
        "//server/base:caller",
        "@conda//:absl",
    ],
)

cc_library(
    name = "sweep",
    srcs = ["sweep.cc"],
    hdrs = ["sweep.h"],
    copts = THREAD_SAFETY,
    deps = [
        ":selection",
        "//cache/shared:object",
        "//server/base:source",
        "//server/store:entries",
        "@conda//:absl",
    ],
)

cc_test(
    name = "admin_test",
    srcs = [
        "admin_test.cc",
        "backup_test.cc",
        "sweep_test.cc",
    ],
    deps = [
        ":backup",
        "//cache/shared:object",
        "//proto:admin_grpc",
        "//server/testing:fake_s3",
        "//server/testing:fixture",
        "//tests/support:bytes",
        "@conda//:gtest_main",
    ],
)
