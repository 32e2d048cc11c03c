import type { Builder } from "../../spirv/edit/builder.ts";
import type { Editor, Id, Inst } from "../../spirv/edit/editor.ts";
import { Op } from "../../spirv/enums.generated.ts";
import { isAtomic } from "../opcodes.ts";
import type { AccessKind } from "../site-map.ts";

/** Runs the instruction where `ok` holds. Elsewhere it runs `fail`, and the result is zero. */
export function skipUnless(b: Builder, inst: Inst, ok: Id, proceed: () => Id, fail?: () => void): Id {
  const declared = b.editor.resultType(inst);
  const type = b.editor.opcodeOf(declared) === Op.TypeVoid ? 0 : declared;
  return b.ifElse(ok, type, proceed, () => {
    fail?.();
    return b.zero(type);
  });
}

export function accessOf(editor: Editor, inst: Inst): AccessKind {
  const opcode = editor.opcode(inst);
  if (isAtomic(opcode)) return "atomic";
  const writes =
    opcode === Op.Store ||
    opcode === Op.ImageWrite ||
    opcode === Op.CooperativeMatrixStoreKHR ||
    opcode === Op.CooperativeMatrixStoreNV;
  return writes ? "write" : "read";
}
