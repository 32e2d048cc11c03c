import type { Builder } from "../../spirv/edit/builder.ts";
import type { Editor, Id, Inst } from "../../spirv/edit/editor.ts";
import { Op } from "../../spirv/enums.generated.ts";
import { isAtomic } from "../../spirv/opcodes.ts";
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

/** The value where `ok` holds, and zero elsewhere. Words and their vectors need no branch. */
export function zeroUnless(b: Builder, ok: Id, value: Id): Id {
  const { editor } = b;
  const type = editor.typeOf(value);
  const isVector = editor.opcodeOf(type) === Op.TypeVector;
  const scalar = isVector ? editor.wordOf(type, 2) : type;
  const isNumber = editor.opcodeOf(scalar) === Op.TypeInt || editor.opcodeOf(scalar) === Op.TypeFloat;
  const count = isVector ? editor.wordOf(type, 3) : 1;
  if (!isNumber || editor.wordOf(scalar, 2) < 32 || count < 1 || count > 4)
    return b.ifElse(
      ok,
      type,
      () => value,
      () => b.zero(type),
    );
  return b.select(b.vector(...new Array<Id>(count).fill(ok)), value, b.zero(type));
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
