/** Classes of instructions and of their operands, which the grammar does not give. */
import { MemoryAccess, MemorySemantics, Op } from "./enums.generated.ts";

export const RELEASES: number =
  MemorySemantics.Release | MemorySemantics.AcquireRelease | MemorySemantics.SequentiallyConsistent;
export const ACQUIRES: number =
  MemorySemantics.Acquire | MemorySemantics.AcquireRelease | MemorySemantics.SequentiallyConsistent;

export function isFloatAtomic(opcode: Op): boolean {
  return opcode === Op.AtomicFAddEXT || opcode === Op.AtomicFMinEXT || opcode === Op.AtomicFMaxEXT;
}

export function isAtomic(opcode: Op): boolean {
  return (opcode >= Op.AtomicLoad && opcode <= Op.AtomicXor) || isFloatAtomic(opcode);
}

export function isTerminator(opcode: Op): boolean {
  if (opcode <= Op.Unreachable) return opcode >= Op.Branch;
  return (
    opcode === Op.TerminateInvocation ||
    opcode === Op.IgnoreIntersectionKHR ||
    opcode === Op.TerminateRayKHR ||
    opcode === Op.EmitMeshTasksEXT ||
    opcode === Op.AbortKHR
  );
}

/** The memory operands that a word follows, in the order of those words. */
export const WITH_PARAMETER = [
  MemoryAccess.Aligned,
  MemoryAccess.MakePointerAvailable,
  MemoryAccess.MakePointerVisible,
];

/** The length of a set of memory operands, its mask included. */
export function memoryOperandWords(mask: number): number {
  return 1 + WITH_PARAMETER.filter((bit) => mask & bit).length;
}

/** In an OpVectorShuffle. */
export const UNDEFINED_COMPONENT = 0xffffffff;
