"""Lays built files out as they are installed."""

def install_tree(name, files, **attributes):
    """Copies each file to `<name>/<path>`.

    Programs find each other from their own real path, so links would not do.

    Args:
      name: the target, and the folder that the tree is in.
      files: installed path to label.
      **attributes: passed to the filegroup.
    """
    for path, label in files.items():
        native.genrule(
            name = "%s_%s" % (name, path),
            srcs = [label],
            outs = ["%s/%s" % (name, path)],
            cmd = "cp $< $@",
            tags = ["no-cache"],
        )
    native.filegroup(name = name + "_files", srcs = ["%s/%s" % (name, path) for path in files], **attributes)
