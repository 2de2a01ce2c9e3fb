load("//tools:tree.bzl", "install_tree")

# The product as `./dev dist` ships it, less third-party libraries. Tests depend on :tree_files.
install_tree(
    name = "tree",
    files = {
        "LICENSE": "LICENSE",
    },
    visibility = ["//visibility:public"],
)
