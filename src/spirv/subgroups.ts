// The subgroup instructions of the core and of its extensions, as one set.
import type { Cursor } from "./cursor.ts";
import { Op, Scope } from "./enums.generated.ts";

/** Those without a scope operand, each with the operation that it is. */
const UNSCOPED = new Map<Op, Op>([
  [Op.SubgroupBallotKHR, Op.GroupNonUniformBallot],
  [Op.SubgroupFirstInvocationKHR, Op.GroupNonUniformBroadcastFirst],
  [Op.SubgroupAllKHR, Op.GroupNonUniformAll],
  [Op.SubgroupAnyKHR, Op.GroupNonUniformAny],
  [Op.SubgroupAllEqualKHR, Op.GroupNonUniformAllEqual],
  [Op.SubgroupReadInvocationKHR, Op.GroupNonUniformBroadcast],
  [Op.GroupNonUniformQuadAllKHR, Op.GroupNonUniformQuadAllKHR],
  [Op.GroupNonUniformQuadAnyKHR, Op.GroupNonUniformQuadAnyKHR],
]);

export interface SubgroupOperation {
  opcode: Op;
  /** The word of the first operand after the scope. */
  first: number;
}

/** Undefined if the current instruction, whose opcode is `given`, is no subgroup operation. */
export function subgroupOperation(cx: Cursor, given: Op): SubgroupOperation | undefined {
  const unscoped = UNSCOPED.get(given);
  if (unscoped !== undefined) return { opcode: unscoped, first: 3 };
  const isCore = given >= Op.GroupNonUniformElect && given <= Op.GroupNonUniformQuadSwap;
  if (!isCore && given !== Op.GroupNonUniformRotateKHR) return undefined;
  if (cx.constantAt(3) !== Scope.Subgroup) cx.invalid("the scope must be Subgroup");
  return { opcode: given, first: 4 };
}
