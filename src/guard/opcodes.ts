/** Classes of instructions that the guards care about. */
import { Op } from "../spirv/enums.generated.ts";

export function isAtomic(opcode: Op): boolean {
  return (
    (opcode >= Op.AtomicLoad && opcode <= Op.AtomicXor) ||
    opcode === Op.AtomicFMinEXT ||
    opcode === Op.AtomicFMaxEXT ||
    opcode === Op.AtomicFAddEXT
  );
}

export function isAccessChain(opcode: Op): boolean {
  return (opcode >= Op.AccessChain && opcode <= Op.PtrAccessChain) || opcode === Op.InBoundsPtrAccessChain;
}
