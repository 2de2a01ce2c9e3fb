load("//tools:copts.bzl", "THREAD_SAFETY")

package(
    default_visibility = [
        "//server:__pkg__",
        "//server/engine:__pkg__",
        "//server/store:__pkg__",
        "//tests:__subpackages__",
    ],
    features = ["pch_grpc"],
)

cc_library(
    name = "blob_file",
    srcs = ["blob_file.cc"],
    hdrs = ["blob_file.h"],
    copts = THREAD_SAFETY,
    deps = [
        "//proto:crc32c",
        "//proto:wire",
        "@conda//:absl",
    ],
)

cc_library(
    name = "data_folder",
    srcs = ["data_folder.cc"],
    hdrs = ["data_folder.h"],
    copts = THREAD_SAFETY,
    deps = ["@conda//:absl"],
)

cc_library(
    name = "index",
    srcs = ["index.cc"],
    hdrs = ["index.h"],
    copts = THREAD_SAFETY,
    deps = [
        ":lru",
        ":segments",
        "//cache:store",
        "@conda//:absl",
    ],
)

cc_library(
    name = "lru",
    srcs = ["lru.cc"],
    hdrs = ["lru.h"],
    copts = THREAD_SAFETY,
    deps = [
        "//cache:key",
        "@conda//:absl",
    ],
)

cc_library(
    name = "manifest_mark",
    srcs = ["manifest_mark.cc"],
    hdrs = ["manifest_mark.h"],
    copts = THREAD_SAFETY,
    deps = [
        "//proto:crc32c",
        "@conda//:absl",
    ],
)

cc_library(
    name = "rocks_store",
    srcs = ["rocks_store.cc"],
    hdrs = ["rocks_store.h"],
    copts = THREAD_SAFETY,
    deps = [
        ":data_folder",
        ":index",
        ":salvage",
        ":segments",
        "//cache:store",
        "@conda//:absl",
    ],
)

cc_library(
    name = "salvage",
    srcs = ["salvage.cc"],
    hdrs = ["salvage.h"],
    copts = THREAD_SAFETY,
    deps = [
        ":blob_file",
        ":data_folder",
        ":segments",
        "@conda//:absl",
    ],
)

cc_library(
    name = "segments",
    srcs = ["segments.cc"],
    hdrs = ["segments.h"],
    copts = THREAD_SAFETY,
    deps = [
        ":blob_file",
        ":lru",
        ":manifest_mark",
        "//cache:store",
        "//proto:crc32c",
        "//proto:wire",
        "@conda//:absl",
        "@conda//:rocksdb",
    ],
)

cc_test(
    name = "local_test",
    srcs = [
        "local_store_test.cc",
        "lru_test.cc",
        "rocks_store_test.cc",
        "salvage_test.cc",
        "test_entries.h",
    ],
    data = glob(["testdata/*"]),
    deps = [
        ":data_folder",
        ":lru",
        ":rocks_store",
        ":salvage",
        "//cache:store",
        "//tests/support:process",
        "@conda//:absl",
        "@conda//:gtest_main",
    ],
)
