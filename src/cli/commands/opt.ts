import { type OptimizeOptions, optimize } from "../../api/optimize.ts";
import { validate } from "../../api/validate.ts";
import { ShaderError } from "../../base/errors.ts";
import { PASSES_FOR, type Pass } from "../../optimize/options.ts";
import { SWITCHES, type ValidateOptions, settingsOf as validatorSettingsOf } from "../../validate/options.ts";
import type { CommonOptions } from "../action.ts";
import { batchCommand } from "../batch-command.ts";
import { checkFlags } from "../flags.ts";
import { specializationOf } from "../specialization.ts";
import { checkBinaryOutput } from "../terminal.ts";

interface OptFlags extends CommonOptions, ValidateOptions {
  speed?: boolean;
  size?: boolean;
  legalizeHlsl?: boolean;
  passes?: Pass[];
  scalarReplacementLimit?: number;
  setSpecConstDefaultValue?: string[];
  freezeSpecConst?: boolean;
  stripDebug?: boolean;
  stripNonsemantic?: boolean;
  compactIds?: boolean;
  preserveBindings?: boolean;
  preserveInterface?: boolean;
  preserveSpecConstants?: boolean;
  skipValidation?: boolean;
  validateAfterAll?: boolean;
}

interface Settings {
  options: OptimizeOptions;
  /** The rules that outputs must meet, if they are checked. */
  after: ValidateOptions | undefined;
}

export const { run, work } = batchCommand<OptFlags, Settings>({
  settingsOf(flags, mode) {
    checkBinaryOutput("opt", mode);
    const rules = rulesOf(flags);
    const options: OptimizeOptions = {
      goal: flags.size ? "size" : "speed",
      passes: passesOf(flags),
      scalarReplacementLimit: flags.scalarReplacementLimit,
      specialization: specializationOf(
        flags.setSpecConstDefaultValue?.flatMap((list) => list.match(/\S+/g) ?? []) ?? [],
        "--set-spec-const-default-value takes ID:VALUE pairs",
      ),
      freezeSpecConstants: flags.freezeSpecConst,
      stripDebug: flags.stripDebug,
      stripNonSemantic: flags.stripNonsemantic,
      compactIds: flags.compactIds,
      preserveBindings: flags.preserveBindings,
      preserveInterface: flags.preserveInterface,
      preserveSpecConstants: flags.preserveSpecConstants,
      skipValidation: flags.skipValidation,
      validation: flags.legalizeHlsl ? { ...rules, beforeHlslLegalization: true } : rules,
    };
    if (!flags.legalizeHlsl) return { options, after: flags.validateAfterAll ? rules : undefined };
    // Only Vulkan's rules say that images may not be kept in variables.
    const vulkan = flags.targetEnv === undefined ? ({ targetEnv: "vulkan1.4", skipBlockLayout: true } as const) : {};
    return { options, after: { ...rules, ...vulkan, beforeHlslLegalization: false } };
  },
  perform(bytes, { options, after }, { stem }) {
    const data = optimize(bytes, options);
    const [fault] = after === undefined ? [] : validate(data, after);
    if (fault !== undefined)
      throw new ShaderError({ ...fault, message: `the output would be invalid: ${fault.message}` });
    return { outputs: [{ stem, files: [{ extension: ".spv", data }] }], printed: data, fields: { bytes: data.length } };
  },
});

function rulesOf(flags: OptFlags): ValidateOptions {
  const rules: ValidateOptions = { targetEnv: flags.targetEnv ?? "spv1.6", maxIdBound: flags.maxIdBound };
  for (const name of SWITCHES) rules[name] = flags[name];
  checkFlags(() => validatorSettingsOf(rules));
  return rules;
}

function passesOf(flags: OptFlags): Pass[] {
  const { size, passes, setSpecConstDefaultValue, freezeSpecConst, stripDebug, stripNonsemantic, compactIds } = flags;
  const asksForChange =
    size || passes || setSpecConstDefaultValue || freezeSpecConst || stripDebug || stripNonsemantic || compactIds;
  const speed = flags.speed || flags.legalizeHlsl || !asksForChange;
  return [...(speed ? PASSES_FOR.speed : []), ...(size ? PASSES_FOR.size : []), ...(passes ?? [])];
}
