load("@conda//:prefix.bzl", "PREFIX")

package(
    default_testonly = True,
    features = ["pch_std"],
)

cc_test(
    name = "shim_test",
    srcs = glob(["*_test.cc"]) + [
        "fixture.cc",
        "fixture.h",
        "graph_fixture.cc",
        "graph_fixture.h",
    ],
    data = [
        "textures.cu",
        "//:tree_files",
        "//examples:cuda_sources",
        "//examples:saxpy",
        "//examples:vectors.ptx",
    ],
    linkopts = [
        "-ldl",
        "-Wl,--enable-new-dtags,-rpath,tree/lib/shim",
    ],
    local_defines = ["PTXD_ENV='\"%s\"'" % PREFIX],
    deps = [
        ":idle_hip",
        "//client/cudart:types",
        "//client/fatbin:samples",
        "//client/nvml:types",
        "//client/shim",
        "//client/shim:entry_points",
        "//client/shim:visible_devices",
        "//tests/support:daemon",
        "//tests/support:process",
        "@conda//:gtest",
    ],
)

cc_library(
    name = "idle_hip",
    hdrs = ["idle_hip.h"],
    data = [":libidle_hip.so"],
    visibility = ["//tests:__subpackages__"],
)

# A look-up in it goes on to the libraries that it needs.
cc_binary(
    name = "libidle_hip.so",
    srcs = ["idle_hip.cc"],
    additional_linker_inputs = ["//:tree_files"],
    linkopts = [
        "-L$(BINDIR)/tree/lib/test-gpu",
        "-Wl,--no-as-needed,-l:libamdhip64.so.6,--as-needed,-rpath,tree/lib/test-gpu",
    ],
    linkshared = True,
)
