"""Builds CUDA C++ to PTX with Clang alone, and embeds it."""

load("@conda//:prefix.bzl", "PREFIX")

_FLAGS = [
    "-x cuda --cuda-device-only -nocudainc -nocudalib --cuda-gpu-arch=sm_80 --cuda-feature=+ptx70",
    "-std=c++20 -O2 -fno-strict-aliasing -fno-math-errno -Wall -Wextra -Werror",
    "-Wno-missing-field-initializers -Wno-unknown-cuda-version",
    # A call would make the kernel copy its parameters to local memory.
    "-mllvm -inline-threshold=100000",
    "-iquote . -include client/blas/kernels/prelude.h",
]

def cuda_fatbin(name, src, hdrs = []):
    """Makes `<name>.ptx`, and `<name>.pic.o`, which defines `const char ptxd_<name>_fatbin[]`.

    Args:
      name: the target.
      src: the kernels' source.
      hdrs: what it includes, beside the headers of client/blas.
    """
    native.genrule(
        name = name,
        srcs = [src, "//client/blas:fatbin.S", "//client/blas:kernel_headers"] + hdrs,
        outs = [name + ".ptx", name + ".pic.o"],
        cmd = """
            {clang} {flags} -S $(location {src}) -o $(location {name}.ptx) &&
            {clang} -c $(location //client/blas:fatbin.S) -DNAME=ptxd_{name}_fatbin \
                -DPTX='"$(location {name}.ptx)"' -o $(location {name}.pic.o)
        """.format(clang = PREFIX + "/bin/clang", flags = " ".join(_FLAGS), name = name, src = src),
    )
