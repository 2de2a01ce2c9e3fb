package(
    default_testonly = True,
    default_visibility = ["//tests:__subpackages__"],
    features = ["pch_std"],
)

cc_library(
    name = "harness",
    srcs = [
        "driver.cc",
        "harness.cc",
        "scalar.cc",
    ],
    hdrs = [
        "driver.h",
        "harness.h",
        "scalar.h",
    ],
    linkopts = ["-ldl"],
    deps = [
        "//proto:target",
        "//tests/support:daemon",
        "//tests/support:process",
        "//translator/ptx:module",
        "@conda//:gtest",
    ],
)
