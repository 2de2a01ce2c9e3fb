load("//tools:tree.bzl", "install_tree")
load("//tools:tree/blas.bzl", "BLAS_FILES")
load("//tools:tree/cublas.bzl", "CUBLAS_FILES")
load("//tools:tree/loader.bzl", "LOADER_FILES")

# The product as `./dev dist` ships it, less third-party libraries. Tests depend on :tree_files.
install_tree(
    name = "tree",
    files = {
        "LICENSE": "LICENSE",
        "bin/ptxctl": "//client/cli:ptxctl",
        "bin/ptxd": "//server:ptxd",
        "include/ptxd.h": "//client/sdk:ptxd.h",
        "include/ptxd.hpp": "//client/sdk:ptxd.hpp",
        "lib/cmake/ptxd/ptxdConfig.cmake": "//client/sdk:ptxdConfig.cmake",
        "lib/libptxd.so": "//client/sdk:libptxd.so",
        "lib/pkgconfig/ptxd.pc": "//client/sdk:ptxd.pc",
        "lib/shim/libcuda.so.1": "//client/shim:libcuda.so.1",
        "lib/test-gpu/libamdhip64.so.6": "//tests/gpu:libamdhip64.so.6",
        "lib/shim/libcudart.so.12": "//client/cudart:libcudart.so.12",
        "lib/shim/libcudart.so.13": "//client/cudart:libcudart.so.13",
        "libexec/ptxd/ptxd-transport": "//client/transport:ptxd-transport",
        "libexec/ptxd/ptxd-worker": "//translator/worker:ptxd-worker",
    } | BLAS_FILES | CUBLAS_FILES | LOADER_FILES,
    # A copy would be a second driver in a process that opens both names.
    links = {"lib/shim/libcuda.so": "libcuda.so.1"},
    # No sanitizer covers these, and they are most of a build.
    unsanitized = [
        "lib/test-gpu/libamdhip64.so.6",
        "libexec/ptxd/ptxd-worker",
    ],
    visibility = ["//visibility:public"],
)

exports_files(["docs/support.md"])
