workspace(name = "ptxd")

load("//tools:conda.bzl", "conda_repository")

# The compiler and every library, from the environment that ./dev installs.
conda_repository(name = "conda")

register_toolchains("//tools:toolchain")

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
