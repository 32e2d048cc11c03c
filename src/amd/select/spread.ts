// Which instructions the scalar unit runs. Selection follows the spread that results.
import type { Code, Value } from "../../ir/code.ts";
import { Spread, type SpreadRule } from "../../lane/divergence.ts";
import {
  Access,
  ImageAction,
  imageActionOf,
  isUniformSystemValue,
  LaneOp,
  ScanKind,
  Space,
  spaceOf,
  Type,
} from "../../lane/ops.ts";
import type { Chip } from "../isa/chip.ts";
import { Mnemonic } from "../isa/mnemonic.ts";
import { hasInstruction } from "../isa/table.ts";

export function spreadRule(code: Code, chip: Chip): SpreadRule {
  const wholeReduction = ScanKind.Reduce | (chip.waveSize << ScanKind.ClusterShift);
  return (inst, operands) => {
    const op = code.opcode(inst);
    if (op === LaneOp.Ballot || op === LaneOp.ReadFirst || op === LaneOp.ReadLane) return Spread.Scalar;
    if (op === LaneOp.Scan) return code.flags(inst) === wholeReduction ? Spread.Scalar : Spread.Divergent;
    if (operands === Spread.Divergent) return operands;
    const least = leastSpread(chip, code, inst, op);
    // These fetch their uniform operands from a lane, if that is where they are.
    const readsFirstLane = op === LaneOp.Descriptor || op === LaneOp.Handle || op === LaneOp.Load;
    return readsFirstLane ? least : Math.max(least, operands);
  };
}

function leastSpread(chip: Chip, code: Code, inst: Value, op: LaneOp): Spread {
  switch (op) {
    case LaneOp.UMulHigh:
    case LaneOp.SMulHigh:
      return hasInstruction(chip, Mnemonic.s_mul_hi_u32) ? Spread.Scalar : Spread.Uniform;
    case LaneOp.SelectBits:
      return Spread.Uniform;
    case LaneOp.UExtract:
    case LaneOp.SExtract: {
      const isFixed =
        code.opcode(code.operand(inst, 1)) === LaneOp.Const && code.opcode(code.operand(inst, 2)) === LaneOp.Const;
      return isFixed ? Spread.Scalar : Spread.Uniform;
    }
    case LaneOp.IEq:
      return Spread.Scalar;
    case LaneOp.SLt:
    case LaneOp.ULt:
      return code.type(code.operand(inst, 0)) === Type.Pair ? Spread.Uniform : Spread.Scalar;
    case LaneOp.FNeg:
    case LaneOp.FAbs:
    case LaneOp.Handle:
    case LaneOp.Descriptor:
    case LaneOp.BufferSize:
      return Spread.Scalar;
    case LaneOp.System:
      return isUniformSystemValue(code.immediate(inst)) ? Spread.Scalar : Spread.Divergent;
    case LaneOp.Load:
      return loadSpread(code.flags(inst));
    case LaneOp.Image: {
      const action = imageActionOf(code.flags(inst));
      if (action === ImageAction.SampleCount) return Spread.Scalar;
      return action === ImageAction.Size ? Spread.Uniform : Spread.Divergent;
    }
    default:
      if (op < LaneOp.FEq) return Spread.Scalar;
      return op < LaneOp.System ? Spread.Uniform : Spread.Divergent;
  }
}

function loadSpread(flags: number): Spread {
  const space = spaceOf(flags);
  if (space === Space.Scratch || space === Space.Vertex) return Spread.Divergent;
  return flags & Access.Constant && !(flags & (Access.Byte | Access.Short)) ? Spread.Scalar : Spread.Uniform;
}
