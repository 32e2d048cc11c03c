import type { Code, Value } from "../ir/code.ts";
import { replaceOperands } from "./hoist-loads.ts";
import { isControl, LaneOp, Space, spaceOf } from "./ops.ts";
import type { LaneShader } from "./shader.ts";

/** Rows from an input down to a system value or a constant: a load, its descriptor, and that one's handle. */
const DEEPEST_OPERAND = 2;

/**
 * Moves the attributes and varyings that are first read after a branch to the entry block, where their latencies
 * overlap. It takes all or none, since only all of them free the registers that they are made from.
 * @param registers The most that they may hold.
 */
export function hoistInputs(shader: LaneShader, registers: number): void {
  const { code, order } = shader;
  let entryEnd = 0;
  while (entryEnd < order.length && !isControl(code.opcode(order[entryEnd]))) entryEnd++;
  const hoisted: Value[] = [];
  /** Of each row that leaves its place: itself, or an equal one from another branch. */
  const moved = new Map<Value, Value>();
  const rise = (inst: Value): Value => {
    if (inst < order[entryEnd] || code.opcode(inst) <= LaneOp.Undef) return inst;
    let standIn = moved.get(inst);
    if (standIn !== undefined) return standIn;
    for (let n = 0; n < code.operandCount(inst); n++) code.setOperand(inst, n, rise(code.operand(inst, n)));
    standIn = hoisted.find((other) => code.equal(other, inst)) ?? inst;
    if (standIn === inst) hoisted.push(inst);
    moved.set(inst, standIn);
    return standIn;
  };
  for (const input of findInputs(shader, entryEnd, registers)) rise(input);
  if (moved.size === 0) return;
  const rest = order.slice(entryEnd).filter((inst) => !moved.has(inst));
  if (hoisted.length < moved.size) for (const inst of rest) replaceOperands(code, inst, moved);
  shader.order = order.slice(0, entryEnd).concat(hoisted, rest);
}

/** Those from `start` on, or none if they are too many or one cannot move. */
function findInputs({ code, order }: LaneShader, start: number, registers: number): Value[] {
  const inputs: Value[] = [];
  let words = 0;
  for (let i = start; i < order.length; i++) {
    const inst = order[i];
    const op = code.opcode(inst);
    const isAttribute = op === LaneOp.Load && spaceOf(code.flags(inst)) === Space.Vertex;
    if (!isAttribute && op !== LaneOp.Interpolate && op !== LaneOp.FlatInput) continue;
    if (isAttribute || !inputs.some((other) => code.immediate(other) === code.immediate(inst)))
      words += code.type(inst);
    if (words > registers || !operandsCanRise(code, inst, order[start], DEEPEST_OPERAND)) return [];
    inputs.push(inst);
  }
  return inputs;
}

function operandsCanRise(code: Code, inst: Value, firstBranch: Value, depth: number): boolean {
  for (let n = 0; n < code.operandCount(inst); n++) {
    const operand = code.operand(inst, n);
    const op = code.opcode(operand);
    if (operand < firstBranch || op <= LaneOp.Undef) continue;
    const isCheap = op === LaneOp.System || op === LaneOp.IAdd || op === LaneOp.Handle || op === LaneOp.Descriptor;
    if (!isCheap || depth === 0 || !operandsCanRise(code, operand, firstBranch, depth - 1)) return false;
  }
  return true;
}
