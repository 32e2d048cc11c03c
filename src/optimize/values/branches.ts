import type { Value } from "../../ir/code.ts";
import { Op } from "../../spirv/enums.generated.ts";
import type { Block } from "../program/blocks.ts";
import { highBits, isConstant } from "../program/constants.ts";
import type { Program } from "../program/program.ts";

/** Where a block always goes with this terminator, if that is known and the structure can do without its other edges. */
export function takenTarget(p: Program, block: Block, terminator: Value): Block | undefined {
  const { code } = p;
  const { targets } = block;
  const opcode = code.opcode(terminator);
  if (opcode !== Op.BranchConditional && opcode !== Op.Switch) return undefined;
  const selector = code.operand(terminator, 0);
  if (!isConstant(p, selector)) return targets.every((target) => target === targets[0]) ? targets[0] : undefined;
  const taken =
    targets[opcode === Op.Switch ? takenCase(p, terminator, targets.length - 1) : +!code.immediate(selector)];
  const losesBackEdge = targets.some((target) => target.index <= block.index && target !== taken);
  return losesBackEdge || fallsBetweenArms(block) ? undefined : taken;
}

/** Counted from 1, with 0 for the default. */
function takenCase(p: Program, terminator: Value, cases: number): number {
  const { code } = p;
  const selector = code.operand(terminator, 0);
  const step = (code.operandCount(terminator) - 1) / cases;
  for (let i = 1; i <= cases; i++) {
    const low = p.wordOf(code.operand(terminator, 1 + (i - 1) * step)) | 0;
    const high = step === 1 ? 0 : p.wordOf(code.operand(terminator, i * step));
    if (low === code.immediate(selector) && high === highBits(p, selector)) return i;
  }
  return 0;
}

/** A conditional branch from one arm into another is structured only while both are arms. */
function fallsBetweenArms(header: Block): boolean {
  if (header.merge === undefined || header.continueTarget !== undefined) return false;
  return [...new Set(header.targets)].some(
    (arm) =>
      arm.construct === header &&
      arm.predecessors.some((from) => from !== header && from.index < arm.index && from.targets.length > 1),
  );
}
