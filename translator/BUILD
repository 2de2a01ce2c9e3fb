package_group(
    name = "users",
    packages = [
        "//tests/...",
        "//translator/...",
    ],
)
