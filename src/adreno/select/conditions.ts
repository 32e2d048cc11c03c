// Comparisons, logic on Bools, selects and the predicate.
import type { Value } from "../../ir/code.ts";
import { LaneOp } from "../../lane/ops.ts";
import type { Operand } from "../../machine/program.ts";
import { Condition, Modifier } from "../isa/instruction.ts";
import { Mnemonic as M } from "../isa/mnemonic.ts";
import { immediate, Reg } from "../isa/operands.ts";
import { HALF } from "../machine.ts";
import { FloatSources } from "./float-sources.ts";
import type { Selection } from "./selection.ts";

/** These three are from `LaneOp.IEq` to `LaneOp.FLe`. Only some comparisons have an opposite, because of NaN. */
const MNEMONICS = [M.cmps_s, M.cmps_s, M.cmps_u, M.cmps_f, M.cmps_f, M.cmps_f];
const CONDITIONS = [Condition.Eq, Condition.Lt, Condition.Lt, Condition.Eq, Condition.Lt, Condition.Le];
const OPPOSITES = [Condition.Ne, Condition.Ge, Condition.Ge, Condition.Ne];

export function isComparison(op: LaneOp): boolean {
  return op >= LaneOp.IEq && op <= LaneOp.FLe;
}

function hasOpposite(op: LaneOp): boolean {
  return op >= LaneOp.IEq && op <= LaneOp.FEq;
}

function compare(s: Selection, inst: Value, condition: Condition, dst?: Operand): Operand {
  const { code } = s;
  const op = code.opcode(inst);
  if (op < LaneOp.FEq)
    return s.compare(MNEMONICS[op - LaneOp.IEq], condition, s.source(inst, 0), s.source(inst, 1), 0, dst);
  const sources = new FloatSources(s, FloatSources.areHalves(s, inst));
  const a = sources.add(code.operand(inst, 0));
  const b = sources.add(code.operand(inst, 1));
  return s.compare(M.cmps_f, condition, a, b, sources.modifiers, dst);
}

/** Any operation that gives a Bool from Words or Bools. `dst` may be the predicate. */
export function selectCondition(s: Selection, inst: Value, op: LaneOp, dst = s.newRun()): Operand {
  const { code } = s;
  const logic = (mnemonic: M, a: Operand, b: Operand): Operand => s.aluInto(dst, mnemonic, a, b, 0).dst;
  if (isComparison(op)) return compare(s, inst, CONDITIONS[op - LaneOp.IEq], dst);
  if (op === LaneOp.FLessOrGreater)
    return logic(M.or_b, compare(s, inst, Condition.Lt), compare(s, inst, Condition.Gt));
  const x = code.operand(inst, 0);
  if (op === LaneOp.Not) {
    const inner = code.opcode(x);
    return hasOpposite(inner)
      ? compare(s, x, OPPOSITES[inner - LaneOp.IEq], dst)
      : logic(M.xor_b, s.operand(x), immediate(1));
  }
  const y = code.operand(inst, 1);
  if (op === LaneOp.Xor) return logic(M.xor_b, s.operand(x), s.operand(y));
  // On 0 and 1, "not p and q" is p < q, and "not p or q" is p <= q.
  const negated = needsInverting(s, x) ? x : y;
  if (!needsInverting(s, negated)) return logic(op === LaneOp.And ? M.and_b : M.or_b, s.operand(x), s.operand(y));
  const other = s.operand(negated === x ? y : x);
  return s.compare(M.cmps_u, op === LaneOp.And ? Condition.Lt : Condition.Le, s.source(negated, 0), other, 0, dst);
}

function needsInverting({ code }: Selection, value: Value): boolean {
  return code.opcode(value) === LaneOp.Not && !hasOpposite(code.opcode(code.operand(value, 0)));
}

export function selectChoice(s: Selection, inst: Value): Operand {
  const { code } = s;
  const condition = code.operand(inst, 0);
  const x = code.operand(inst, 1);
  const y = code.operand(inst, 2);
  if (s.bitsOf(x) === 1 && s.bitsOf(y) === 0) return s.operand(condition);
  if (!s.areInHalves(x, y)) return s.select(s.operand(condition), s.operand(x), s.operand(y));
  const step = s.emit(M.sel_b16, s.program.newRun(HALF, 1), s.half(x), s.half(condition), s.half(y));
  step.modifiers = Modifier.HalfResult;
  return s.fromHalf(inst, step.dst);
}

/** Sets p0.x to the condition. Its last operation is done again, since the predicate cannot be kept. */
export function setPredicate(s: Selection, condition: Value): void {
  const op = s.code.opcode(condition);
  const isLogic = op >= LaneOp.And && op <= LaneOp.Not;
  if (isComparison(op) || (isLogic && s.isLocal(condition))) selectCondition(s, condition, op, Reg.P0);
  else s.compare(M.cmps_s, Condition.Ne, s.operand(condition), immediate(0), 0, Reg.P0);
}
