package(
    default_visibility = ["//translator:users"],
    features = ["pch_std"],
)

cc_library(
    name = "module",
    hdrs = [
        "module.h",
        "type.h",
    ],
)

cc_library(
    name = "rows",
    textual_hdrs = glob(["table/*.inc"]),
)

cc_library(
    name = "table",
    hdrs = ["table.h"],
    deps = [":module"],
)

cc_library(
    name = "parse",
    hdrs = ["parse.h"],
    deps = [":module"],
)

cc_library(
    name = "manifest",
    hdrs = ["manifest.h"],
    deps = [
        ":module",
        "//proto:manifest_proto",
    ],
)
