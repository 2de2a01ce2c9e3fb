package(
    default_visibility = ["//translator:users"],
    features = ["pch_llvm"],
)

cc_library(
    name = "comgr",
    srcs = ["comgr.cc"],
    hdrs = ["comgr.h"],
    deps = [
        "@conda//:comgr",
        "@conda//:llvm",
    ],
)

genrule(
    name = "runtime_data",
    srcs = ["//translator/runtime:bitcode"],
    outs = ["runtime_data.S"],
    # The digest makes the file change with the data that it includes.
    cmd = """cat >$@ <<END
// $$(sha256sum <$<)
.section .rodata
.balign 16
.globl ptxd_runtime_begin, ptxd_runtime_end
ptxd_runtime_begin: .incbin "$<"
ptxd_runtime_end:
.section .note.GNU-stack,"",@progbits
END""",
)

cc_library(
    name = "runtime",
    srcs = [
        "runtime.cc",
        "runtime_data.S",
    ],
    hdrs = ["runtime.h"],
    additional_compiler_inputs = ["//translator/runtime:bitcode"],
    deps = [
        "//proto:target",
        "//translator/passes:markers",
        "@conda//:llvm",
    ],
)

cc_library(
    name = "mends",
    srcs = [
        "mends/ir.cc",
        "mends/ir.h",
        "mends/machine_code.cc",
        "mends/mends.cc",
    ],
    hdrs = [
        "mends/machine_code.h",
        "mends/mends.h",
    ],
    deps = [
        "//proto:target",
        "//translator/passes",
        "//translator/passes:assembly",
        "@conda//:llvm",
    ],
)

cc_library(
    name = "machine",
    srcs = ["machine.cc"],
    hdrs = ["machine.h"],
    deps = [
        ":mends",
        "//proto:target",
        "@conda//:llvm",
    ],
)

cc_library(
    name = "optimize",
    srcs = ["optimize.cc"],
    hdrs = ["optimize.h"],
    deps = [
        ":machine",
        "//proto:target",
        "@conda//:llvm",
    ],
)

cc_library(
    name = "pipeline",
    srcs = ["pipeline.cc"],
    hdrs = ["pipeline.h"],
    deps = [
        ":machine",
        ":optimize",
        ":runtime",
        "//proto:object_info",
        "//proto:target",
        "//translator/lower",
        "//translator/passes",
        "//translator/passes:markers",
        "//translator/ptx:module",
        "@conda//:llvm",
    ],
)

cc_library(
    name = "backend",
    srcs = [
        "backend.cc",
        "forms.cc",
        "forms.h",
    ],
    hdrs = ["backend.h"],
    deps = [
        ":comgr",
        ":machine",
        ":pipeline",
        "//proto:object_info",
        "//proto:target",
        "//translator/lower",
        "//translator/passes",
        "//translator/ptx:module",
        "@conda//:llvm",
    ],
)

cc_test(
    name = "backend_test",
    srcs = [
        "backend_test.cc",
        "mends/mends_test.cc",
    ],
    features = [
        "pch_std",
        "-pch_llvm",
    ],
    deps = [
        ":backend",
        "//proto:object_info",
        "//translator/ptx:parse",
        "@conda//:comgr",
        "@conda//:gtest_main",
    ],
)

cc_test(
    name = "machine_code_test",
    srcs = ["mends/machine_code_test.cc"],
    deps = [
        ":machine",
        ":mends",
        "@conda//:gtest_main",
        "@conda//:llvm",
    ],
)
