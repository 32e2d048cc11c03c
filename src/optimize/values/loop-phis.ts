import { NONE, type Value } from "../../ir/code.ts";
import { Op } from "../../spirv/enums.generated.ts";
import type { Func } from "../program/blocks.ts";
import { Flag, type Program } from "../program/program.ts";

/**
 * Turns each phi that gets one value, or else itself, into a copy of that value for the next round to remove.
 * A loop's phis are made before its body is seen, so the walk cannot tell which are needless.
 */
export function removeTrivialPhis(p: Program, fn: Func): boolean {
  const { code } = p;
  let changed = false;
  const original = (value: Value): Value =>
    code.opcode(value) === Op.CopyObject && code.flags(value) === 0 ? code.operand(value, 0) : value;
  // Inner loops come first, since an outer phi is often only passed through theirs.
  for (let i = fn.blocks.length - 1; i > 0; i--) {
    const block = fn.blocks[i];
    if (block.continueTarget === undefined && block.predecessors.length > 1) continue;
    const copies: Value[] = [];
    block.phis = block.phis.filter((phi) => {
      let sole = NONE;
      for (let k = 0; k < code.operandCount(phi); k++) {
        const value = original(code.operand(phi, k));
        if (value === phi || value === sole) continue;
        if (sole !== NONE) return true;
        sole = value;
      }
      if (sole === NONE) return true;
      code.setOpcode(phi, Op.CopyObject);
      code.setFlags(phi, code.flags(phi) & Flag.NonUniform);
      p.setOperands(phi, [sole]);
      copies.push(phi);
      return false;
    });
    if (copies.length === 0) continue;
    block.body = copies.concat(block.body);
    changed = true;
  }
  return changed;
}
