"""Derives a digest of all the source that a set of libraries is built from."""

_SourcesInfo = provider("Source files of a target and its dependencies.", fields = ["files"])

def _sources(_target, ctx):
    own = []
    for attribute in ["srcs", "hdrs", "textual_hdrs"]:
        own += getattr(ctx.rule.files, attribute, [])
    below = [dep[_SourcesInfo].files for dep in getattr(ctx.rule.attr, "deps", [])]
    return [_SourcesInfo(files = depset(own, transitive = below))]

_sources_aspect = aspect(implementation = _sources, attr_aspects = ["deps"])

def _fingerprint(ctx):
    files = depset(ctx.files.srcs, transitive = [dep[_SourcesInfo].files for dep in ctx.attr.deps])
    ctx.actions.run_shell(
        inputs = files,
        outputs = [ctx.outputs.out],
        arguments = [ctx.outputs.out.path, ctx.actions.args().add_all(files)],
        command = """out=$1; shift
digest=$(sha256sum "$@" | cut -c1-64 | LC_ALL=C sort | sha256sum | cut -c1-32)
echo "namespace ptxd::worker { const char* Fingerprint() { return \\"$digest\\"; } }" >"$out"
""",
        use_default_shell_env = True,
    )

fingerprint = rule(
    implementation = _fingerprint,
    attrs = {
        "deps": attr.label_list(aspects = [_sources_aspect]),
        "out": attr.output(),
        "srcs": attr.label_list(allow_files = True),
    },
)
