/** The guards take modules that no validator has seen, and refuse here what they could not reason about. */
import { HEADER_WORDS } from "../spirv/binary.ts";
import type { Editor, Inst } from "../spirv/edit/editor.ts";
import { Op } from "../spirv/enums.generated.ts";
import { coreInstructions } from "../spirv/grammar.ts";

const SCALAR_WIDTHS = [4, 6, 8, 16, 32, 64];
/** Long vectors have far fewer components. */
const MOST_COMPONENTS = 0xffff;
const MOST_COLUMNS = 4;

let knownOpcodes: Uint8Array | undefined;

export function refuseUnknown(editor: Editor): void {
  const { words } = editor.module;
  knownOpcodes ??= new Uint8Array(0x10000);
  for (let at = HEADER_WORDS; at < words.length; at += words[at] >>> 16) {
    const opcode = words[at] & 0xffff;
    if (opcode >= Op.TypeInt && opcode <= Op.TypeMatrix) checkSize(editor, at, opcode);
    if (knownOpcodes[opcode] === 1) continue;
    if (coreInstructions().byValue(opcode) === undefined) {
      const hint = "Compile the shader without the extension that adds this instruction.";
      throw editor.error(at, "guard/unknown-instruction", `unknown opcode ${opcode} may access memory unguarded`, hint);
    }
    knownOpcodes[opcode] = 1;
  }
}

function checkSize(editor: Editor, type: Inst, opcode: Op): void {
  const isScalar = opcode <= Op.TypeFloat;
  const size = editor.word(type, isScalar ? 2 : 3);
  const most = opcode === Op.TypeVector ? MOST_COMPONENTS : MOST_COLUMNS;
  if (isScalar ? SCALAR_WIDTHS.includes(size) : size >= 1 && size <= most) return;
  const what = isScalar ? "scalar" : opcode === Op.TypeVector ? "vector" : "matrix";
  const unit = isScalar ? "bits" : opcode === Op.TypeVector ? "components" : "columns";
  throw editor.error(type, "invalid/type", `no ${what} has ${size} ${unit}`);
}
