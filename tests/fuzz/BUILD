package(
    default_testonly = True,
    features = ["pch_grpc"],
)

cc_library(
    name = "invariants",
    srcs = ["invariants.cc"],
    hdrs = ["invariants.h"],
    deps = [
        "//translator/ptx:manifest",
        "//translator/ptx:parse",
        "//translator/ptx:table",
        "//translator/ptx:text",
    ],
)

# Needs --config=fuzz.
cc_binary(
    name = "parse_fuzzer",
    srcs = ["parse_fuzzer.cc"],
    linkopts = ["-fsanitize=fuzzer"],
    tags = ["manual"],
    deps = [":invariants"],
)

cc_test(
    name = "mutation_test",
    size = "small",
    srcs = ["mutation_test.cc"],
    data = glob(["seeds/*"]),
    deps = [
        ":invariants",
        "//translator/ptx:parse",
        "@conda//:gtest_main",
    ],
)
