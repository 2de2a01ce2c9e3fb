package(features = ["pch_grpc"])

cc_library(
    name = "engine",
    srcs = [
        "builder.cc",
        "engine.cc",
        "executor.cc",
        "explain.cc",
        "frames.cc",
        "keys.cc",
        "lookahead.cc",
        "plan.cc",
        "sources.cc",
        "usage.cc",
        "warm.cc",
        "worker.cc",
        "worker_pool.cc",
        "worker_process.cc",
    ],
    hdrs = [
        "builder.h",
        "engine.h",
        "executor.h",
        "explain.h",
        "frames.h",
        "keep.h",
        "keys.h",
        "lookahead.h",
        "plan.h",
        "sources.h",
        "usage.h",
        "warm.h",
        "worker.h",
        "worker_pool.h",
        "worker_process.h",
    ],
    visibility = ["//tests/bench/hit:__pkg__"],
    deps = [
        "//cache:store",
        "//proto:ptxd_proto",
        "//proto:target",
        "//proto:wire",
        "//proto:worker_proto",
        "@conda//:absl",
        "@conda//:zstd",
    ],
)

cc_binary(
    name = "ptxd",
    srcs = [
        "address.cc",
        "address.h",
        "calls.cc",
        "calls.h",
        "main.cc",
        "options.cc",
        "options.h",
        "scratch.cc",
        "scratch.h",
        "service.cc",
        "service.h",
    ],
    visibility = [
        "//:__pkg__",
        "//server/testing:__pkg__",
        "//tests:__subpackages__",
    ],
    deps = [
        ":engine",
        "//cache:rocks_store",
        "//proto:health_proto",
        "//proto:ptxd_grpc",
        "//proto:target",
        "@conda//:grpc_reflection",
    ],
)

cc_test(
    name = "server_test",
    srcs = glob(["*_test.cc"]),
    deps = [
        "//cache:rocks_store",
        "//server/testing:fixture",
    ],
)
