/** Before translation: refuses the image atomics that Metal cannot do, and guards the rest. */

import { ShaderError } from "../../base/errors.ts";
import { suppressImageFaults } from "../../guard/guard-module.ts";
import { HEADER_WORDS } from "../../spirv/binary.ts";
import { Declarations, type EntryPoint } from "../../spirv/declarations.ts";
import { ImageFormat, Op, StorageClass } from "../../spirv/enums.generated.ts";
import { enumerantName } from "../../spirv/grammar.ts";
import { decodeModule, type Module } from "../../spirv/module.ts";
import { Usage } from "../interface/usage.ts";
import type { MslOptions } from "../options.ts";

interface Source {
  declarations: Declarations;
  entry: EntryPoint;
}

export function guardAtomicImages(declarations: Declarations, entry: EntryPoint, options: MslOptions): Source {
  const { module } = declarations;
  if (!hasTexelPointerType(module)) return { declarations, entry };
  const pointers = new Usage(module, entry.functionId).texelPointers;
  for (const at of pointers) checkTexelPointer(declarations, at);
  if (pointers.length === 0 || options.guardImageAtomics === false) return { declarations, entry };
  const guarded = new Declarations(decodeModule(suppressImageFaults(module)));
  return { declarations: guarded, entry: guarded.entryPoints[declarations.entryPoints.indexOf(entry)] };
}

function hasTexelPointerType({ words, firstFunction }: Module): boolean {
  for (let at = HEADER_WORDS; at < firstFunction; at += words[at] >>> 16) {
    if ((words[at] & 0xffff) === Op.TypePointer && words[at + 2] === StorageClass.Image) return true;
  }
  return false;
}

function checkTexelPointer(declarations: Declarations, at: number): void {
  const { words, definitions } = declarations.module;
  const refuse = (code: string, message: string, hint?: string): never => {
    throw new ShaderError({ code, message, hint, at: declarations.locate(at) });
  };
  const follow = (from: number, word: number): number => definitions[words[from + word]] ?? 0;
  const image = follow(follow(follow(at, 3), 1), 3);
  if (image === 0 || (words[image] & 0xffff) !== Op.TypeImage) {
    refuse("invalid/operand", "a texel pointer needs a pointer to an image");
  }
  const format: ImageFormat = words[image + 8];
  const texel = follow(follow(at, 1), 3);
  const isInteger = (words[texel] & 0xffff) === Op.TypeInt;
  const isWord = isInteger && words[texel + 2] === 32;
  const operand =
    (words[texel] & 0xffff) === Op.TypeVector ? "vector" : `${words[texel + 2]}-bit ${isInteger ? "integer" : "float"}`;
  if (format !== ImageFormat.R32ui && format !== ImageFormat.R32i) {
    const name = enumerantName("ImageFormat", format);
    const operands = isWord ? "" : ` and a ${operand} operand`;
    const message = `an image atomic needs the format R32ui or R32i, but this one has the format ${name}${operands}`;
    refuse("unsupported/atomic-format", message);
  }
  if (!isWord) {
    refuse("unsupported/atomic-operand", `an image atomic needs a 32-bit integer operand, not a ${operand}`);
  }
  if (words[image + 6] !== 0) refuse("unsupported/atomic-shape", "Metal has no atomics on multisampled images");
}
