import { HEADER_WORDS } from "../spirv/binary.ts";
import { Op } from "../spirv/enums.generated.ts";
import { extendedInstructions, OperandKind } from "../spirv/grammar.ts";
import type { Module } from "../spirv/module.ts";
import { OperandReader } from "../spirv/operands.ts";

/** Khronos hands out opcodes and enumerants from this range to extensions. An unknown value outside it is damage. */
const isReserved = (value: number): boolean => value >= 4096 && value <= 0xffff;

/** Whether the module has an opcode, an enumerant or an instruction set from an extension that the grammar lacks. */
export function usesUnknownExtension(module: Module): boolean {
  const { words, definitions } = module;
  const reader = new OperandReader(words, (id) => definitions[id] ?? 0);
  for (let at = HEADER_WORDS; at < words.length; at += words[at] >>> 16) {
    const opcode = words[at] & 0xffff;
    if (reader.start(at) === undefined && isReserved(opcode)) return true;
    while (reader.next());
    if (reader.metUnknownValue() && reader.kind === OperandKind.Value && isReserved(words[reader.at])) return true;
    if (opcode !== Op.ExtInstImport) continue;
    const name = module.string(at + 2, at + (words[at] >>> 16));
    if (name.startsWith("SPV_") && extendedInstructions(name) === undefined) return true;
  }
  return false;
}
