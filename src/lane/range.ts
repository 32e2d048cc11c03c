import type { Code, Value } from "../ir/code.ts";
import { trailingZeros } from "../semantics/integer.ts";
import { Access, LaneOp, SystemValue } from "./ops.ts";

const SEARCH_DEPTH = 4;

/** How many low bits of a Word can be set, as far as a short look at its definition shows. */
export function significantBits(code: Code, value: Value, depth = SEARCH_DEPTH): number {
  const op = code.opcode(value);
  switch (op) {
    case LaneOp.Const:
    case LaneOp.Undef:
      return 32 - Math.clz32(code.immediate(value));
    case LaneOp.System:
      return systemBits(code.immediate(value));
    case LaneOp.Load:
      if (code.flags(value) & Access.Byte) return 8;
      return code.flags(value) & Access.Short ? 16 : 32;
    case LaneOp.FloatToHalf:
      return 16;
    case LaneOp.BitCount:
    case LaneOp.CountBelow:
      return 7;
    case LaneOp.UExtract:
      return constantOperand(code, value, 2) ?? 32;
    case LaneOp.UShr:
    case LaneOp.Shl: {
      const count = constantOperand(code, value, 1);
      if (count === undefined) return 32;
      const bits = operandBits(code, value, 0, depth);
      return op === LaneOp.Shl ? Math.min(32, bits + count) : Math.max(0, bits - count);
    }
    case LaneOp.And:
    case LaneOp.UMin:
      return Math.min(operandBits(code, value, 0, depth), operandBits(code, value, 1, depth));
    case LaneOp.Or:
    case LaneOp.Xor:
    case LaneOp.UMax:
      return Math.max(operandBits(code, value, 0, depth), operandBits(code, value, 1, depth));
    case LaneOp.Select:
      return Math.max(operandBits(code, value, 1, depth), operandBits(code, value, 2, depth));
    case LaneOp.IAdd:
      return Math.min(32, 1 + Math.max(operandBits(code, value, 0, depth), operandBits(code, value, 1, depth)));
    case LaneOp.IMul:
      return Math.min(32, operandBits(code, value, 0, depth) + operandBits(code, value, 1, depth));
    default:
      return 32;
  }
}

/** How many low bits of a Word are surely clear, by a like look. */
export function zeroLowBits(code: Code, value: Value, depth = SEARCH_DEPTH): number {
  const op = code.opcode(value);
  if (op === LaneOp.Const || op === LaneOp.Undef) return trailingZeros(code.immediate(value)) & 63;
  const isKnown = op === LaneOp.Shl || op === LaneOp.IMul || op === LaneOp.IAdd || op === LaneOp.And;
  if (depth === 0 || !(isKnown || op === LaneOp.Select || op === LaneOp.UMin)) return 0;
  const first = op === LaneOp.Select ? 1 : 0;
  const x = zeroLowBits(code, code.operand(value, first), depth - 1);
  if (op === LaneOp.Shl) return x + (constantOperand(code, value, 1) ?? 0);
  const y = zeroLowBits(code, code.operand(value, first + 1), depth - 1);
  if (op === LaneOp.IMul) return x + y;
  return op === LaneOp.And ? Math.max(x, y) : Math.min(x, y);
}

function systemBits(value: SystemValue): number {
  if (value >= SystemValue.LocalIdX && value <= SystemValue.LocalIdZ) return 10;
  return value === SystemValue.SubgroupId || value === SystemValue.SampleId ? 6 : 32;
}

function operandBits(code: Code, value: Value, index: number, depth: number): number {
  return depth === 0 ? 32 : significantBits(code, code.operand(value, index), depth - 1);
}

/** The five bits that a shift or an extraction reads of a constant operand. */
function constantOperand(code: Code, value: Value, index: number): number | undefined {
  const operand = code.operand(value, index);
  return code.opcode(operand) === LaneOp.Const ? code.immediate(operand) & 31 : undefined;
}
