package(
    default_visibility = ["//translator:users"],
    features = ["pch_std"],
)

cc_library(
    name = "module",
    hdrs = [
        "effects.h",
        "module.h",
        "type.h",
    ],
)

cc_library(
    name = "rows",
    textual_hdrs = glob(["table/*.inc"]),
)

cc_library(
    name = "text",
    srcs = ["text.cc"],
    hdrs = [
        "limits.h",
        "text.h",
    ],
    deps = [":module"],
)

cc_library(
    name = "table",
    srcs = [
        "row.cc",
        "table.cc",
    ],
    hdrs = [
        "row.h",
        "table.h",
        "table_entries.h",
    ],
    deps = [
        ":module",
        ":rows",
        ":text",
    ],
)

cc_library(
    name = "match",
    srcs = ["match.cc"],
    hdrs = ["match.h"],
    deps = [
        ":module",
        ":table",
        ":text",
    ],
)

cc_library(
    name = "lexer",
    srcs = ["lexer.cc"],
    hdrs = ["lexer.h"],
    visibility = ["//visibility:private"],
    deps = [
        ":module",
        ":text",
    ],
)

cc_library(
    name = "parse",
    srcs = [
        "body.cc",
        "body.h",
        "checker.cc",
        "checker.h",
        "checker_call.cc",
        "checker_outer.cc",
        "checker_scalar.cc",
        "constant.cc",
        "constant.h",
        "context.h",
        "declaration.cc",
        "declaration.h",
        "define.cc",
        "define.h",
        "dialect.cc",
        "dialect.h",
        "digest.cc",
        "digest.h",
        "flat_map.h",
        "function_builder.cc",
        "function_builder.h",
        "initializer.cc",
        "initializer.h",
        "input_kind.cc",
        "input_kind.h",
        "link.cc",
        "link.h",
        "members.cc",
        "members.h",
        "opaque.cc",
        "opaque.h",
        "parse.cc",
        "scopes.cc",
        "scopes.h",
        "term.cc",
        "term.h",
        "units.cc",
        "units.h",
    ],
    hdrs = ["parse.h"],
    deps = [
        ":lexer",
        ":match",
        ":module",
        ":table",
        ":text",
        "//proto:texture",
        "@conda//:openssl",
    ],
)

cc_library(
    name = "manifest",
    srcs = ["manifest.cc"],
    hdrs = ["manifest.h"],
    features = [
        "-pch_std",
        "pch_grpc",
    ],
    deps = [
        ":lexer",
        ":module",
        ":text",
        "//proto:manifest_proto",
        "//proto:object_info",
    ],
)

cc_binary(
    name = "support_matrix",
    srcs = ["support_matrix.cc"],
    linkopts = ["-static-libstdc++"],
    deps = [
        ":table",
        ":text",
    ],
)

cc_test(
    name = "parse_test",
    srcs = [
        "diagnostics_test.cc",
        "parse_test.cc",
        "testing.cc",
        "testing.h",
        "units_test.cc",
    ],
    features = [
        "-pch_std",
        "pch_grpc",
    ],
    deps = [
        ":manifest",
        ":parse",
        ":table",
        ":text",
        "@conda//:gtest_main",
    ],
)

cc_test(
    name = "table_test",
    srcs = ["table_test.cc"],
    data = [
        ":support_matrix",
        "//:docs/support.md",
    ],
    deps = [
        ":match",
        ":parse",
        ":table",
        ":text",
        "//tests/support:process",
        "//translator/backend",
        "@conda//:gtest_main",
    ],
)
