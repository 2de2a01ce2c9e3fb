"""Exposes the conda environment named by $PTXD_ENV as the repository @conda."""

# Target name to pkg-config modules.
_PKG_CONFIG = {
    "absl": [
        "absl_cleanup",
        "absl_crc32c",
        "absl_flat_hash_map",
        "absl_flat_hash_set",
        "absl_log",
        "absl_log_initialize",
        "absl_statusor",
        "absl_str_format",
        "absl_strings",
        "absl_synchronization",
        "absl_time",
    ],
    "grpc": ["grpc++", "protobuf"],
    "protobuf": ["protobuf"],
}

# Target name to linker arguments, for libraries without a usable pkg-config file.
_LIBRARIES = {
    "aws": ["-laws-cpp-sdk-s3", "-laws-cpp-sdk-core", "-laws-crt-cpp"],
    "comgr": ["-lamd_comgr"],
    "curl": ["-lcurl"],
    "grpc_reflection": ["-Wl,--push-state,--no-as-needed,-lgrpc++_reflection,--pop-state"],
    "gtest": ["-lgmock", "-lgtest"],
    "gtest_main": ["-lgtest_main", "-lgmock", "-lgtest"],
    "microhttpd": ["-lmicrohttpd"],
    "openssl": ["-lcrypto"],
    "prometheus": ["-lprometheus-cpp-core"],
    "rocksdb": ["-lrocksdb"],
    "seccomp": ["-lseccomp"],
    "zstd": ["-lzstd"],
}

_LLVM_COMPONENTS = ["amdgpuasmparser", "amdgpucodegen", "linker", "object", "passes"]

# Keeps the rooms apart: only the worker links LLVM, and only the cache RocksDB and the S3 SDK.
_USERS = {
    "aws": ["cache", "tests"],
    "comgr": ["tests", "translator"],
    "llvm": ["tests", "translator"],
    "rocksdb": ["cache", "tests"],
}

def _conda_repository(ctx):
    prefix = ctx.getenv("PTXD_ENV")
    if not prefix:
        fail("Run Bazel as `./dev bazel ...`, which installs the toolchain.")
    libraries = dict(_LIBRARIES)
    for name, modules in _PKG_CONFIG.items():
        result = ctx.execute(
            [prefix + "/bin/pkg-config", "--libs-only-l"] + modules,
            environment = {"PKG_CONFIG_PATH": prefix + "/lib/pkgconfig"},
        )
        if result.return_code:
            fail(result.stderr)
        libraries[name] = [word for word in result.stdout.strip().split(" ") if word]

    # Static and hidden, because comgr loads another LLVM. The dynamic loader would merge the two
    # libraries' unique symbols, whatever their versions.
    result = ctx.execute([prefix + "/bin/llvm-config", "--link-static", "--libnames"] + _LLVM_COMPONENTS)
    if result.return_code:
        fail(result.stderr)
    archives = result.stdout.strip().split(" ")
    libraries["llvm"] = ["-l:" + name for name in archives] + ["-Wl,--exclude-libs=" + ":".join(archives), "-ldl", "-lz", "-lzstd"]

    lines = []
    for name, linkopts in libraries.items():
        linkopts = linkopts + ["-Wl,-rpath," + prefix + "/lib"]
        visibility = ["@//%s:__subpackages__" % room for room in _USERS.get(name, [""])]
        lines.append("cc_library(name = %r, linkopts = %r, visibility = %r)" % (name, linkopts, visibility))
    ctx.file("BUILD", "\n".join(lines))
    ctx.file("prefix.bzl", "PREFIX = %r\n" % prefix)

conda_repository = repository_rule(implementation = _conda_repository)
