import type { Builder } from "../../spirv/edit/builder.ts";
import type { Id } from "../../spirv/edit/editor.ts";
import { Op } from "../../spirv/enums.generated.ts";
import { isBelow, isZero, splitInteger } from "../origin/integers.ts";

export interface Comparison {
  readonly ok: Id;
  /** Writes the index as a word, with 0 in place of a bad one. */
  clamped(): Id;
  /** Writes what the log keeps of a bad index. */
  details(): Id[];
}

/** The index may have any integer type, and the length is a word. */
export function compareIndex(b: Builder, index: Id, length: Id): Comparison {
  const { low, high } = splitInteger(b, index);
  const isSigned = b.editor.wordOf(b.editor.typeOf(index), 3) === 1;
  const ok = high === undefined ? isBelow(b, low, length) : b.and(isBelow(b, low, length), isZero(b, high));
  return {
    ok,
    clamped: () => b.select(ok, low, b.word(0)),
    details: () => [low, high ?? (isSigned ? signOf(b, low) : b.word(0)), length],
  };
}

export function signOf(b: Builder, word: Id): Id {
  return b.binary(Op.ShiftRightArithmetic, word, b.word(31));
}
