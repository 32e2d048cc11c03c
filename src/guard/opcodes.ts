/** Classes of instructions that the guards care about. */
import { MemoryAccess, Op } from "../spirv/enums.generated.ts";

export function isAccessChain(opcode: Op): boolean {
  return (opcode >= Op.AccessChain && opcode <= Op.PtrAccessChain) || opcode === Op.InBoundsPtrAccessChain;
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

export function isUntypedChain(opcode: Op): boolean {
  return (
    opcode === Op.UntypedAccessChainKHR ||
    opcode === Op.UntypedInBoundsAccessChainKHR ||
    opcode === Op.UntypedPtrAccessChainKHR ||
    opcode === Op.UntypedInBoundsPtrAccessChainKHR
  );
}
