// Each comparison of SPIR-V as one of Lane IR's few, for lowering and for folding constants.

import { Op } from "../spirv/enums.generated.ts";
import { LaneOp } from "./ops.ts";

export enum Compare {
  Swapped = 1 << 8,
  Negated = 1 << 9,
  OpMask = Swapped - 1,
}

/** An unordered comparison is the negation of the opposite ordered one. */
export const COMPARISONS = new Map<Op, number>([
  [Op.IEqual, LaneOp.IEq],
  [Op.INotEqual, LaneOp.IEq | Compare.Negated],
  [Op.ULessThan, LaneOp.ULt],
  [Op.UGreaterThan, LaneOp.ULt | Compare.Swapped],
  [Op.UGreaterThanEqual, LaneOp.ULt | Compare.Negated],
  [Op.ULessThanEqual, LaneOp.ULt | Compare.Swapped | Compare.Negated],
  [Op.SLessThan, LaneOp.SLt],
  [Op.SGreaterThan, LaneOp.SLt | Compare.Swapped],
  [Op.SGreaterThanEqual, LaneOp.SLt | Compare.Negated],
  [Op.SLessThanEqual, LaneOp.SLt | Compare.Swapped | Compare.Negated],
  [Op.FOrdEqual, LaneOp.FEq],
  [Op.FUnordNotEqual, LaneOp.FEq | Compare.Negated],
  [Op.FOrdNotEqual, LaneOp.FLessOrGreater],
  [Op.LessOrGreater, LaneOp.FLessOrGreater],
  [Op.FUnordEqual, LaneOp.FLessOrGreater | Compare.Negated],
  [Op.FOrdLessThan, LaneOp.FLt],
  [Op.FOrdGreaterThan, LaneOp.FLt | Compare.Swapped],
  [Op.FUnordGreaterThanEqual, LaneOp.FLt | Compare.Negated],
  [Op.FUnordLessThanEqual, LaneOp.FLt | Compare.Swapped | Compare.Negated],
  [Op.FOrdLessThanEqual, LaneOp.FLe],
  [Op.FOrdGreaterThanEqual, LaneOp.FLe | Compare.Swapped],
  [Op.FUnordGreaterThan, LaneOp.FLe | Compare.Negated],
  [Op.FUnordLessThan, LaneOp.FLe | Compare.Swapped | Compare.Negated],
]);
