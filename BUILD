load("//tools:tree.bzl", "install_tree")

# ROCm's BLAS on the test GPU. These are not beside its HIP, so only a setting brings them in.
BLAS_STAND_INS = {
    "lib/test-gpu/blas/" + name: "//tests/hipblas:" + name
    for name in [
        "libhipblas.so.2",
        "libhipblas.so.3",
        "libhipblaslt.so.0",
        "libhipblaslt.so.1",
    ]
} | {
    "lib/test-gpu/blas/%s/library/TensileLibrary_lazy_%s.dat" % (library, target): "//tests/hipblas:kernel_index"
    for library in [
        "hipblaslt",
        "rocblas",
    ]
    for target in [
        "gfx90a",
        "gfx942",
        "gfx1100",
        "gfx1201",
    ]
}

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
        "lib/shim/libcublas.so.12": "//client/cublas:libcublas.so.12",
        "lib/shim/libcublas.so.13": "//client/cublas:libcublas.so.13",
        "lib/shim/libcublasLt.so.12": "//client/cublaslt:libcublasLt.so.12",
        "lib/shim/libcublasLt.so.13": "//client/cublaslt:libcublasLt.so.13",
        "lib/shim/libcuda.so.1": "//client/shim:libcuda.so.1",
        "lib/shim/libcudart.so.12": "//client/cudart:libcudart.so.12",
        "lib/shim/libcudart.so.13": "//client/cudart:libcudart.so.13",
        "lib/shim/libnvidia-ml.so.1": "//client/nvml:libnvidia-ml.so.1",
        "lib/test-gpu/libamdhip64.so.6": "//tests/gpu:libamdhip64.so.6",
        "libexec/ptxd/libptxd-compilers.so": "//client/compilers:libptxd-compilers.so",
        # One for each value that glibc gives $PLATFORM on x86.
        "libexec/ptxd/loader/haswell.so": "//client/loader:audit.so",
        "libexec/ptxd/loader/i586.so": "//client/loader:idle.so",
        "libexec/ptxd/loader/i686.so": "//client/loader:idle.so",
        "libexec/ptxd/loader/x86_64.so": "//client/loader:audit.so",
        "libexec/ptxd/loader/xeon_phi.so": "//client/loader:audit.so",
        "libexec/ptxd/ptxd-compiler": "//client/compilers:ptxd-compiler",
        "libexec/ptxd/ptxd-gpus": "//client/nvml:ptxd-gpus",
        "libexec/ptxd/ptxd-transport": "//client/transport:ptxd-transport",
        "libexec/ptxd/ptxd-worker": "//translator/worker:ptxd-worker",
    } | BLAS_STAND_INS,
    # A copy would be a second driver in a process that opens both names.
    links = {
        "lib/shim/libcuda.so": "libcuda.so.1",
        "lib/shim/libnvidia-ml.so": "libnvidia-ml.so.1",
    },
    # No sanitizer covers these, and they are most of a build.
    unsanitized = [
        "lib/test-gpu/libamdhip64.so.6",
        "libexec/ptxd/ptxd-worker",
    ] + BLAS_STAND_INS.keys(),
    visibility = ["//visibility:public"],
)

exports_files(["docs/support.md"])
