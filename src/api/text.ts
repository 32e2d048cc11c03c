import { ShaderError } from "../base/errors.ts";
import { checkInputSize, readShader } from "../spirv/read.ts";
import { type AssembleOptions, assembleText } from "../spirv/text/assemble.ts";
import { type DisassembleOptions, type Disassembly, disassembleBinary } from "../spirv/text/disassemble.ts";
import { checkModule, checkOptions, flag, type OptionChecks } from "./arguments.ts";

export type { AssembleOptions, DisassembleOptions, Disassembly };

const ASSEMBLE_CHECKS: OptionChecks<AssembleOptions> = { version: (field) => field.string(), preserveIds: flag };
const DISASSEMBLE_CHECKS: OptionChecks<DisassembleOptions> = {
  rawIds: flag,
  header: flag,
  indent: flag,
  comments: flag,
  offsets: flag,
  nestedIndent: flag,
  color: flag,
};

/** SPIR-V assembly text to a little-endian binary, as spirv-as does. */
export function assemble(text: string, options: AssembleOptions = {}): Uint8Array {
  if (typeof text !== "string") throw new ShaderError({ code: "options/text", message: "the text must be a string" });
  checkOptions(options, ASSEMBLE_CHECKS);
  checkInputSize(text.length);
  return assembleText(text, options);
}

/** As `disassemble`, but a broken module is shown up to its damage, which is marked in the text and given as data. */
export function disassemblePartly(module: Uint8Array, options: DisassembleOptions = {}): Disassembly {
  checkModule(module);
  checkOptions(options, DISASSEMBLE_CHECKS);
  return disassembleBinary(readShader(module), options);
}

/** A module as text, with friendly names and indentation as spirv-dis gives by default. */
export function disassemble(module: Uint8Array, options: DisassembleOptions = {}): string {
  const { text, damage } = disassemblePartly(module, options);
  if (damage !== undefined) throw new ShaderError(damage);
  return text;
}
