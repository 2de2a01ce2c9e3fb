load("//tools:copts.bzl", "THREAD_SAFETY")

package(
    default_visibility = [
        "//server:__pkg__",
        "//server/admin:__pkg__",
        "//server/store:__pkg__",
        "//tests:__subpackages__",
    ],
    features = ["pch_grpc"],
)

cc_library(
    name = "journal",
    srcs = ["journal.cc"],
    hdrs = ["journal.h"],
    copts = THREAD_SAFETY,
    deps = [
        ":object",
        "//cache:files",
        "@conda//:absl",
    ],
)

cc_library(
    name = "object",
    srcs = ["object.cc"],
    hdrs = ["object.h"],
    copts = THREAD_SAFETY,
    deps = [
        "//cache:store",
        "//proto:crc32c",
        "//proto:wire",
        "@conda//:absl",
    ],
)

cc_library(
    name = "object_store",
    hdrs = ["object_store.h"],
    deps = ["@conda//:absl"],
)

cc_library(
    name = "reader",
    srcs = ["reader.cc"],
    hdrs = ["reader.h"],
    copts = THREAD_SAFETY,
    deps = [
        ":object",
        ":object_store",
        "//cache:store",
        "@conda//:absl",
    ],
)

cc_library(
    name = "s3_store",
    srcs = ["s3_store.cc"],
    hdrs = ["s3_store.h"],
    copts = THREAD_SAFETY,
    deps = [
        ":object_store",
        "@conda//:absl",
        "@conda//:aws",
    ],
)

cc_library(
    name = "writer",
    srcs = ["writer.cc"],
    hdrs = ["writer.h"],
    copts = THREAD_SAFETY,
    deps = [
        ":journal",
        ":object",
        ":object_store",
        "//cache:store",
        "@conda//:absl",
    ],
)
