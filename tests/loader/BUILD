load("@conda//:prefix.bzl", "PREFIX")

cc_test(
    name = "loader_test",
    srcs = glob(["*_test.cc"]) + [
        "fixture.cc",
        "fixture.h",
    ],
    data = ["//:tree_files"],
    env = {"CLANG": PREFIX + "/bin/clang"},
    features = ["pch_std"],
    deps = [
        "//tests/support:daemon",
        "//tests/support:process",
        "@conda//:gtest_main",
    ],
)
