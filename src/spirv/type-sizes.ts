import { Op } from "./enums.generated.ts";

const SCALAR_WIDTHS = [4, 6, 8, 16, 32, 64];
/** Long vectors have far fewer components. */
const MOST_COMPONENTS = 0xffff;
const MOST_COLUMNS = 4;

/** Why the instruction at `at` makes no sense, if it is a scalar, vector or matrix type of a size that none has. */
export function senselessSize(words: Uint32Array, at: number): string | undefined {
  const opcode = words[at] & 0xffff;
  if (opcode < Op.TypeInt || opcode > Op.TypeMatrix) return undefined;
  const isScalar = opcode <= Op.TypeFloat;
  const position = isScalar ? 2 : 3;
  const size = position < words[at] >>> 16 ? words[at + position] : 0;
  if (isScalar) return SCALAR_WIDTHS.includes(size) ? undefined : `no scalar has ${size} bits`;
  if (opcode === Op.TypeVector)
    return size >= 1 && size <= MOST_COMPONENTS ? undefined : `no vector has ${size} components`;
  return size >= 1 && size <= MOST_COLUMNS ? undefined : `no matrix has ${size} columns`;
}
