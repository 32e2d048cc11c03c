import { MAX_REGISTERS, MIN_REGISTERS } from "../adreno/capabilities.ts";
import { CHIP_NAMES } from "../amd/isa/chip.ts";
import { MIN_SGPRS, MIN_VGPRS } from "../amd/options.ts";
import { MAX_COLOR_TARGETS } from "../job/engine.ts";
import { Field, UINT32_MAX } from "../job/field.ts";
import { readSpecialization, readThreadgroupMemory, readWorkgroupSize } from "../job/shader-fields.ts";
import { MAX_DESCRIPTOR_SETS } from "../machine/descriptor-layout.ts";
import type { MslOptions } from "../msl/options.ts";
import { DESCRIPTOR_TYPES, PRIMITIVES } from "../pipeline/state.ts";
import { checkAsOptions, checkEntry, flag } from "./arguments.ts";
import type { MachineOptions } from "./machines/machine.ts";
import { readWaveSize } from "./wave-size.ts";

export const TARGETS = [...CHIP_NAMES, "a740", "msl", "spirv"] as const;
export type Target = (typeof TARGETS)[number];

export interface CompileOptions<T extends Target = Target> extends MachineOptions {
  target: T;
  /** The entry point to compile; all by default. For a linked pipeline, it may name one for each stage. */
  entry?: string | string[];
  msl?: MslOptions;
  /** Threads per threadgroup for Metal kernels, which do not state it; 1 along each axis by default. */
  workgroupSize?: number[];
  /** The bytes of each `[[threadgroup(n)]]` argument of Metal kernels. */
  threadgroupMemory?: number[];
}

const MAX_VERTEX_BINDINGS = 32;
/** The most that any stage has, and the last register that one can be. The compiler checks for its own stage. */
const MAX_USER_SGPRS = 32;
const LAST_USER_SGPR = 39;
const MAX_LOCATION = 63;
const MAX_STRIDE = 2 ** 14 - 1;
const MAX_BYTES = 2 ** 24;
const ARGUMENT_KINDS = [
  "scratch",
  "vertexBuffers",
  "baseVertex",
  "drawIndex",
  "baseInstance",
  "viewIndex",
  "descriptorSet",
  "descriptorSetTable",
  "pushConstants",
  "pushConstantWord",
  "workgroupCount",
  "workgroupCountValues",
];

const CHECKS: Record<keyof CompileOptions, (field: Field, target: Target) => unknown> = {
  target: (field) => field.oneOf(TARGETS),
  entry: checkEntry,
  // Its members are checked by the target that reads them.
  msl: (field) => field.entries(),
  threadgroupMemory: readThreadgroupMemory,
  workgroupSize: readWorkgroupSize,
  descriptors: checkDescriptors,
  pushConstantBytes: (field) => field.integer(0, MAX_BYTES),
  vertexInput: checkVertexInput,
  colorFormats: (field) => field.items(MAX_COLOR_TARGETS).map((format) => format.value === null || format.format()),
  samples: (field) => field.oneOf([1, 2, 4, 8, 16]),
  primitives: (field) => field.oneOf(PRIMITIVES),
  multiview: flag,
  alphaToCoverage: flag,
  passPrimitiveId: flag,
  sourceMap: flag,
  specialization: readSpecialization,
  waveSize: readWaveSize,
  addressHigh: (field) => field.integer(0, UINT32_MAX),
  userSgprs: checkUserSgprs,
  maxVgprs: (field) => field.integer(MIN_VGPRS, 256),
  maxRegisters: (field) => field.integer(MIN_REGISTERS, MAX_REGISTERS),
  maxSgprs: (field) => field.integer(MIN_SGPRS, 112),
};
const KEYS = Object.keys(CHECKS) as (keyof CompileOptions)[];

/** Options may come from a JSON file, so their types are checked too. */
export function checkCompileOptions(options: CompileOptions): void {
  const isPlain = typeof options === "object" && TARGETS.includes(options?.target) && Object.keys(options).length === 1;
  if (isPlain) return;
  checkAsOptions(() => {
    const fields = new Field(options, "options").members(KEYS);
    for (const key of KEYS) if (fields[key].given || key === "target") CHECKS[key](fields[key], options.target);
  });
}

function checkUnique(seen: Set<number>, key: number, field: Field): void {
  if (seen.has(key)) throw field.error("duplicate", "repeats an earlier entry");
  seen.add(key);
}

function checkDescriptors(field: Field): void {
  const seen = new Set<number>();
  for (const item of field.items(1 << 16)) {
    const { set, binding, type, count } = item.members(["set", "binding", "type", "count"]);
    type.oneOf(DESCRIPTOR_TYPES);
    count.or(1).integer(0, MAX_BYTES);
    checkUnique(seen, set.integer(0, MAX_DESCRIPTOR_SETS - 1) * 2 ** 32 + binding.integer(0, UINT32_MAX), item);
  }
}

function checkVertexInput(field: Field): void {
  const { bindings, attributes } = field.members(["bindings", "attributes"]);
  const numbers = new Set<number>();
  const locations = new Set<number>();
  for (const list of [bindings, attributes]) if (!list.given) throw list.expected("an array");
  for (const item of bindings.items(MAX_VERTEX_BINDINGS)) {
    const { binding, stride, rate, divisor } = item.members(["binding", "stride", "rate", "divisor"]);
    checkUnique(numbers, binding.integer(0, MAX_VERTEX_BINDINGS - 1), item);
    stride.integer(0, MAX_STRIDE);
    rate.or("vertex").oneOf(["vertex", "instance"]);
    divisor.or(1).integer(0, UINT32_MAX);
  }
  for (const item of attributes.items(MAX_LOCATION + 1)) {
    const { location, binding, offset, format } = item.members(["location", "binding", "offset", "format"]);
    checkUnique(locations, location.integer(0, MAX_LOCATION), item);
    if (!numbers.has(binding.integer(0, MAX_VERTEX_BINDINGS - 1)))
      throw binding.error("unknown-name", "is not among the bindings");
    offset.integer(0, MAX_BYTES);
    format.format();
  }
}

function checkUserSgprs(field: Field): void {
  for (const stage of Object.values(field.members(["vertex", "fragment", "compute"]))) {
    for (const item of stage.items(MAX_USER_SGPRS)) {
      const { kind, sgpr, set, word } = item.members(["kind", "sgpr", "set", "word"]);
      const chosen = kind.oneOf(ARGUMENT_KINDS);
      if (sgpr.given) sgpr.integer(0, LAST_USER_SGPR);
      if (chosen === "descriptorSet") set.integer(0, MAX_DESCRIPTOR_SETS - 1);
      if (chosen === "pushConstantWord") word.integer(0, MAX_BYTES / 4);
    }
  }
}
