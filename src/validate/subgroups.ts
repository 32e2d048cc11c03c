/** What the signatures of subgroup instructions leave unsaid. */
import { GroupOperation, Op } from "../spirv/enums.generated.ts";
import { type Rules, span, type Validation } from "./context.ts";
import { expectOperand, INT, like, UINT, vectorOf } from "./expectations.ts";
import { checkExecutionScope } from "./synchronization.ts";

const CLUSTER_SIZE = like(UINT, { constant: true });
const PARTITION = vectorOf(INT, 4);

function checkScope(v: Validation): void {
  checkExecutionScope(v, v.word(3), true);
}

function checkLane(v: Validation): void {
  checkScope(v);
  const mayVary = v.minor >= 5 && v.opcode !== Op.GroupNonUniformQuadSwap;
  if (!mayVary && !v.isConstant(v.word(5))) v.reject(`${v.name(v.word(5))} must be a constant`);
}

function checkBitCount(v: Validation): void {
  checkScope(v);
  v.need(
    !v.vulkan || v.word(4) <= GroupOperation.ExclusiveScan,
    "the operation must be a plain reduction or scan",
    "OpGroupNonUniformBallotBitCount-04685",
  );
}

function checkReduction(v: Validation): void {
  checkScope(v);
  const operation = v.word(4);
  if (v.length > 6) expectOperand(v, 6, operation > GroupOperation.ClusteredReduce ? PARTITION : CLUSTER_SIZE);
  else v.need(operation < GroupOperation.ClusteredReduce, "the operation needs a cluster size or a partition");
}

function checkRotate(v: Validation): void {
  checkScope(v);
  const size = v.length > 6 ? v.constantValue(v.word(6)) : -1;
  v.need(size < 0 || Number.isInteger(Math.log2(size)), "the cluster size must be a power of two");
}

export function subgroupRules(): Rules {
  return [
    [[Op.GroupNonUniformBroadcast, Op.GroupNonUniformQuadBroadcast, Op.GroupNonUniformQuadSwap], checkLane],
    [[Op.GroupNonUniformBallotBitCount], checkBitCount],
    [span(Op.GroupNonUniformIAdd, Op.GroupNonUniformLogicalXor), checkReduction],
    [[Op.GroupNonUniformRotateKHR], checkRotate],
    [span(Op.GroupNonUniformElect, Op.GroupNonUniformShuffleDown), checkScope],
  ];
}
