"""Runs clang-tidy on each source file with the flags that it is compiled with: --config=tidy."""

# Shows each finding and its line of code, without the analyser's long trail of notes.
_COMMAND = """
if log=$(clang-tidy "${@:2}" 2>&1); then exec touch "$1"; fi
grep -A2 'error: ' <<<"${log//$PWD\\//}" || echo "$log"
exit 1
"""

def _flags(context, attributes):
    # Warnings are the compiler's job, and clang does not know all of gcc's.
    flags = [flag for flag in attributes.copts if not flag.startswith("-W")] + ["-w"]
    flags += ["-D" + name for name in context.defines.to_list() + attributes.local_defines]
    flags += ["-I" + path for path in context.includes.to_list()]
    flags += ["-iquote" + path for path in context.quote_includes.to_list()]
    for path in context.system_includes.to_list():
        flags.append(("-isystem" if "external/" in path else "-I") + path)
    return flags

def _clang_tidy(target, ctx):
    if CcInfo not in target or not ctx.rule.kind.startswith("cc_") or not hasattr(ctx.rule.attr, "copts"):
        return []
    owners = [target] + getattr(ctx.rule.attr, "implementation_deps", [])
    context = cc_common.merge_compilation_contexts(
        compilation_contexts = [owner[CcInfo].compilation_context for owner in owners],
    )
    stamps = []
    for source in ctx.rule.files.srcs:
        if not source.is_source or source.extension not in ["c", "cc"]:
            continue
        stamp = ctx.actions.declare_file("%s.tidy/%s" % (target.label.name, source.short_path))
        ctx.actions.run_shell(
            command = _COMMAND,
            arguments = [stamp.path, "--quiet", source.path, "--"] + _flags(context, ctx.rule.attr),
            inputs = depset(ctx.rule.files.srcs + [ctx.file._config], transitive = [context.headers]),
            outputs = [stamp],
            mnemonic = "ClangTidy",
            progress_message = "Running clang-tidy on " + source.short_path,
            use_default_shell_env = True,
        )
        stamps.append(stamp)
    return [OutputGroupInfo(tidy = stamps)]

clang_tidy = aspect(
    implementation = _clang_tidy,
    attrs = {"_config": attr.label(default = "//:.clang-tidy", allow_single_file = True)},
)
