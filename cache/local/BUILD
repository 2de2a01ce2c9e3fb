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
        "//cache:files",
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
    deps = [
        "//cache:files",
        "@conda//:absl",
    ],
)

cc_library(
    name = "database",
    srcs = ["database.cc"],
    hdrs = ["database.h"],
    copts = THREAD_SAFETY,
    deps = [
        ":data_folder",
        ":index",
        ":pin_file",
        ":salvage",
        ":segments",
        ":space",
        "//cache:store",
        "@conda//:absl",
    ],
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
    name = "keeper",
    srcs = ["keeper.cc"],
    hdrs = ["keeper.h"],
    copts = THREAD_SAFETY,
    deps = [
        ":data_folder",
        ":database",
        ":index",
        ":pin_file",
        ":segment_writer",
        ":space",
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
        "//cache:files",
        "//proto:crc32c",
        "@conda//:absl",
    ],
)

cc_library(
    name = "pin_file",
    srcs = ["pin_file.cc"],
    hdrs = ["pin_file.h"],
    copts = THREAD_SAFETY,
    deps = [
        "//cache:files",
        "//cache:key",
        "//proto:crc32c",
        "//proto:wire",
        "@conda//:absl",
    ],
)

cc_library(
    name = "read_watch",
    srcs = ["read_watch.cc"],
    hdrs = ["read_watch.h"],
    copts = THREAD_SAFETY,
    deps = [
        "@conda//:absl",
        "@conda//:rocksdb",
    ],
)

cc_library(
    name = "rocks_store",
    srcs = ["rocks_store.cc"],
    hdrs = ["rocks_store.h"],
    copts = THREAD_SAFETY,
    deps = [
        ":data_folder",
        ":database",
        ":index",
        ":keeper",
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
        ":pin_file",
        ":segments",
        ":space",
        "//cache:files",
        "@conda//:absl",
    ],
)

cc_library(
    name = "segment_writer",
    srcs = ["segment_writer.cc"],
    hdrs = ["segment_writer.h"],
    copts = THREAD_SAFETY,
    deps = [
        ":index",
        ":segments",
        ":space",
        "@conda//:absl",
    ],
)

cc_library(
    name = "segments",
    srcs = [
        "direct_read.cc",
        "direct_read.h",
        "segments.cc",
    ],
    hdrs = ["segments.h"],
    copts = THREAD_SAFETY,
    deps = [
        ":blob_file",
        ":data_folder",
        ":lru",
        ":manifest_mark",
        ":read_watch",
        "//cache:files",
        "//cache:store",
        "//proto:crc32c",
        "//proto:wire",
        "@conda//:absl",
        "@conda//:protobuf",
        "@conda//:rocksdb",
    ],
)

cc_library(
    name = "space",
    srcs = ["space.cc"],
    hdrs = ["space.h"],
    copts = THREAD_SAFETY,
    deps = [
        ":data_folder",
        ":index",
        ":pin_file",
        "//cache:files",
        "//cache:store",
        "@conda//:absl",
    ],
)

cc_test(
    name = "local_test",
    srcs = [
        "data_folder_test.cc",
        "local_store_test.cc",
        "lru_test.cc",
        "rocks_store_test.cc",
        "salvage_test.cc",
        "space_test.cc",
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
