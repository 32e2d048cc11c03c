/** Arithmetic on 64-bit addresses, in the shader. */
import type { Builder } from "../../spirv/edit/builder.ts";
import type { Id } from "../../spirv/edit/editor.ts";
import { Op } from "../../spirv/enums.generated.ts";

export function addressOf(b: Builder, pointer: Id): Id {
  return b.op(Op.ConvertPtrToU, b.types.u64, pointer);
}

export function widen(b: Builder, value: Id, convert: Op.UConvert | Op.SConvert = Op.UConvert): Id {
  const isWide = b.editor.wordOf(b.editor.typeOf(value), 2) === 64;
  return b.op(isWide ? Op.Bitcast : convert, b.types.u64, value);
}

/** Whether adding the offset to the root left the address space. */
export function wrapped(b: Builder, root: Id, address: Id): Id {
  const isNegative = b.test(Op.SLessThan, b.binary(Op.ISub, address, root), b.types.long(0));
  return b.test(Op.LogicalNotEqual, isNegative, b.test(Op.ULessThan, address, root));
}

export function rowType(b: Builder): Id {
  return b.types.vector(b.types.u32, 4);
}

/** The 64-bit number in two words of a row. */
export function longAt(b: Builder, row: Id, word: number): Id {
  const pair = b.op(Op.VectorShuffle, b.types.vector(b.types.u32, 2), row, row, word, word + 1);
  return b.op(Op.Bitcast, b.types.u64, pair);
}

export function wordsOfLong(b: Builder, value: Id): [low: Id, high: Id] {
  const pair = b.op(Op.Bitcast, b.types.vector(b.types.u32, 2), value);
  return [b.component(pair, 0), b.component(pair, 1)];
}

/** Whether `address + bytes` reaches 2^64. */
export function overflows(b: Builder, address: Id, bytes: Id): Id {
  return b.test(Op.ULessThan, b.binary(Op.IAdd, address, widen(b, bytes)), address);
}

export function isMisaligned(b: Builder, address: Id, alignment: Id): Id {
  const rest = b.binary(
    Op.BitwiseAnd,
    b.op(Op.UConvert, b.types.u32, address),
    b.binary(Op.ISub, alignment, b.word(1)),
  );
  return b.test(Op.INotEqual, rest, b.word(0));
}

export function plus(b: Builder, address: Id, offset: number): Id {
  return offset === 0 ? address : b.binary(Op.IAdd, address, b.types.long(offset));
}
