package(
    default_visibility = ["//translator:users"],
    features = ["pch_llvm"],
)

cc_library(
    name = "lower",
    srcs = glob(
        ["**/*.cc"],
        exclude = ["**/*_test.cc"],
    ),
    hdrs = glob(["**/*.h"]),
    deps = [
        "//proto:object_info",
        "//proto:target",
        "//proto:texture",
        "//translator/passes:assembly",
        "//translator/passes:markers",
        "//translator/ptx:module",
        "//translator/ptx:rows",
        "//translator/ptx:table",
        "//translator/runtime:image",
        "@conda//:llvm",
    ],
)
