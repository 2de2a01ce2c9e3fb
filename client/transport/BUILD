package(features = ["pch_grpc"])

cc_library(
    name = "transport",
    srcs = [
        "call.cc",
        "call.h",
        "connector.cc",
        "connector.h",
        "credentials.cc",
        "credentials.h",
        "grpc_transport.cc",
        "machine.cc",
        "machine.h",
        "private_daemon.cc",
        "private_daemon.h",
        "private_folder.cc",
        "private_folder.h",
        "unix_socket.cc",
        "unix_socket.h",
    ],
    hdrs = ["grpc_transport.h"],
    visibility = [
        "//client/cli:__pkg__",
        "//tests:__subpackages__",
    ],
    deps = [
        "//client/common",
        "//client/sdk:header",
        "//proto:ptxd_grpc",
    ],
)

cc_library(
    name = "admin_client",
    srcs = [
        "admin_client.cc",
        "connector.h",
        "unix_socket.h",
    ],
    hdrs = ["admin_client.h"],
    visibility = ["//client/cli:__pkg__"],
    deps = [
        ":transport",
        "//client/common",
        "//proto:admin_grpc",
        "//proto:ptxd_grpc",
    ],
)

cc_binary(
    name = "ptxd-transport",
    srcs = ["helper_main.cc"],
    visibility = ["//:__pkg__"],
    deps = [":transport"],
)
