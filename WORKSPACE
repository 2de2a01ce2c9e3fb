workspace(name = "ptxd")

load("//tools:conda.bzl", "conda_repository")

# The compiler and every library, from the environment that ./dev installs.
conda_repository(name = "conda")

register_toolchains("//tools:toolchain")

# What the last ordinary build left, for sanitized builds to borrow from.
new_local_repository(
    name = "ordinary_tree",
    build_file_content = 'exports_files(glob(["lib*/**"]))',
    path = "bazel-bin/tree",
)

# Bazel's built-in WORKSPACE suffix would download these three. The build is offline.
[
    local_repository(
        name = name,
        path = "tools/bazel/" + name,
    )
    for name in [
        "bazel_skylib",
        "rules_cc",
        "rules_python",
    ]
]
