import { type Code, NONE, type Value } from "../ir/code.ts";
import { type Divergence, Spread } from "./divergence.ts";
import { Access, isControl, LaneOp, Space, spaceOf } from "./ops.ts";
import type { LaneShader } from "./shader.ts";

/**
 * Moves scalar loads that give the same in every round to the front of their outermost loop. They then run even if
 * the loop would have passed them by, so only those move that cannot fault.
 * @param sizeOf The registers that a load or a descriptor then holds all through the loop.
 * @param registers How many one loop may hold.
 */
export function hoistLoads(
  shader: LaneShader,
  divergence: Divergence,
  sizeOf: (inst: Value) => number,
  registers: number,
): void {
  const { code, order } = shader;
  if (!order.some((inst) => code.opcode(inst) === LaneOp.Loop)) return;
  const result: Value[] = [];
  const body: Value[] = [];
  const hoisted: Value[] = [];
  /** Equal loads from different branches become one. */
  const replacements = new Map<Value, Value>();
  let loop = NONE;
  let room = 0;
  /** The first row at which lanes may turn aside. What stands before it runs whenever the loop does. */
  let firstBranch = NONE;
  for (const inst of order) {
    const op = code.opcode(inst);
    if (loop === NONE && op === LaneOp.Loop) {
      loop = inst;
      room = registers;
      firstBranch = code.length;
    } else if (isControl(op)) {
      firstBranch = Math.min(firstBranch, inst);
    }
    if (loop === NONE) {
      result.push(inst);
      continue;
    }
    if (op >= LaneOp.Handle && op <= LaneOp.Load) replaceOperands(code, inst, replacements);
    const isScalar = divergence.spreadOf(inst) === Spread.Scalar && !divergence.escapes(inst);
    if (isScalar && isInvariant(code, inst, loop, firstBranch, hoisted)) {
      const equal = hoisted.find((other) => code.equal(other, inst));
      if (equal !== undefined) {
        replacements.set(inst, equal);
        continue;
      }
      if (sizeOf(inst) <= room && hoisted.length < 2 * registers) {
        room -= sizeOf(inst);
        hoisted.push(inst);
        continue;
      }
    }
    body.push(inst);
    if (op !== LaneOp.LoopBack || code.immediate(inst) !== code.immediate(loop)) continue;
    for (const part of [hoisted, body]) for (const moved of part) result.push(moved);
    body.length = hoisted.length = 0;
    loop = NONE;
  }
  if (replacements.size > 0) for (const inst of result) replaceOperands(code, inst, replacements);
  shader.order = result;
}

export function replaceOperands(code: Code, inst: Value, replacements: ReadonlyMap<Value, Value>): void {
  for (let n = code.operandCount(inst) - 1; n >= 0; n--) {
    const replacement = replacements.get(code.operand(inst, n));
    if (replacement !== undefined) code.setOperand(inst, n, replacement);
  }
}

function isInvariant(code: Code, inst: Value, loop: Value, firstBranch: Value, hoisted: readonly Value[]): boolean {
  const op = code.opcode(inst);
  if (op !== LaneOp.Handle && op !== LaneOp.Descriptor && op !== LaneOp.Load) return false;
  const first = code.operand(inst, 0);
  // Later elements of an array may lie beyond its set.
  if (op === LaneOp.Handle) return isFirstElement(code, inst);
  if (op === LaneOp.Descriptor) return isFirstElement(code, first) && (first < loop || hoisted.includes(first));
  const flags = code.flags(inst);
  const offset = code.operand(inst, 1);
  if (!(flags & Access.Constant)) return false;
  if (spaceOf(flags) === Space.Push) return offset === NONE;
  // A descriptor that only some branch uses may be one that the application never wrote.
  const isSurelyUsed = first < loop || (first < firstBranch && hoisted.includes(first));
  return spaceOf(flags) === Space.Buffer && isSurelyUsed && offset < loop;
}

function isFirstElement(code: Code, handle: Value): boolean {
  if (code.opcode(handle) !== LaneOp.Handle) return false;
  const element = code.operand(handle, 0);
  return code.opcode(element) === LaneOp.Const && code.immediate(element) === 0;
}
