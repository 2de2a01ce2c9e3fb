load("@conda//:prefix.bzl", "PREFIX")

package(default_visibility = ["//translator:users"])

SOURCES = glob(["*.c"])

cc_library(
    name = "image",
    hdrs = ["image.h"],
)

# For no particular GPU: a unit gives its target to the functions that it links.
[
    genrule(
        name = source.removesuffix(".c"),
        srcs = [
            source,
            "//proto:texture.h",
        ] + glob(["*.h"]),
        outs = [source + ".bc"],
        cmd = PREFIX + "/bin/clang --no-default-config --target=amdgcn-amd-amdhsa -nogpulib " +
              "-std=c2x -ffreestanding -fconvergent-functions -fvisibility=hidden -O2 " +
              "-ffp-contract=off -fno-unroll-loops -Xclang -mcode-object-version=none " +
              "-Wall -Wextra -Werror -iquote . -emit-llvm -c $(location %s) -o $@" % source,
    )
    for source in SOURCES
]

# Ours and ROCm's device libraries in one file, from which a unit takes what it calls.
genrule(
    name = "bitcode",
    srcs = [source + ".bc" for source in SOURCES],
    outs = ["runtime.bc"],
    cmd = "L={0}/lib/amdgcn/bitcode; {0}/bin/llvm-link $(SRCS) -o $@.ours && ".format(PREFIX) +
          "{0}/bin/llvm-link $@.ours --override $$L/ocml.bc --override $$L/ockl.bc -o $@".format(PREFIX),
)
