load("@conda//:prefix.bzl", "PREFIX")

package(
    default_testonly = True,
    features = ["pch_std"],
)

cc_library(
    name = "fixtures",
    srcs = ["fixtures.cc"],
    hdrs = ["fixtures.h"],
    data = [
        "//:tree_files",
        "//examples:vectors.ptx",
        "//server/testing:fake_worker",
    ],
    linkopts = ["-Wl,-rpath,tree/lib"],
    deps = [
        "//client/common",
        "//client/sdk",
        "//tests/support:daemon",
        "//tests/support:process",
        "@conda//:gtest_main",
    ],
)

cc_binary(
    name = "translate_in_c",
    srcs = ["//examples:translate.c"],
    copts = [
        "-std=c99",
        "-pedantic",
        "-Iclient/sdk",
    ],
    linkopts = [
        "-static-libgcc",
        "-Wl,-rpath,tree/lib",
    ],
    deps = ["//client/sdk"],
)

cc_test(
    name = "sdk_test",
    srcs = ["sdk_test.cc"],
    data = [":translate_in_c"],
    deps = [":fixtures"],
)

cc_test(
    name = "guest_test",
    srcs = ["guest_test.cc"],
    env = {"READELF": PREFIX + "/bin/llvm-readelf"},
    deps = [":fixtures"],
)

cc_test(
    name = "private_daemon_test",
    srcs = ["private_daemon_test.cc"],
    deps = [":fixtures"],
)

cc_test(
    name = "protocol_test",
    srcs = ["protocol_test.cc"],
    features = ["pch_grpc"],
    deps = [
        ":fixtures",
        "//proto:ptxd_grpc",
    ],
)

cc_test(
    name = "ptxctl_test",
    srcs = ["ptxctl_test.cc"],
    deps = [":fixtures"],
)

cc_test(
    name = "credentials_test",
    srcs = ["credentials_test.cc"],
    deps = [
        ":fixtures",
        "//tests/support:certificates",
    ],
)

cc_test(
    name = "admin_test",
    srcs = ["admin_test.cc"],
    data = ["testdata/format1.backup"],
    deps = [":fixtures"],
)

cc_test(
    name = "outage_test",
    srcs = ["outage_test.cc"],
    deps = [":fixtures"],
)

cc_test(
    name = "warming_test",
    srcs = ["warming_test.cc"],
    data = ["//examples:saxpy"],
    deps = [
        ":fixtures",
        "//client/fatbin:samples",
    ],
)
