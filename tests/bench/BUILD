cc_binary(
    name = "parse",
    srcs = ["parse.cc"],
    features = ["pch_std"],
    deps = [
        "//translator/ptx:parse",
        "@conda//:openssl",
    ],
)

cc_binary(
    name = "wave_modes",
    srcs = ["wave_modes.cc"],
    features = ["pch_llvm"],
    deps = [
        "//proto:target",
        "//translator/backend:machine",
        "//translator/backend:pipeline",
        "//translator/lower",
        "//translator/passes",
        "//translator/ptx:parse",
        "@conda//:llvm",
    ],
)

cc_binary(
    name = "test_gpu",
    testonly = True,
    srcs = ["test_gpu.cc"],
    copts = ["-fwrapv"],
    features = ["pch_std"],
    deps = [
        "//tests/gpu/tests:client",
        "@conda//:gtest_main",
    ],
)

cc_binary(
    name = "local_hit",
    srcs = ["local_hit.cc"],
    data = [
        "//:tree_files",
        "//examples:vectors.ptx",
    ],
    features = ["pch_std"],
    linkopts = ["-Wl,-rpath,tree/lib"],
    deps = [
        "//client/sdk",
        "//tests/support:daemon",
        "@conda//:openssl",
    ],
)

cc_binary(
    name = "launch",
    testonly = True,
    srcs = [
        "launch.cc",
        "timing.h",
    ],
    data = ["//:tree_files"],
    features = ["pch_std"],
    linkopts = [
        "-ldl",
        "-static-libstdc++",
        "-Wl,-rpath,tree/lib/shim",
    ],
    deps = [
        "//client/shim",
        "//tests/shim:idle_hip",
        "//tests/support:daemon",
    ],
)

cc_binary(
    name = "cublas",
    testonly = True,
    srcs = [
        "cublas.cc",
        "timing.h",
    ],
    features = ["pch_std"],
    linkopts = ["-static-libstdc++"],
    deps = ["//tests/cublas:library"],
)

cc_binary(
    name = "scan",
    srcs = ["scan.cc"],
    linkopts = ["-static-libstdc++"],
    deps = ["//client/fatbin"],
)
