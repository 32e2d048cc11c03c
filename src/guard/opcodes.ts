/** Classes of instructions that the guards care about. */

import type { Editor, Inst } from "../spirv/edit/editor.ts";
import { Op } from "../spirv/enums.generated.ts";
import { isNonSemanticSet } from "../spirv/grammar.ts";

export function isAccessChain(opcode: Op): boolean {
  return (opcode >= Op.AccessChain && opcode <= Op.PtrAccessChain) || opcode === Op.InBoundsPtrAccessChain;
}

export function isUntypedChain(opcode: Op): boolean {
  return (
    opcode === Op.UntypedAccessChainKHR ||
    opcode === Op.UntypedInBoundsAccessChainKHR ||
    opcode === Op.UntypedPtrAccessChainKHR ||
    opcode === Op.UntypedInBoundsPtrAccessChainKHR
  );
}

/** Whether it is an OpExtInst that changes nothing, such as debug information. */
export function isNonSemantic(editor: Editor, inst: Inst): boolean {
  return editor.opcode(inst) === Op.ExtInst && isNonSemanticSet(editor.setOf(inst));
}
