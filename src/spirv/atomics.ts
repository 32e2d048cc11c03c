/** Which instructions are atomic, and what their semantics order. */
import { MemorySemantics, Op } from "./enums.generated.ts";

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
