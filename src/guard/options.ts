import { ShaderError, show } from "../base/errors.ts";
import { DESCRIPTOR_INTERFACE_VERSION } from "./descriptor/layout.ts";
import type { DescriptorOptions } from "./descriptor/options.ts";
import { DESCRIPTOR_LAYOUTS } from "./descriptor/options.ts";
import {
  type AddressProfile,
  GUARD_BUFFERS,
  GUARD_KINDS,
  type GuardBinding,
  type GuardBuffer,
  type GuardKind,
} from "./site-map.ts";

export const DEFAULT_LOOP_BUDGET = 65536;

export interface GuardOptions {
  /** By default, all. */
  kinds?: readonly GuardKind[];
  /** Guards only the functions that the entry points of this name, or of these names, reach. */
  entry?: string | readonly string[];
  /** Guards only these sites, by the ids that they have without this option. */
  sites?: readonly number[];
  /** The descriptor set of the guards' buffers. By default, the first that the module does not use. */
  set?: number;
  /** Other places for single buffers. */
  bindings?: Partial<Record<GuardBuffer, Partial<GuardBinding>>>;
  /** How many more loop iterations an invocation may run after its first fault. With `false`, no loop is cut. */
  loopBudget?: number | false;
  descriptors?: DescriptorOptions;
  /** By default, `bounds`. */
  profile?: AddressProfile;
  /** Ends an invocation at its first bad read through an address, where no other invocation can be waiting for it. */
  stop?: boolean;
  /** Records the guest pages that are written, in the fault buffer. */
  trackPages?: boolean;
  /** With `false`, the bounds profile needs no range index, and searches the table instead. */
  rangeIndex?: boolean;
  /** With `false`, every address takes the slow path. The results are the same, so it tests the fast paths. */
  probes?: boolean;
  /** Whether a fragment shader with no effect of its own gains early tests; true by default. */
  earlyTests?: boolean;
}

export function badOption(message: string): ShaderError {
  return new ShaderError({ code: "guard/option", message });
}

function checkWhole(name: string, value: unknown, least: number, most: number): void {
  if (
    value === undefined ||
    (typeof value === "number" && Number.isInteger(value) && value >= least && value <= most)
  ) {
    return;
  }
  throw badOption(`${name} must be a whole number from ${least} to ${most}, not ${show(value)}`);
}

function checkChoice(name: string, value: string, choices: readonly string[]): void {
  if (!choices.includes(value))
    throw badOption(`there is no ${name} ${show(value)}; choose from ${choices.join(", ")}`);
}

/** Refuses an unknown key, so that a misspelt one is never ignored. `noun` says what a key is. */
function checkKeys(name: string, noun: string, value: unknown, keys: readonly string[]): void {
  if (value === undefined) return;
  if (value === null || typeof value !== "object") throw badOption(`${name} must be an object`);
  for (const key of Object.keys(value)) checkChoice(noun, key, keys);
}

const OPTION_NAMES = Object.keys({
  kinds: 0,
  entry: 0,
  sites: 0,
  set: 0,
  bindings: 0,
  loopBudget: 0,
  descriptors: 0,
  profile: 0,
  stop: 0,
  trackPages: 0,
  rangeIndex: 0,
  probes: 0,
  earlyTests: 0,
} satisfies Record<keyof GuardOptions, 0>);

export function checkOptions(options: GuardOptions): void {
  checkKeys("options", "option", options, OPTION_NAMES);
  checkDescriptorOptions(options.descriptors);
  checkKeys("bindings", "guard buffer", options.bindings, GUARD_BUFFERS);
  for (const name of ["stop", "trackPages", "rangeIndex", "probes", "earlyTests"] as const) {
    if (typeof (options[name] ?? false) !== "boolean") throw badOption(`${name} must be true or false`);
  }
  for (const name of ["kinds", "sites"] as const) {
    if (options[name] !== undefined && !Array.isArray(options[name])) throw badOption(`${name} must be an array`);
  }
  for (const kind of options.kinds ?? []) checkChoice("kind of guard", kind, GUARD_KINDS);
  checkChoice("profile", options.profile ?? "bounds", ["bounds", "translate"]);
  checkWhole("the set", options.set, 0, 2 ** 32 - 1);
  if (options.loopBudget !== false) checkWhole("the loop budget", options.loopBudget, 0, 2 ** 31);
  for (const [name, place] of Object.entries(options.bindings ?? {})) {
    checkKeys(`bindings.${name}`, "field of a binding", place, ["set", "binding"]);
    checkWhole(`the set of ${name}`, place?.set, 0, 2 ** 32 - 1);
    checkWhole(`the binding of ${name}`, place?.binding, 0, 2 ** 32 - 1);
  }
}

function checkDescriptorOptions(options: DescriptorOptions = {}): void {
  checkKeys("descriptors", "descriptor option", options, ["layout", "version", "hash", "wanted"]);
  const { layout, version, hash, wanted = [] } = options;
  checkChoice("descriptor layout", layout ?? "per-binding", DESCRIPTOR_LAYOUTS);
  if (version !== undefined && version !== DESCRIPTOR_INTERFACE_VERSION) {
    throw badOption(
      `descriptor interface version ${show(version)} is unknown; the only one is ${DESCRIPTOR_INTERFACE_VERSION}`,
    );
  }
  if (hash !== undefined && (typeof hash !== "bigint" || BigInt.asUintN(64, hash) !== hash)) {
    throw badOption(`the shader hash must be an unsigned 64-bit bigint, not ${show(hash)}`);
  }
  if (!Array.isArray(wanted)) throw badOption("descriptors.wanted must be an array");
  for (const entry of wanted) {
    for (const key of ["set", "binding", "mask"]) checkWhole(`a wanted ${key}`, entry?.[key] ?? null, 0, 2 ** 32 - 1);
  }
}
