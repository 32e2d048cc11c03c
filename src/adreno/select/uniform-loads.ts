// Loads from the constant file, and `ldc` for the uniform data that is not there.
import { NONE, type Value } from "../../ir/code.ts";
import { Access, Space, spaceOf } from "../../lane/ops.ts";
import { significantBits, zeroLowBits } from "../../lane/range.ts";
import { type Operand, partOf } from "../../machine/program.ts";
import { UNIFORM_REACH } from "../capabilities.ts";
import { Mnemonic as M } from "../isa/mnemonic.ts";
import { constant, immediate } from "../isa/operands.ts";
import { isNumber } from "../machine.ts";
import { type Descriptor, emitThrough, plus } from "./descriptors.ts";
import { extractFixed } from "./integer.ts";
import { inElements } from "./offsets.ts";
import type { Selection } from "./selection.ts";

const VEC4_SHIFT = 4;
const MAX_FIXED_VEC4 = 255;

/** A numbered slot, or a bindless descriptor. */
export type UniformBuffer = number | Descriptor;

export function bitsLoaded(flags: number): number {
  if (flags & Access.Byte) return 8;
  return flags & Access.Short ? 16 : 32;
}

/** The words of a load up to the last one that is read. */
export function wordsNeeded({ code, uses }: Selection, load: Value): number {
  return Math.min(code.type(load), 32 - Math.clz32(uses.wordsRead(load) || 1));
}

/** @param place The byte offset in the constant file. */
export function selectPromoted(s: Selection, load: Value, place: number): Operand {
  const bits = bitsLoaded(s.code.flags(load));
  const count = s.code.type(load);
  if (bits < 32) return extractFixed(s, constant(place >> 2), 8 * (place & 3), bits, false);
  if (count === 1) return constant(place >> 2);
  return s.scatter(
    load,
    Array.from({ length: count }, (_, n) => constant((place >> 2) + n)),
  );
}

function loadVec4(
  s: Selection,
  load: Value,
  buffer: UniformBuffer,
  given: Operand,
  first: number,
  count: number,
): Operand {
  const vec4 = mayPassReach(s, load) ? s.aluWith(M.min_u, given, UNIFORM_REACH / 16 - 1) : given;
  const isFixed = isNumber(vec4) && s.program.bitsOf(vec4) >>> 0 <= MAX_FIXED_VEC4;
  const place = isFixed ? vec4 : s.register(vec4);
  const dst = s.newRun(count);
  const step =
    typeof buffer === "number"
      ? s.emit(M.ldc, dst, place, immediate(buffer))
      : emitThrough(s, buffer, M.ldc, dst, place);
  step.imm = first;
  step.count = count;
  return dst;
}

export function selectUniformLoad(s: Selection, load: Value, buffer: UniformBuffer): Operand {
  return s.scatter(load, uniformWords(s, load, buffer));
}

/** `ldc` reads within one vec4, at a place in it that the instruction fixes. */
export function uniformWords(s: Selection, load: Value, buffer: UniformBuffer): Operand[] {
  const { code } = s;
  const offset = code.operand(load, 1);
  const start = code.immediate(load);
  const bits = bitsLoaded(code.flags(load));
  const needed = wordsNeeded(s, load);
  const words: Operand[] = [];
  if (offset !== NONE && zeroLowBits(code, offset) < VEC4_SHIFT) {
    for (let n = 0; n < needed; n++) words.push(pickWord(s, load, buffer, plus(s, s.operand(offset), start + 4 * n)));
    return words;
  }
  const base = inElements(s, offset, VEC4_SHIFT);
  while (words.length < needed) {
    const word = (start >> 2) + words.length;
    const count = Math.min(needed - words.length, 4 - (word & 3));
    const run = loadVec4(s, load, buffer, plus(s, base, word >> 2), word & 3, count);
    for (let n = 0; n < count; n++) words.push(partOf(run, n));
  }
  return bits < 32 ? [extractFixed(s, words[0], 8 * (start & 3), bits, false)] : words;
}

/** Whether the load may read a byte of a slotted buffer or of the table that `ldc` cannot reach. */
export function mayPassReach({ code, context, shader }: Selection, load: Value): boolean {
  const isTable = spaceOf(code.flags(load)) === Space.Table;
  const bytes = isTable ? 4 * shader.table.length : (context.bindings.bufferOf(load)?.maximumBytes ?? 0);
  if (bytes <= UNIFORM_REACH) return false;
  const offset = code.operand(load, 1);
  const furthest = offset === NONE ? 0 : 2 ** significantBits(code, offset);
  return furthest + code.immediate(load) + 4 * code.type(load) > UNIFORM_REACH;
}

function pickWord(s: Selection, load: Value, buffer: UniformBuffer, address: Operand): Operand {
  const bits = bitsLoaded(s.code.flags(load));
  const run = loadVec4(s, load, buffer, s.aluWith(M.shr_b, address, VEC4_SHIFT), 0, 4);
  const isOdd = s.aluWith(M.and_b, address, 4);
  const low = s.select(isOdd, partOf(run, 1), partOf(run, 0));
  const high = s.select(isOdd, partOf(run, 3), partOf(run, 2));
  const word = s.select(s.aluWith(M.and_b, address, 8), high, low);
  if (bits === 32) return word;
  return s.aluWith(M.and_b, s.alu(M.shr_b, word, s.aluWith(M.shl_b, address, 3)), 2 ** bits - 1);
}
