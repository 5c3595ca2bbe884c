"""A static library that defines no global names but the public ones."""

def _sealed_archive(ctx):
    toolchain = ctx.attr._toolchain[cc_common.CcToolchainInfo]
    archives = [
        library.pic_static_library or library.static_library
        for linker_input in ctx.attr.library[CcInfo].linking_context.linker_inputs.to_list()
        for library in linker_input.libraries
    ]
    ctx.actions.run_shell(
        command = """
            set -e
            object=$(mktemp -d)/strew.o
            {ld} -r --whole-archive "$@" -o "$object"
            {objcopy} --wildcard --keep-global-symbol='{public}' "$object"
            {ar} rcsD {out} "$object"
            rm -r "$(dirname "$object")"
        """.format(
            ld = toolchain.ld_executable,
            objcopy = toolchain.objcopy_executable,
            ar = toolchain.ar_executable,
            public = ctx.attr.public,
            out = ctx.outputs.out.path,
        ),
        arguments = [archive.path for archive in archives],
        inputs = archives,
        outputs = [ctx.outputs.out],
        tools = toolchain.all_files,
        mnemonic = "SealArchive",
        use_default_shell_env = True,
    )

sealed_archive = rule(
    doc = "Links `library` and its dependencies into one object, so that inner names can be local.",
    implementation = _sealed_archive,
    attrs = {
        "library": attr.label(providers = [CcInfo], mandatory = True),
        "out": attr.output(mandatory = True),
        "public": attr.string(doc = "A pattern for the names that stay global.", mandatory = True),
        "_toolchain": attr.label(default = "@bazel_tools//tools/cpp:current_cc_toolchain"),
    },
)
