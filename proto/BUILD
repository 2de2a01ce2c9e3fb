load("//tools:proto.bzl", "proto_messages", "proto_service")

package(default_visibility = ["//visibility:public"])

proto_messages(
    name = "manifest_proto",
    src = "manifest.proto",
)

proto_messages(
    name = "ptxd_proto",
    src = "ptxd.proto",
    imports = ["manifest.proto"],
    deps = [":manifest_proto"],
)

proto_service(
    name = "ptxd_grpc",
    src = "ptxd.proto",
    imports = ["manifest.proto"],
    deps = [":ptxd_proto"],
)

proto_messages(
    name = "label_proto",
    src = "label.proto",
    imports = ["manifest.proto"],
    deps = [":manifest_proto"],
)

ADMIN_IMPORTS = [
    "label.proto",
    "manifest.proto",
    "ptxd.proto",
]

proto_messages(
    name = "admin_proto",
    src = "admin.proto",
    imports = ADMIN_IMPORTS,
    deps = [
        ":label_proto",
        ":ptxd_proto",
    ],
)

proto_service(
    name = "admin_grpc",
    src = "admin.proto",
    imports = ADMIN_IMPORTS,
    deps = [":admin_proto"],
)

proto_messages(
    name = "health_proto",
    src = "health.proto",
    alwayslink = True,
)

proto_messages(
    name = "worker_proto",
    src = "worker.proto",
    imports = ["manifest.proto"],
    visibility = [
        "//server:__subpackages__",
        "//tests:__subpackages__",
        "//translator:__subpackages__",
    ],
    deps = [":manifest_proto"],
)

cc_library(
    name = "target",
    srcs = ["target.cc"],
    hdrs = ["target.h"],
)

cc_library(
    name = "crc32c",
    srcs = ["crc32c.cc"],
    hdrs = ["crc32c.h"],
)

cc_test(
    name = "crc32c_test",
    srcs = ["crc32c_test.cc"],
    features = ["pch_std"],
    deps = [
        ":crc32c",
        "@conda//:absl",
        "@conda//:gtest_main",
    ],
)

cc_library(
    name = "wire",
    hdrs = ["wire.h"],
)

cc_library(
    name = "size",
    srcs = ["size.cc"],
    hdrs = ["size.h"],
)

cc_library(
    name = "elf",
    srcs = ["elf.cc"],
    hdrs = ["elf.h"],
)

cc_library(
    name = "object_info",
    srcs = ["object_info.cc"],
    hdrs = ["object_info.h"],
    deps = [
        ":elf",
        ":wire",
    ],
)

cc_test(
    name = "proto_test",
    srcs = ["proto_test.cc"],
    features = ["pch_std"],
    deps = [
        ":object_info",
        ":size",
        ":target",
        "@conda//:gtest_main",
    ],
)

exports_files(["texture.h"])

cc_library(
    name = "texture",
    hdrs = ["texture.h"],
)
