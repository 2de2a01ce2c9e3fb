package(
    default_visibility = ["//translator:users"],
    features = ["pch_llvm"],
)

cc_library(
    name = "overflow",
    srcs = ["overflow.cc"],
    hdrs = ["overflow.h"],
    deps = [
        "//proto:object_info",
        "@conda//:llvm",
    ],
)
