import { ShaderError } from "../base/errors.ts";
import { decodeModule } from "../spirv/module.ts";
import { checkInputSize, readShader } from "../spirv/read.ts";
import { type AssembleOptions, assembleText } from "../spirv/text/assemble.ts";
import { type DisassembleOptions, disassembleModule } from "../spirv/text/disassemble.ts";

export type { AssembleOptions, DisassembleOptions };

/** SPIR-V assembly text to a little-endian binary, as spirv-as does. */
export function assemble(text: string, options: AssembleOptions = {}): Uint8Array {
  if (typeof text !== "string") throw new ShaderError({ code: "options/text", message: "the text must be a string" });
  checkInputSize(text.length);
  return assembleText(text, options);
}

/** A module as text, with friendly names and indentation as spirv-dis gives by default. */
export function disassemble(module: Uint8Array, options: DisassembleOptions = {}): string {
  if (!(module instanceof Uint8Array)) {
    throw new ShaderError({ code: "options/module", message: "a module must be a Uint8Array" });
  }
  return disassembleModule(decodeModule(readShader(module)), options);
}
