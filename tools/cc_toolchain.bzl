"""Clang and LLD from the conda environment, against its glibc 2.28 sysroot."""

load("@bazel_tools//tools/cpp:cc_toolchain_config_lib.bzl", "feature", "flag_group", "flag_set", "tool_path", "with_feature_set")
load("@conda//:prefix.bzl", "PREFIX")

# A precompiled header names its source in full, and the disk cache hands it to other checkouts.
_ROOT = "/proc/self/cwd"

_LANGUAGE = ["-std=c++20"]

# Without NDEBUG, Abseil's headers ask for symbols that its release library lacks.
_COMPILE = ["-O2", "-DNDEBUG", "-fPIC", "-ffp-contract=off", "-ffunction-sections", "-isystem", PREFIX + "/include"]

# Mangles templates as the GCC that built the libraries does.
_ABI = ["-fclang-abi-compat=17"]
_WARNINGS = ["-Wall", "-Wextra", "-Wno-missing-field-initializers", "-Werror"]
_LINK = ["--driver-mode=g++", "-fuse-ld=lld", "-L" + PREFIX + "/lib", "-Wl,--as-needed,--gc-sections", "-pthread"]
_LINK_ACTIONS = ["c++-link-executable", "c++-link-dynamic-library", "c++-link-nodeps-dynamic-library"]

# By the value of `--define sanitizer`. RocksDB has no type information for the vptr check.
_SANITIZE = {
    "address": ["-fsanitize=address,undefined", "-fno-sanitize=vptr", "-fno-sanitize-recover=all"],
    "thread": ["-fsanitize=thread"],
}

# Abseil, Protobuf and gRPC change their layouts when they see a sanitizer, and then no longer fit
# their prebuilt libraries. Their feature tests expand macros, so renaming the features blinds them.
# Hidden inline functions keep those libraries from calling our instrumented copies.
_BESIDE_PREBUILT = ["-Daddress_sanitizer=unseen", "-Dthread_sanitizer=unseen", "-fvisibility-inlines-hidden"]

def _sanitizer_flags(ctx):
    if "sanitizer" not in ctx.var:
        return []
    return _SANITIZE[ctx.var["sanitizer"]] + _BESIDE_PREBUILT + ["-O1", "-g1", "-fno-omit-frame-pointer"]

def _precompiled_header(ctx):
    output = ctx.actions.declare_file(ctx.var.get("sanitizer", ".") + "/" + ctx.label.name + ".pch")
    ctx.actions.run(
        executable = PREFIX + "/bin/clang",
        arguments = _LANGUAGE + _COMPILE + _ABI + _sanitizer_flags(ctx) + [
            "-iquote.",
            "-fpch-instantiate-templates",
            "-Xclang",
            "-fno-pch-timestamp",
            "-xc++-header",
            ctx.file.header.path,
            "-o",
            output.path,
        ],
        inputs = [ctx.file.header] + ctx.files.includes,
        outputs = [output],
        env = {"PWD": _ROOT},
        mnemonic = "PrecompileHeader",
    )
    return [DefaultInfo(files = depset([output]))]

precompiled_header = rule(
    implementation = _precompiled_header,
    attrs = {
        "header": attr.label(allow_single_file = True),
        "includes": attr.label_list(allow_files = True),
    },
)

def _flags(actions, flags, unless = []):
    return flag_set(
        actions = actions,
        flag_groups = [flag_group(flags = flags)],
        with_features = [with_feature_set(not_features = unless)],
    )

def _toolchain_config(ctx):
    features = [
        feature(name = "supports_pic", enabled = True),
        feature(name = "supports_start_end_lib", enabled = True),
        feature(name = "no_pch"),
        feature(name = "project_flags", enabled = True, flag_sets = [
            _flags(["c-compile", "c++-compile", "preprocess-assemble"], _COMPILE + _WARNINGS + _sanitizer_flags(ctx)),
            _flags(["c++-compile"], _LANGUAGE + _ABI),
            _flags(_LINK_ACTIONS, _LINK + _SANITIZE.get(ctx.var.get("sanitizer"), [])),
        ]),
    ]

    # A compile takes one precompiled header: the first in the list that its target asks for.
    earlier = ["no_pch"]
    for header in ctx.files.precompiled_headers:
        name = header.basename.removesuffix(".pch")
        flags = ["-include-pch", header.path, "-Xclang", "-fno-validate-pch"]
        features.append(feature(name = name, flag_sets = [_flags(["c++-compile"], flags, list(earlier))]))
        earlier.append(name)

    tools = {"ar": "llvm-ar", "cpp": "clang-cpp", "gcc": "clang", "ld": "ld.lld", "nm": "llvm-nm", "objdump": "llvm-objdump", "strip": "llvm-strip"}
    return cc_common.create_cc_toolchain_config_info(
        ctx = ctx,
        features = features,
        # Bazel ignores changes to headers under these, so none may hold the whole execution root.
        cxx_builtin_include_directories = [PREFIX, _ROOT + "/tools/pch"],
        toolchain_identifier = "conda-clang",
        target_system_name = "x86_64-conda-linux-gnu",
        target_cpu = "k8",
        target_libc = "glibc",
        compiler = "clang",
        tool_paths = [tool_path(name = name, path = PREFIX + "/bin/" + file) for name, file in tools.items()],
    )

toolchain_config = rule(
    implementation = _toolchain_config,
    attrs = {"precompiled_headers": attr.label_list(cfg = "exec")},
    provides = [CcToolchainConfigInfo],
)
