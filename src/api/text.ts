import { ShaderError } from "../base/errors.ts";
import { checkInputSize, readShader } from "../spirv/read.ts";
import { type AssembleOptions, assembleText } from "../spirv/text/assemble.ts";
import { type DisassembleOptions, type Disassembly, disassembleBinary } from "../spirv/text/disassemble.ts";

export type { AssembleOptions, DisassembleOptions, Disassembly };

/** SPIR-V assembly text to a little-endian binary, as spirv-as does. */
export function assemble(text: string, options: AssembleOptions = {}): Uint8Array {
  if (typeof text !== "string") throw new ShaderError({ code: "options/text", message: "the text must be a string" });
  checkInputSize(text.length);
  return assembleText(text, options);
}

/** As `disassemble`, but a broken module is shown up to its damage, which is marked in the text and given as data. */
export function disassemblePartly(module: Uint8Array, options: DisassembleOptions = {}): Disassembly {
  if (!(module instanceof Uint8Array)) {
    throw new ShaderError({ code: "options/module", message: "a module must be a Uint8Array" });
  }
  return disassembleBinary(readShader(module), options);
}

/** A module as text, with friendly names and indentation as spirv-dis gives by default. */
export function disassemble(module: Uint8Array, options: DisassembleOptions = {}): string {
  const { text, damage } = disassemblePartly(module, options);
  if (damage !== undefined) throw new ShaderError(damage);
  return text;
}
