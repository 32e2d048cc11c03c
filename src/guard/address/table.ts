/** The shader's side of the range table. It is read in rows of four words: the header, then two for each range. */

import type { Builder } from "../../spirv/edit/builder.ts";
import type { Id } from "../../spirv/edit/editor.ts";
import { Op } from "../../spirv/enums.generated.ts";
import type { GuardContext } from "../context.ts";
import { AddressFault, RANGE, RANGE_TABLE_HEADER, RANGE_TABLE_VERSION, wordOf } from "../layout.ts";
import { longAt, overflows, widen } from "./numbers.ts";

/** What an invocation knows of the header. A table with n ranges is `Empty + n`. */
enum Header {
  Unread,
  Invalid,
  Empty,
}

/** A range's two rows. */
export type RangeRows = readonly [bounds: Id, target: Id];

/** The reason of the first condition that holds, or else `otherwise`. */
export function firstReason(b: Builder, tests: readonly [condition: Id, reason: number][], otherwise: Id): Id {
  return tests.reduceRight((later, [condition, reason]) => b.select(condition, b.word(reason), later), otherwise);
}

function rowsOf(cx: GuardContext): Id {
  return cx.buffer("ranges", { width: 4, readOnly: true });
}

/** What the invocation knows of the header, which it checks when it first asks. */
export function tableHeader(cx: GuardContext, b: Builder): Id {
  return cx.call(b, "header", b.types.u32, [], (b) => {
    const state = cx.state("tableHeader", b.types.u32);
    const words = cx.length(b, cx.buffer("ranges", { width: 1, readOnly: true }));
    const known = b.load(state);
    const isUnread = b.test(Op.IEqual, known, b.word(Header.Unread));
    const hasHeader = b.test(Op.UGreaterThanEqual, words, b.word(RANGE_TABLE_HEADER.size / 4));
    const otherwise = b.select(isUnread, b.word(Header.Invalid), known);
    const header = b.valueIf(b.and(isUnread, hasHeader), otherwise, () => readHeader(cx, b, words));
    b.store(state, header);
    return header;
  });
}

function readHeader(cx: GuardContext, b: Builder, words: Id): Id {
  const { version, count, entrySize, zero } = RANGE_TABLE_HEADER.fields;
  const row = b.load(cx.element(b, rowsOf(cx), b.word(0)));
  const fitting = b.binary(Op.UDiv, words, b.word(RANGE.size / 4));
  const isValid = b.and(
    b.test(Op.IEqual, b.component(row, wordOf(version)), b.word(RANGE_TABLE_VERSION)),
    b.test(Op.IEqual, b.component(row, wordOf(count)), fitting),
    b.test(Op.IEqual, b.component(row, wordOf(entrySize)), b.word(RANGE.size)),
    b.test(Op.IEqual, b.component(row, wordOf(zero)), b.word(0)),
    b.test(Op.IEqual, b.binary(Op.UMod, words, b.word(RANGE.size / 4)), b.word(RANGE_TABLE_HEADER.size / 4)),
  );
  return b.select(isValid, b.binary(Op.IAdd, fitting, b.word(Header.Empty)), b.word(Header.Invalid));
}

export class RangeTable {
  /** Whether it is valid and not empty. */
  readonly hasRanges: Id;
  private readonly rows: Id;

  constructor(
    private readonly cx: GuardContext,
    private readonly b: Builder,
    private readonly header: Id,
  ) {
    this.rows = rowsOf(cx);
    this.hasRanges = b.test(Op.UGreaterThan, this.header, b.word(Header.Empty));
  }

  /** For each key, the first row of the last range that begins at or below it, or else of the first range. */
  bisect(keys: readonly Id[]): Id[] {
    const { b } = this;
    const count = b.binary(Op.ISub, this.header, b.word(Header.Empty));
    const [, ...found] = b.loop(
      [count, ...keys.map(() => b.word(1))],
      ([left]) => b.test(Op.UGreaterThan, left, b.word(1)),
      ([left, ...rows]) => {
        const half = b.binary(Op.ShiftRightLogical, left, b.word(1));
        const halfInRows = b.binary(Op.IAdd, half, half);
        const next = rows.map((row, i) => {
          const middle = b.binary(Op.IAdd, row, halfInRows);
          return b.select(b.test(Op.ULessThanEqual, longAt(b, this.row(middle), 0), keys[i]), middle, row);
        });
        return [b.binary(Op.ISub, left, half), ...next];
      },
    );
    return found;
  }

  row(index: Id): Id {
    return this.b.load(this.cx.element(this.b, this.rows, index));
  }

  range(firstRow: Id): RangeRows {
    return [this.row(firstRow), this.row(this.b.binary(Op.IAdd, firstRow, this.b.word(1)))];
  }

  /** Puts the checks that come before the search in front of what the search gave. */
  verdict(address: Id, bytes: Id, fromRange: Id): Id {
    const { b } = this;
    return firstReason(
      b,
      [
        [b.test(Op.IEqual, this.header, b.word(Header.Invalid)), AddressFault.InvalidTable],
        [overflows(b, address, bytes), AddressFault.Overflow],
        [b.not(this.hasRanges), AddressFault.Unmapped],
      ],
      fromRange,
    );
  }
}

export interface Judgement {
  readonly begin: Id;
  readonly end: Id;
  readonly permissions: Id;
  readonly device: Id;
  /** 0 if the range allows the access. */
  readonly reason: Id;
}

/** Checks an access against the range that the search for its address gave. */
export function judge(b: Builder, [bounds, target]: RangeRows, address: Id, bytes: Id, needed: Id): Judgement {
  const { fields } = RANGE;
  const begin = longAt(b, bounds, wordOf(fields.begin));
  const end = longAt(b, bounds, wordOf(fields.end));
  const base = longAt(b, target, wordOf(fields.device) % 4);
  const permissions = b.component(target, wordOf(fields.permissions) % 4);
  const hasFlags = b.test(Op.INotEqual, b.component(target, wordOf(fields.zero) % 4), b.word(0));
  const shift = b.binary(Op.ISub, base, begin);
  const device = b.binary(Op.IAdd, address, shift);
  const past = b.binary(Op.IAdd, address, widen(b, bytes));
  const reason = firstReason(
    b,
    [
      [b.test(Op.ULessThan, address, begin), AddressFault.Unmapped],
      [b.or(hasFlags, b.test(Op.UGreaterThanEqual, begin, end)), AddressFault.InvalidTable],
      [b.test(Op.UGreaterThan, past, end), AddressFault.Unmapped],
      [b.test(Op.INotEqual, b.binary(Op.BitwiseAnd, permissions, needed), needed), AddressFault.Permission],
      [b.test(Op.IEqual, base, b.types.long(0)), AddressFault.InvalidTable],
      [b.test(Op.ULessThan, b.binary(Op.IAdd, past, shift), base), AddressFault.Overflow],
    ],
    b.word(0),
  );
  return { begin, end, permissions, device, reason };
}
