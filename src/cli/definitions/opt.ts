import { type Command, Option } from "commander";
import type { Pass } from "../../optimize/options.ts";
import { addBatchCommand, refuseFlags, repeated, wholeNumber } from "./common.ts";

/** spirv-opt's flags for single passes, and the passes of ours that do their work. */
const PASS_FLAGS: Record<string, readonly Pass[]> = {
  "inline-entry-points-exhaustive": ["inline"],
  "inline-entry-points-opaque": ["inline"],
  "scalar-replacement": ["scalar-replacement"],
  "convert-local-access-chains": ["ssa"],
  "eliminate-local-multi-store": ["ssa"],
  "eliminate-local-single-block": ["ssa"],
  "eliminate-local-single-store": ["ssa"],
  "private-to-local": ["ssa"],
  "ssa-rewrite": ["ssa"],
  ccp: ["fold"],
  "eliminate-insert-extract": ["fold"],
  "fold-spec-const-op-composite": ["fold"],
  "simplify-instructions": ["fold"],
  "eliminate-dead-inserts": ["fold", "dead-code"],
  "vector-dce": ["fold", "dead-code"],
  "eliminate-dead-branches": ["branches"],
  "cfg-cleanup": [],
  "flatten-decorations": [],
  "local-redundancy-elimination": ["numbering"],
  "redundancy-elimination": ["numbering", "memory"],
  "unify-const": ["numbering"],
  "copy-propagate-arrays": ["memory", "dead-code"],
  "loop-invariant-code-motion": ["hoist"],
  "loop-unroll": ["ssa", "fold", "unroll"],
  "if-conversion": ["if-conversion"],
  "merge-blocks": ["merge-blocks"],
  "merge-return": ["merge-returns"],
  "eliminate-dead-code-aggressive": ["dead-code"],
  "eliminate-dead-const": ["dead-code"],
  "eliminate-dead-functions": ["dead-code"],
  "eliminate-dead-variables": ["dead-code"],
  "eliminate-dead-members": ["dead-members"],
};

const UNSUPPORTED = `amd-ext-to-khr canonicalize-ids code-sink combine-access-chains convert-relaxed-to-half
  convert-to-sampled-image descriptor-array-scalar-replacement descriptor-composite-scalar-replacement
  descriptor-scalar-replacement eliminate-dead-input-components fix-func-call-param fix-storage-class
  graphics-robust-access legalize-multidim-array loop-fission loop-fusion loop-peeling loop-peeling-threshold
  loop-unroll-partial loop-unswitch modify-maximal-reconvergence print-all reduce-load-size
  relax-float-ops remove-duplicates remove-unused-interface-variables replace-desc-array-access-using-var-index
  replace-invalid-opcode resolve-binding-conflicts split-combined-image-sampler spread-volatile-semantics
  strength-reduction struct-packing switch-descriptorset time-report trim-capabilities upgrade-memory-model
  workaround-1209 wrap-opkill`;

const VALIDATOR_SWITCHES = `relax-block-layout uniform-buffer-standard-layout scalar-block-layout
  workgroup-scalar-block-layout skip-block-layout relax-logical-pointer relax-struct-store before-hlsl-legalization`;

export function defineOpt(program: Command): void {
  const command = addBatchCommand(program, {
    name: "opt",
    summary: "optimize SPIR-V; takes spirv-opt's flags",
    output: "the output file, or a folder for several",
    examples: ["blur.spv -o fast.spv", "-Os --strip-debug shaders/ -o shipped/"],
  })
    .option("-O, --speed", "optimize for speed; the default if no flag asks for a change")
    .option("--size", "optimize for size; also written -Os")
    .option("--legalize-hlsl", "make a front end's raw output legal, or refuse it")
    .option("--set-spec-const-default-value <pairs>", 'such as "0:16 1:true"', repeated)
    .option("--freeze-spec-const", "turn specialization constants into plain ones")
    .option("--strip-debug", "remove names, sources, lines and debug instructions")
    .option("--strip-nonsemantic", "remove non-semantic instructions and reflection decorations")
    .addOption(new Option("--strip-reflect").hideHelp().implies({ stripNonsemantic: true }))
    .option("--compact-ids", "number ids without gaps")
    .option("--preserve-bindings", "keep unused variables that have a binding")
    .option("--preserve-interface", "keep every variable that an entry point lists")
    .option("--preserve-spec-constants", "keep unused specialization constants")
    .option("--target-env <name>", "the rules that inputs must meet, such as vulkan1.3; by default SPIR-V's own")
    .option("--max-id-bound <count>", "the limit on the id bound of inputs", wholeNumber)
    .addOption(new Option("--scalar-replacement-limit <parts>").argParser(wholeNumber).hideHelp())
    .option("--skip-validation", "do not validate inputs")
    .option("--validate-after-all", "validate outputs too")
    .addHelpText("after", "\nspirv-opt's flags for single passes and for block layout are taken too.");
  for (const name of [...Object.keys(PASS_FLAGS), ...VALIDATOR_SWITCHES.split(/\s+/)]) {
    command.addOption(new Option(`--${name}`).hideHelp());
  }
  let passes: Pass[] | undefined;
  for (const [name, own] of Object.entries(PASS_FLAGS)) {
    command.on(`option:${name}`, () => {
      passes = [...(passes ?? []), ...own];
    });
  }
  refuseFlags(
    command,
    "spirv-opt",
    UNSUPPORTED.split(/\s+/).map((name) => `--${name}`),
  );
  // These spellings are outside the usual syntax of options.
  const parseOptions = command.parseOptions.bind(command);
  command.parseOptions = (args) => {
    const recipe = args.find((arg) => /^-O(?!s?$)/.test(arg))?.split("=")[0];
    if (recipe === "-Oconfig") command.error("error: spirv-opt's -Oconfig is not supported");
    if (recipe !== undefined) command.error(`error: unknown option '${recipe}'; the recipes are -O and -Os`);
    return parseOptions(args.flatMap(respell));
  };
  command.action(async (inputs, flags) =>
    (await import("../commands/opt.ts")).run(inputs, { ...flags, passes, inPlace: true }),
  );
}

function respell(arg: string): string[] {
  const [, limit] = /^--scalar-replacement=(.*)$/.exec(arg) ?? [];
  if (limit !== undefined) return ["--scalar-replacement", `--scalar-replacement-limit=${limit}`];
  return [arg === "-Os" ? "--size" : arg];
}
