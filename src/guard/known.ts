/** The guards take modules that no validator has seen, and refuse here what they could not reason about. */
import { HEADER_WORDS } from "../spirv/binary.ts";
import type { Editor } from "../spirv/edit/editor.ts";
import { coreInstructions } from "../spirv/grammar.ts";
import { senselessSize } from "../spirv/type-sizes.ts";

let knownOpcodes: Uint8Array | undefined;

export function refuseUnknown(editor: Editor): void {
  const { words } = editor.module;
  knownOpcodes ??= new Uint8Array(0x10000);
  for (let at = HEADER_WORDS; at < words.length; at += words[at] >>> 16) {
    const opcode = words[at] & 0xffff;
    const problem = senselessSize(words, at);
    if (problem !== undefined) throw editor.error(at, "invalid/type", problem);
    if (knownOpcodes[opcode] === 1) continue;
    if (coreInstructions().byValue(opcode) === undefined) {
      const hint = "Compile the shader without the extension that adds this instruction.";
      throw editor.error(at, "guard/unknown-instruction", `unknown opcode ${opcode} may access memory unguarded`, hint);
    }
    knownOpcodes[opcode] = 1;
  }
}
