/** Gives other values to what SPIR-V leaves undefined. If the result then changes, it was never fixed. */
import { Op } from "../spirv/enums.generated.ts";
import { INITIALIZED } from "./edits.ts";
import { Changes, type Instruction, type Listing } from "./listing.ts";

/** Our engines give zero for what is undefined. This is positive at every width. */
const FILL = 0x55;

const SHIFTS = new Set([Op.ShiftLeftLogical, Op.ShiftRightLogical, Op.ShiftRightArithmetic]);
const DIVISIONS = new Set([Op.UDiv, Op.SDiv, Op.UMod, Op.SMod, Op.SRem]);

export function perturbed(listing: Listing): Uint32Array {
  const changes = new Changes(listing);
  for (const instruction of listing.instructions) {
    const { opcode, type, result, words } = instruction;
    if (opcode === Op.Undef) {
      const fill = changes.filled(type, FILL);
      if (fill) changes.replace(instruction, fill);
    } else if (opcode === Op.Variable && words.length === 4 && INITIALIZED.has(words[3])) {
      const pointer = listing.at(type);
      const fill = pointer.opcode === Op.TypePointer && changes.filled(pointer.words[3], FILL);
      if (fill) changes.setOperands(instruction, [type, result, words[3], fill]);
    } else if (SHIFTS.has(opcode) || DIVISIONS.has(opcode)) nudge(changes, listing, instruction);
  }
  return changes.apply();
}

/** Flips the low bit of a shift that is too far, or of a divisor of zero. */
function nudge(changes: Changes, listing: Listing, instruction: Instruction): void {
  const [, resultType, result, first, second] = instruction.words;
  const { type } = listing.at(second);
  const one = changes.filled(type, 1);
  if (!one) return;
  const compute = (opcode: Op, ...operands: number[]): number =>
    changes.computeBefore(instruction, opcode, type, ...operands);
  const shifted = (value: number, count: number): number =>
    compute(Op.ShiftRightLogical, value, changes.filled(type, count));
  // The module may have no boolean type to compare with.
  const isNotZero = (value: number): number =>
    shifted(compute(Op.BitwiseOr, value, compute(Op.SNegate, value)), listing.widthOf(type) - 1);
  const flip = SHIFTS.has(instruction.opcode)
    ? isNotZero(shifted(second, Math.log2(listing.widthOf(resultType))))
    : compute(Op.BitwiseXor, isNotZero(second), one);
  changes.setOperands(instruction, [resultType, result, first, compute(Op.BitwiseXor, second, flip)]);
}
