import type { Specialization } from "../pipeline/state.ts";
import { type Field, UINT32_MAX } from "./field.ts";

/** Metal's own limits for a threadgroup. */
const MAX_THREADS = 1024;

const MAX_THREADGROUP_ARGUMENTS = 31;

const MAX_THREADGROUP_BYTES = 65536;

export function readWorkgroupSize(field: Field): number[] {
  const sizes = field.items(3).map((item) => item.integer(1, MAX_THREADS));
  if (sizes.reduce((product, size) => product * size, 1) > MAX_THREADS)
    throw field.error("too-large", `makes more than ${MAX_THREADS} threads in a threadgroup`);
  return sizes;
}

export function readThreadgroupMemory(field: Field): number[] {
  return field.items(MAX_THREADGROUP_ARGUMENTS).map((item) => item.integer(0, MAX_THREADGROUP_BYTES));
}

export function readSpecialization(field: Field): Specialization {
  const values: Specialization = {};
  for (const [id, member] of field.entries()) {
    if (!/^(0|[1-9]\d*)$/.test(id) || Number(id) > UINT32_MAX) {
      throw member.error("unknown-key", "is not a SpecId, which is a whole number");
    }
    const { value } = member;
    const isPlain = typeof value === "number" || typeof value === "boolean" || typeof value === "bigint";
    values[Number(id)] = isPlain ? value : member.matching(/^-?\d{1,20}$/, "a number, a boolean or a decimal string");
  }
  return values;
}
