package(
    default_visibility = [
        "//server:__subpackages__",
        "//tests:__subpackages__",
    ],
    features = ["pch_grpc"],
)

cc_library(
    name = "key",
    srcs = ["key.cc"],
    hdrs = ["key.h"],
    deps = ["@conda//:openssl"],
)

cc_library(
    name = "store",
    hdrs = [
        "local_store.h",
        "store.h",
    ],
    deps = [
        ":key",
        "@conda//:absl",
    ],
)

cc_library(
    name = "rocks_store",
    srcs = [
        "blob_file.cc",
        "blob_file.h",
        "checksum.cc",
        "data_folder.cc",
        "index.cc",
        "lru.cc",
        "manifest_mark.cc",
        "manifest_mark.h",
        "rocks_store.cc",
        "salvage.cc",
        "salvage.h",
        "segments.cc",
    ],
    hdrs = [
        "checksum.h",
        "data_folder.h",
        "index.h",
        "lru.h",
        "rocks_store.h",
        "segments.h",
    ],
    deps = [
        ":store",
        "//proto:wire",
        "@conda//:absl",
        "@conda//:rocksdb",
    ],
)

cc_test(
    name = "cache_test",
    srcs = glob(["*_test.cc"]) + ["test_entries.h"],
    data = glob(["testdata/*"]),
    deps = [
        ":rocks_store",
        "//tests/support:process",
        "@conda//:gtest_main",
    ],
)

cc_library(
    name = "shared",
    srcs = [
        "shared_journal.cc",
        "shared_object.cc",
        "shared_reader.cc",
        "shared_writer.cc",
    ],
    hdrs = [
        "object_store.h",
        "shared_journal.h",
        "shared_object.h",
        "shared_reader.h",
        "shared_writer.h",
    ],
    deps = [":store"],
)

cc_library(
    name = "s3_store",
    srcs = ["s3_store.cc"],
    hdrs = ["s3_store.h"],
    deps = [
        ":shared",
        "@conda//:aws",
    ],
)
