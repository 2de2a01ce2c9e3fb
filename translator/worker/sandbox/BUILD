cc_library(
    name = "sandbox",
    srcs = [
        "files.cc",
        "files.h",
        "sandbox.cc",
        "system_calls.cc",
        "system_calls.h",
    ],
    hdrs = ["sandbox.h"],
    features = ["pch_std"],
    visibility = [
        "//server/testing:__pkg__",
        "//server/workers:__pkg__",
        "//translator/worker:__pkg__",
    ],
    deps = [
        "@conda//:absl",
        "@conda//:seccomp",
    ],
)

cc_test(
    name = "sandbox_test",
    srcs = ["sandbox_test.cc"],
    features = ["pch_grpc"],
    deps = [
        ":sandbox",
        "//server/testing:fixture",
        "//server/testing:old_kernel",
    ],
)
