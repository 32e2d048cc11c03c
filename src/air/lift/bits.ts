/** Values as strings of bits, for bitcasts and for memory. */
import { Op } from "../../spirv/enums.generated.ts";
import { Opcode } from "../bitcode/module.ts";
import { I32, I64, intType, shapedLike, type Type, TypeKind, vectorType } from "../bitcode/types.ts";
import { byLanes, fromParts, laneOf } from "./composites.ts";
import { integer } from "./constants.ts";
import type { Lifting } from "./context.ts";
import type { Fact } from "./facts.ts";
import { arithmetic, resize, withConstant } from "./integers.ts";
import { bitsOfPointer, pointerFromBits } from "./pointers.ts";
import { compositeValue, isNative, type Value } from "./values.ts";

const TWO_WORDS = vectorType(I32, 2);

export function joinWords(cx: Lifting, low: Value, high: Value): Value {
  return bitcast(cx, fromParts(cx, TWO_WORDS, [low, high]), I64);
}

/** The integers with a float's bits. */
export function asInteger(cx: Lifting, value: Value): Value {
  return bitcast(cx, value, shapedLike(value.type, intType(value.type.scalar.bits)));
}

/** Between scalars and vectors of one size, with no pointers. */
export function bitcast(cx: Lifting, value: Value, to: Type): Value {
  const from = value.type;
  const keepsLanes =
    from.kind === TypeKind.Vector ? to.kind === from.kind && to.length === from.length : to.kind !== TypeKind.Vector;
  if (keepsLanes && from.scalar.kind === to.scalar.kind) return value;
  if (keepsLanes && value.constant !== undefined) return integer(cx, to, value.constant);
  const isOrdinary = (type: Type): boolean => isNative(type) && type.scalar.bits === 8 * type.scalar.size;
  if (isOrdinary(from) && isOrdinary(to) && (keepsLanes || from.scalar.bits + to.scalar.bits === 96)) {
    return cx.apply(Op.Bitcast, to, value);
  }
  return new BitString(cx).append(value).takeValue(to, undefined);
}

/** A queue of bits, lowest first. */
export class BitString {
  /** Integers of up to 64 bits. */
  private readonly pieces: Value[] = [];
  private next = 0;
  /** How many bits of the next piece are gone. */
  private used = 0;

  constructor(private readonly cx: Lifting) {}

  /** A scalar or a vector. */
  append(value: Value): this {
    const { cx, pieces } = this;
    const { type, pointer } = value;
    cx.spend(1);
    if (type.kind === TypeKind.Vector) for (let i = 0; i < type.length; i++) this.append(laneOf(cx, value, i));
    else if (pointer) pieces.push(bitsOfPointer(cx, pointer));
    else if (type.bits <= 64) pieces.push(asInteger(cx, value));
    else for (const [i, word] of value.parts.entries()) pieces.push(resize(cx, word, wordType(type, i), false));
    return this;
  }

  /** An integer of up to 64 bits. Past the end are zeros. */
  take(type: Type): Value {
    const { cx, pieces } = this;
    if (type.bits === 64 && this.used === 0 && pieces[this.next]?.type.bits === 32) {
      return joinWords(cx, this.take(I32), this.take(I32));
    }
    let result: Value | undefined;
    for (let filled = 0; filled < type.bits && this.next < pieces.length; ) {
      const piece = pieces[this.next];
      const count = Math.min(piece.type.bits - this.used, type.bits - filled);
      const rest =
        piece.constant === undefined
          ? withConstant(cx, Opcode.LShr, piece, this.used)
          : integer(cx, piece.type, piece.constant >> BigInt(this.used));
      const placed = withConstant(cx, Opcode.Shl, resize(cx, rest, type, false), filled);
      result = result ? arithmetic(cx, Opcode.Or, result, placed) : placed;
      filled += count;
      this.used += count;
      if (this.used < piece.type.bits) continue;
      this.next++;
      this.used = 0;
    }
    return result ?? integer(cx, type, 0n);
  }

  /** A scalar or a vector. `fact` says where its pointers may point. */
  takeValue(type: Type, fact: Fact | undefined): Value {
    const { cx } = this;
    if (type.kind === TypeKind.Vector) return byLanes(cx, type, [], () => this.takeValue(type.element, fact));
    if (type.kind === TypeKind.Pointer) return pointerFromBits(cx, type, fact, this.take(I64));
    if (type.bits <= 64) return bitcast(cx, this.take(intType(type.bits)), type);
    const word = (_: unknown, i: number): Value => resize(cx, this.take(wordType(type, i)), I32, false);
    return compositeValue(type, Array.from({ length: Math.ceil(type.bits / 32) }, word));
  }
}

/** The bits that a word of a wide integer holds. */
function wordType(type: Type, index: number): Type {
  return intType(Math.min(32, type.bits - 32 * index));
}
