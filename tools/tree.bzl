"""Lays built files out as they are installed."""

def install_tree(name, files, links = {}, unsanitized = [], **attributes):
    """Copies each file to `<name>/<path>`.

    Programs find each other from their own real path, so links would not do.

    Args:
      name: the target, and the folder that the tree is in.
      files: installed path to label.
      links: installed path to the name of one of those files in the same folder.
      unsanitized: installed paths that a sanitized tree takes from the ordinary one.
      **attributes: passed to the filegroup.
    """
    for path, label in files.items():
        native.genrule(
            name = "%s_%s" % (name, path),
            srcs = select({
                "//tools/sanitizers:on": ["@ordinary_tree//:" + path if path in unsanitized else label],
                "//conditions:default": [label],
            }),
            outs = ["%s/%s" % (name, path)],
            cmd = "cp $< $@",
            tags = ["no-cache"],
        )
    for path, sibling in links.items():
        native.genrule(
            name = "%s_%s" % (name, path),
            srcs = ["%s/%s/%s" % (name, path.rpartition("/")[0], sibling)],
            outs = ["%s/%s" % (name, path)],
            cmd = "ln -s %s $@" % sibling,
            tags = ["no-cache"],
        )
    native.filegroup(name = name + "_files", srcs = ["%s/%s" % (name, path) for path in files | links], **attributes)
