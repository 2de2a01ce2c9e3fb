load("//tools:fingerprint.bzl", "fingerprint")

package(
    default_visibility = ["//translator:users"],
    features = ["pch_grpc"],
)

TRANSLATOR = [
    "//proto:target",
    "//proto:worker_proto",
    "//translator/backend",
    "//translator/ptx:manifest",
    "//translator/ptx:parse",
]

# Everything that shapes the output. The pins cover LLVM, comgr and the device libraries.
fingerprint(
    name = "fingerprint",
    srcs = [
        "jobs.cc",
        "//tools:toolchain/build.txt",
    ],
    out = "fingerprint.cc",
    deps = TRANSLATOR,
)

cc_library(
    name = "jobs",
    srcs = [
        "fingerprint.cc",
        "jobs.cc",
    ],
    hdrs = ["jobs.h"],
    deps = TRANSLATOR,
)

cc_binary(
    name = "ptxd-worker",
    srcs = ["main.cc"],
    visibility = ["//:__pkg__"],
    deps = [
        ":jobs",
        "//translator/worker/sandbox",
        "@conda//:llvm",
    ],
)

# For work on the translator: compiles a file in one process, with no daemon.
cc_binary(
    name = "translate",
    srcs = ["translate_main.cc"],
    deps = [
        ":jobs",
        "//proto:target",
    ],
)
