"""Compiles shaders with shaderwright, in a persistent worker."""

_EXTENSIONS = {
    "a740": [".bin", ".asm", ".ir3.json", ".interface.json"],
    "msl": [".metal", ".json"],
    "spirv": [".spv"],
}
_AMD_EXTENSIONS = [".bin", ".s", ".json"]

def _compile_shaders(ctx):
    outputs = []
    for shader in ctx.files.srcs:
        stem = shader.short_path.removeprefix(ctx.label.package + "/").removesuffix("." + shader.extension)
        extensions = _EXTENSIONS.get(ctx.attr.target, _AMD_EXTENSIONS)
        files = [ctx.actions.declare_file("%s/%s%s" % (ctx.label.name, stem, extension)) for extension in extensions]
        args = ctx.actions.args().add("compile").add("--target", ctx.attr.target).add_all(ctx.attr.flags)
        args.add("-o", files[0]).add("--").add(shader)

        # Bazel sends a worker what is in this file, and passes the file itself when it runs the command once.
        args.set_param_file_format("multiline").use_param_file("--flagfile=%s", use_always = True)
        ctx.actions.run(
            executable = ctx.executable._shaderwright,
            arguments = [args],
            inputs = [shader],
            outputs = files,
            mnemonic = "Shaderwright",
            use_default_shell_env = True,
            execution_requirements = {"supports-workers": "1", "requires-worker-protocol": "json"},
        )
        outputs += files
    return [DefaultInfo(files = depset(outputs))]

compile_shaders = rule(
    implementation = _compile_shaders,
    doc = "Compiles each module, which has one entry point, into the folder that is named after the rule.",
    attrs = {
        "srcs": attr.label_list(allow_files = True, mandatory = True),
        "target": attr.string(mandatory = True),
        "flags": attr.string_list(),
        "_shaderwright": attr.label(default = "//:shaderwright", executable = True, cfg = "exec"),
    },
)

def _shaderwright_tool(ctx):
    launcher = ctx.actions.declare_file(ctx.label.name)
    main = [file for file in ctx.files.package if file.basename == "main.cjs"][0]
    script = '#!/bin/sh\nexec node "$0.runfiles/%s/%s" "$@"\n' % (ctx.workspace_name, main.short_path)
    ctx.actions.write(launcher, script, is_executable = True)
    return [DefaultInfo(executable = launcher, runfiles = ctx.runfiles(ctx.files.package))]

shaderwright_tool = rule(
    implementation = _shaderwright_tool,
    doc = "The command, from the files of the package's dist/cli. They are inputs, so an upgrade rebuilds the shaders.",
    executable = True,
    attrs = {"package": attr.label_list(allow_files = True, mandatory = True)},
)
