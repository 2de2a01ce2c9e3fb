# No sanitizer's runtime is there when the dynamic loader calls a module.
BARE_COMPILE = [
    "-fno-builtin",
    "-fno-sanitize=all",
    "-fno-stack-protector",
]

BARE_LINK = [
    "-fno-sanitize=all",
    "-nostdlib",
    "-Wno-unused-command-line-argument",
    "-Wl,--strip-debug,-z,defs,-z,now",
]

# What ptxctl and the driver shim know of the module's work.
FACTS = [
    "layout.h",
    "library_name.h",
    "runtime_symbols.h",
    "unreplaced.h",
]

cc_library(
    name = "facts",
    hdrs = FACTS,
    visibility = [
        "//client:__subpackages__",
        "//tests:__subpackages__",
    ],
    deps = ["//client/fatbin:elf_view"],
)

cc_binary(
    name = "audit.so",
    srcs = glob(
        [
            "*.cc",
            "*.h",
        ],
        exclude = FACTS,
    ),
    copts = BARE_COMPILE + [
        "-fno-exceptions",
        "-fvisibility=hidden",
    ],
    linkopts = BARE_LINK,
    linkshared = True,
    visibility = ["//:__pkg__"],
    deps = [
        ":facts",
        "//client/compilers:hooks",
    ],
)

cc_binary(
    name = "idle.so",
    srcs = ["idle.c"],
    copts = BARE_COMPILE + ["-m32"],
    linkopts = BARE_LINK + ["-m32"],
    linkshared = True,
    visibility = ["//:__pkg__"],
)
