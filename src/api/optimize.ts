import { type Diagnostic, ShaderError } from "../base/errors.ts";
import { readSpecialization } from "../job/shader-fields.ts";
import { usesUnknownExtension } from "../optimize/extensions.ts";
import { optimizeModule } from "../optimize/optimize.ts";
import { type OptimizeOptions, PASSES, type Pass } from "../optimize/options.ts";
import { withoutDecorationGroups } from "../optimize/program/groups.ts";
import { decodeModule, type Module } from "../spirv/module.ts";
import { readShader } from "../spirv/read.ts";
import { type Settings, settingsOf } from "../validate/options.ts";
import { validateModule } from "../validate/walk.ts";
import { checkedElsewhere, checkModule, checkOptions, flag, type OptionChecks } from "./arguments.ts";

export type { OptimizeOptions, Pass };

const CHECKS: OptionChecks<OptimizeOptions> = {
  goal: checkedElsewhere,
  passes: checkedElsewhere,
  scalarReplacementLimit: checkedElsewhere,
  specialization: readSpecialization,
  freezeSpecConstants: flag,
  stripDebug: flag,
  stripNonSemantic: flag,
  compactIds: flag,
  preserveBindings: flag,
  preserveInterface: flag,
  preserveSpecConstants: flag,
  validation: (field) => field.entries(),
  skipValidation: flag,
};

/** A smaller or faster module that does the same, as `spirv-opt -O` gives. It is little-endian. */
export function optimize(module: Uint8Array, options: OptimizeOptions = {}): Uint8Array {
  checkModule(module);
  checkGoalAndPasses(options);
  checkOptions(options, CHECKS);
  const rules = settingsOf({ ...options.validation, targetEnv: options.validation?.targetEnv ?? "spv1.6" });
  const decoded = decodeModule(readShader(module));
  const fault = options.skipValidation
    ? undefined
    : (validateModule(decoded, rules)[0] ?? faultInGroups(decoded, rules));
  // The validator cannot judge what a newer extension allows.
  if (fault !== undefined && !usesUnknownExtension(decoded)) throw new ShaderError(fault);
  return new Uint8Array(optimizeModule(decoded, options).buffer);
}

/** Like spirv-val, the validator lets a group give decorations that would be invalid once we write them on their targets. */
function faultInGroups(module: Module, rules: Settings): Diagnostic | undefined {
  const expanded = withoutDecorationGroups(module);
  const [fault] = expanded === module ? [] : validateModule(expanded, rules);
  return fault && { ...fault, message: `with its decoration groups applied, ${fault.message}`, at: undefined };
}

function checkGoalAndPasses(options: OptimizeOptions): void {
  if (typeof options !== "object" || options === null) {
    throw new ShaderError({ code: "options/optimize", message: "the options must be an object" });
  }
  const { goal = "speed", passes = [], scalarReplacementLimit: limit = 0 } = options;
  if (!Number.isInteger(limit) || limit < 0) {
    throw new ShaderError({ code: "options/optimize", message: "scalarReplacementLimit must be a whole number" });
  }
  if (goal !== "speed" && goal !== "size") {
    throw new ShaderError({ code: "options/goal", message: `the goal is speed or size, not ${JSON.stringify(goal)}` });
  }
  const unknown = Array.isArray(passes) ? passes.find((pass) => !PASSES.includes(pass)) : passes;
  if (unknown === undefined) return;
  const message = `passes must be a list from ${PASSES.join(", ")}, which ${JSON.stringify(unknown)} is not`;
  throw new ShaderError({ code: "options/passes", message });
}
