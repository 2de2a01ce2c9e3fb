exports_files([
    "ptxd.h",
    "ptxd.hpp",
    "ptxd.pc",
    "ptxdConfig.cmake",
])

# The declarations alone.
cc_library(
    name = "header",
    hdrs = [
        "ptxd.h",
        "ptxd.hpp",
    ],
    visibility = ["//visibility:public"],
)

cc_binary(
    name = "libptxd.so",
    srcs = [
        "boundary.cc",
        "boundary.h",
        "helper_transport.cc",
        "helper_transport.h",
        "module.cc",
        "module.h",
        "ptxd.cc",
        "views.cc",
        "views.h",
    ],
    additional_linker_inputs = ["exports.lds"],
    linkopts = [
        "-ldl",
        "-static-libstdc++",
        "-static-libgcc",
        "-Wl,--version-script=$(location exports.lds)",
        "-Wl,-soname,libptxd.so",
        # Its fork handlers and per-thread errors outlive a dlclose.
        "-Wl,-z,defs,-z,now,-z,nodelete",
    ],
    linkshared = True,
    visibility = ["//:__pkg__"],
    deps = [
        ":header",
        "//client/cache",
        "//client/common",
        "//proto:object_info",
        "//proto:target",
    ],
)

# Under the library's own name, Bazel would put this copy on the run path ahead of the tree's.
genrule(
    name = "interface",
    srcs = [":libptxd.so"],
    outs = ["libptxd.ifso"],
    cmd = "cp $< $@",
)

# Links libptxd.so. The library finds its helper from its own place, so the user gives a run path to
# the tree's copy: `$$ORIGIN/..` for lib/shim/, and `tree/lib` for a test.
cc_import(
    name = "sdk",
    interface_library = ":libptxd.ifso",
    system_provided = True,
    visibility = ["//visibility:public"],
    deps = [":header"],
)
