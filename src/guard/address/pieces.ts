/** Takes a value in memory apart into words and smaller scalars, and puts it together again. */

import type { Builder } from "../../spirv/edit/builder.ts";
import type { Id } from "../../spirv/edit/editor.ts";
import { Capability, Op } from "../../spirv/enums.generated.ts";
import { wordsOfLong } from "./numbers.ts";
import type { MemoryLayout, Placed } from "./pointers.ts";

const MAX_SCALARS = 1024;

export interface Scalar {
  readonly type: Id;
  readonly offset: number;
  readonly bytes: number;
  readonly isCoherent: boolean;
  /** Its place in the whole value, as OpCompositeExtract spells it. */
  readonly indices: readonly number[];
}

/** One 8- or 16-bit scalar, or up to four words within 16 bytes. */
export interface Piece {
  readonly offsets: number[];
  readonly bytes: number;
}

/** In the order of the type's members. */
export function scalarsOf(layout: MemoryLayout, whole: Placed): Scalar[] {
  const scalars: Scalar[] = [];
  const visit = (placed: Placed, offset: number, indices: number[]): void => {
    const bytes = layout.scalarBytes(placed.type);
    layout.spend(indices.length);
    if (bytes > 0) scalars.push({ type: placed.type, offset, bytes, isCoherent: placed.isCoherent, indices });
    if (scalars.length > MAX_SCALARS) layout.refuse(`translating it would take more than ${MAX_SCALARS} accesses`);
    for (let i = 0, count = bytes > 0 ? 0 : layout.partCount(placed); i < count; i++) {
      const part = layout.part(placed, i);
      visit(part.placed, offset + part.offset, [...indices, i]);
    }
  };
  visit(whole, 0, []);
  return scalars;
}

/** Lowest address first. A piece may leave out words only if `mayHaveGaps`. */
export function piecesOf(scalars: readonly Scalar[], mayHaveGaps: boolean): Piece[] {
  const pieces: Piece[] = [];
  for (const scalar of [...scalars].sort((p, q) => p.offset - q.offset)) {
    const bytes = Math.min(scalar.bytes, 4);
    for (let offset = scalar.offset; offset < scalar.offset + scalar.bytes; offset += 4) {
      const last = pieces.at(-1);
      const distance = last?.bytes === 4 && bytes === 4 ? offset - last.offsets[0] : 16;
      const joins = last && distance < 16 && (distance === 4 * last.offsets.length || (mayHaveGaps && distance > 0));
      if (joins) last.offsets.push(offset);
      else pieces.push({ offsets: [offset], bytes });
    }
  }
  return pieces;
}

/** The unsigned integer type of a scalar's size, with the capabilities that handling both as values needs. */
function bitsType({ editor, types }: Builder, { type, bytes }: Pick<Scalar, "type" | "bytes">): Id {
  if (bytes === 8) return types.u64;
  if (bytes < 4) editor.addCapability(bytes === 1 ? Capability.Int8 : Capability.Int16);
  const isHalf = editor.opcodeOf(type) === Op.TypeFloat && editor.wordCount(editor.definition(type)) === 3;
  if (bytes === 2 && isHalf) editor.addCapability(Capability.Float16);
  return types.type(Op.TypeInt, 8 * bytes, 0);
}

function isNumber({ editor }: Builder, type: Id): boolean {
  return editor.opcodeOf(type) === Op.TypeInt || editor.opcodeOf(type) === Op.TypeFloat;
}

/** The words of a value, by offset. A small scalar fills the low bits of its word. */
export function takeApart(b: Builder, value: Id, scalars: readonly Scalar[]): Map<number, Id> {
  const words = new Map<number, Id>();
  for (const scalar of scalars) {
    const { type, offset, bytes, indices } = scalar;
    const part = indices.length === 0 ? value : b.op(Op.CompositeExtract, type, value, ...indices);
    const unsigned = bitsType(b, scalar);
    const bits = type === unsigned ? part : b.op(isNumber(b, type) ? Op.Bitcast : Op.ConvertPtrToU, unsigned, part);
    const parts = bytes === 8 ? wordsOfLong(b, bits) : [bytes === 4 ? bits : b.op(Op.UConvert, b.types.u32, bits)];
    for (let i = 0; i < parts.length; i++) words.set(offset + 4 * i, parts[i]);
  }
  return words;
}

/** The reverse of `takeApart`. A word that is missing is 0. */
export function putTogether(b: Builder, layout: MemoryLayout, whole: Placed, words: Map<number, Id>, offset = 0): Id {
  const { type } = whole;
  const bytes = layout.scalarBytes(type);
  if (bytes === 0) {
    const parts = Array.from({ length: layout.partCount(whole) }, (_, i) => {
      const part = layout.part(whole, i);
      return putTogether(b, layout, part.placed, words, offset + part.offset);
    });
    return b.op(Op.CompositeConstruct, type, ...parts);
  }
  const unsigned = bitsType(b, { type, bytes });
  let bits = words.get(offset) ?? b.word(0);
  if (bytes === 8) bits = b.op(Op.Bitcast, unsigned, b.vector(bits, words.get(offset + 4) ?? b.word(0)));
  else if (bytes < 4) bits = b.op(Op.UConvert, unsigned, bits);
  return type === unsigned ? bits : b.op(isNumber(b, type) ? Op.Bitcast : Op.ConvertUToPtr, type, bits);
}
