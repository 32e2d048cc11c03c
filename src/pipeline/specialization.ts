import { doubleBits, floatBits, halfBits } from "../semantics/bits.ts";
import type { Specialization } from "./state.ts";

/** The bits of the value given for a specialization constant. `fail` is called if its type cannot hold the value. */
export function specializedBits(
  id: number,
  given: Specialization[number],
  kind: "boolean" | "integer" | "float",
  width: number,
  fail: (code: string, message: string) => never,
): bigint {
  if (kind === "float" && typeof given === "number") {
    return width === 64 ? doubleBits(given) : BigInt(width === 32 ? floatBits(given) : halfBits(given));
  }
  const isWhole = typeof given === "number" ? Number.isInteger(given) : /^(-?\d+|true|false)$/.test(String(given));
  if (kind !== "float" && isWhole) {
    const value = given === "true" || given === "false" ? BigInt(given === "true") : BigInt(given);
    if (BigInt.asIntN(width, value) === value || BigInt.asUintN(width, value) === value) return value;
  }
  const expected = kind === "boolean" ? "a boolean" : `a ${width}-bit ${kind}`;
  return fail("pipeline/specialization", `specialization constant ${id} is ${expected}, which ${given} is not`);
}
