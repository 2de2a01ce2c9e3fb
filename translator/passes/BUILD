package(
    default_visibility = ["//translator:users"],
    features = ["pch_llvm"],
)

cc_library(
    name = "assembly",
    srcs = ["assembly.cc"],
    hdrs = ["assembly.h"],
    deps = ["@conda//:llvm"],
)

cc_library(
    name = "markers",
    srcs = ["markers.cc"],
    hdrs = ["markers.h"],
    deps = ["@conda//:llvm"],
)

cc_library(
    name = "passes",
    srcs = glob(
        ["*.cc"],
        exclude = [
            "*_test.cc",
            "assembly.cc",
            "markers.cc",
        ],
    ),
    hdrs = glob(
        ["*.h"],
        exclude = [
            "assembly.h",
            "markers.h",
        ],
    ),
    deps = [
        ":assembly",
        ":markers",
        "//proto:object_info",
        "//proto:target",
        "@conda//:llvm",
    ],
)

cc_test(
    name = "passes_test",
    srcs = glob(["*_test.cc"]),
    deps = [
        ":markers",
        ":passes",
        "//proto:target",
        "//translator/backend:machine",
        "@conda//:gtest_main",
        "@conda//:llvm",
    ],
)
