import type { Specialization } from "../pipeline/state.ts";
import { toDouble } from "../semantics/bits.ts";
import { FLOAT64, parseFloatBits } from "../spirv/text/floats.ts";
import { UsageError } from "./terminal.ts";

/** From pairs such as `0=64` or `1:true`. `usage` says what the flag takes. */
export function specializationOf(pairs: readonly string[], usage: string): Specialization {
  const values: Specialization = {};
  for (const pair of pairs) {
    const [, id, text] = /^(\d+)[=:](.+)$/.exec(pair) ?? [];
    const value = text === undefined ? undefined : parseValue(text);
    if (value === undefined) throw new UsageError(`${usage}, not ${JSON.stringify(pair)}`);
    values[Number(id)] = value;
  }
  return values;
}

function parseValue(text: string): Specialization[number] | undefined {
  if (text === "true" || text === "false") return text === "true";
  const [, sign, digits] = /^(-?)(\d+|0x[\da-f]+)$/i.exec(text) ?? [];
  if (digits === undefined) {
    const bits = parseFloatBits(text, FLOAT64);
    return bits === undefined ? undefined : toDouble(bits);
  }
  const size = Number.isSafeInteger(Number(digits)) ? Number(digits) : BigInt(digits);
  return sign ? -size : size;
}
