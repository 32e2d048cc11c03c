// Indices and coordinates come in any integer type. Checks work on unsigned 32-bit words.
import type { Builder } from "../../spirv/edit/builder.ts";
import type { Id } from "../../spirv/edit/editor.ts";
import { Op } from "../../spirv/enums.generated.ts";

/** An integer of any width, read as signed as access chains do. `high` is given only for a 64-bit one. */
export function splitInteger(b: Builder, value: Id): { low: Id; high?: Id } {
  const { editor, types } = b;
  const type = editor.typeOf(value);
  const width = editor.wordOf(type, 2);
  if (width <= 32) {
    if (type === types.u32) return { low: value };
    const constant = editor.constantValue(value);
    if (constant !== undefined) return { low: b.word(Number(constant)) };
    return { low: b.op(width === 32 ? Op.Bitcast : Op.SConvert, types.u32, value) };
  }
  const halves = b.op(Op.Bitcast, types.vector(types.u32, 2), value);
  return { low: b.component(halves, 0), high: b.component(halves, 1) };
}

/** One that does not fit becomes the largest word, which is below no length. */
export function saturatedWord(b: Builder, value: Id): Id {
  const { low, high } = splitInteger(b, value);
  return high === undefined ? low : b.select(isZero(b, high), low, b.word(0xffffffff));
}

export function isZero(b: Builder, word: Id): Id {
  return b.test(Op.IEqual, word, b.word(0));
}

export function isBelow(b: Builder, word: Id, limit: Id): Id {
  return b.test(Op.ULessThan, word, limit);
}
