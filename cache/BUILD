load("//tools:copts.bzl", "THREAD_SAFETY")

package(
    default_visibility = [
        "//cache:__subpackages__",
        "//server:__subpackages__",
        "//tests:__subpackages__",
    ],
    features = ["pch_grpc"],
)

cc_library(
    name = "files",
    srcs = ["files.cc"],
    hdrs = ["files.h"],
    copts = THREAD_SAFETY,
    deps = ["@conda//:absl"],
)

cc_library(
    name = "key",
    srcs = ["key.cc"],
    hdrs = ["key.h"],
    copts = THREAD_SAFETY,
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

cc_test(
    name = "cache_test",
    srcs = ["key_test.cc"],
    deps = [
        ":key",
        "@conda//:absl",
        "@conda//:gtest_main",
    ],
)
