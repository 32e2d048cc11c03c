import { ShaderError, show } from "../base/errors.ts";
import { MAX_ID_BOUND } from "../base/limits.ts";

/** Each is the spirv-val flag of the same name. */
export const SWITCHES = [
  "relaxStructStore",
  "relaxLogicalPointer",
  "relaxBlockLayout",
  "uniformBufferStandardLayout",
  "scalarBlockLayout",
  "workgroupScalarBlockLayout",
  "skipBlockLayout",
  "allowLocalSizeId",
  "allowOffsetTextureOperand",
  "allowVulkan32BitBitwise",
  "beforeHlslLegalization",
] as const;

/** SPIR-V's universal limits. */
export const DEFAULT_LIMITS = {
  maxStructMembers: 16383,
  maxStructDepth: 255,
  maxLocalVariables: 524287,
  maxGlobalVariables: 65535,
  maxSwitchBranches: 16383,
  maxFunctionArgs: 255,
  maxControlFlowNestingDepth: 1023,
  maxAccessChainIndexes: 255,
  maxIdBound: MAX_ID_BOUND,
};

/** Vulkan's minor version (-1 for plain SPIR-V), and the latest minor version of SPIR-V that the environment takes. */
const ENVIRONMENTS = {
  "vulkan1.0": [0, 0],
  "vulkan1.1": [1, 3],
  "vulkan1.1spv1.4": [1, 4],
  "vulkan1.2": [2, 5],
  "vulkan1.3": [3, 6],
  "vulkan1.4": [4, 6],
  "spv1.0": [-1, 0],
  "spv1.1": [-1, 1],
  "spv1.2": [-1, 2],
  "spv1.3": [-1, 3],
  "spv1.4": [-1, 4],
  "spv1.5": [-1, 5],
  "spv1.6": [-1, 6],
} as const;

export type TargetEnv = keyof typeof ENVIRONMENTS;
type Switches = Record<(typeof SWITCHES)[number], boolean>;
type Limits = typeof DEFAULT_LIMITS;

export interface ValidateOptions extends Partial<Switches>, Partial<Limits> {
  /** `vulkan1.3` by default. */
  targetEnv?: TargetEnv;
}

export interface Settings extends Switches, Limits {
  targetEnv: TargetEnv;
  /** Vulkan's minor version, or -1 where only SPIR-V's own rules hold. */
  vulkanMinor: number;
  latestMinor: number;
}

function badOption(message: string): ShaderError {
  return new ShaderError({ code: "options/validate", message });
}

function checkOption(name: string, value: unknown): void {
  if (name === "targetEnv") {
    if (typeof value === "string" && Object.hasOwn(ENVIRONMENTS, value)) return;
    const known = Object.keys(ENVIRONMENTS).join(", ");
    throw badOption(`the target environment ${show(value)} is not supported; choose one of ${known}`);
  }
  if (Object.hasOwn(DEFAULT_LIMITS, name)) {
    if (!Number.isInteger(value) || (value as number) < 0) throw badOption(`${name} must be a whole number`);
  } else if (!(SWITCHES as readonly string[]).includes(name)) throw badOption(`validate has no option "${name}"`);
  else if (typeof value !== "boolean") throw badOption(`${name} must be true or false`);
}

let defaults: Settings | undefined;

export function settingsOf(options: ValidateOptions): Settings {
  if (typeof options !== "object" || options === null) throw badOption("the options must be an object");
  defaults ??= Object.fromEntries([
    ...Object.entries({ targetEnv: "vulkan1.3", vulkanMinor: 3, latestMinor: 6, ...DEFAULT_LIMITS }),
    ...SWITCHES.map((name) => [name, false]),
  ]) as Settings;
  const settings = { ...defaults };
  for (const name in options) {
    const value = options[name as keyof ValidateOptions];
    if (value === undefined) continue;
    checkOption(name, value);
    (settings as Record<string, unknown>)[name] = value;
  }
  [settings.vulkanMinor, settings.latestMinor] = ENVIRONMENTS[settings.targetEnv];
  settings.relaxBlockLayout ||= settings.vulkanMinor >= 1;
  settings.allowLocalSizeId ||= settings.vulkanMinor >= 3 || settings.vulkanMinor < 0;
  settings.relaxLogicalPointer ||= settings.beforeHlslLegalization;
  return settings;
}
