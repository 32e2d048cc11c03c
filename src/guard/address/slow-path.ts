/** The slow path of the bounds profile, which alone decides that an access is bad, and reports it. */
import type { Builder } from "../../spirv/edit/builder.ts";
import type { Id } from "../../spirv/edit/editor.ts";
import { Op } from "../../spirv/enums.generated.ts";
import type { GuardContext } from "../context.ts";
import { AddressFault, Permission, WINDOW_BYTES_LIMIT } from "../layout.ts";
import { isZero } from "../origin/integers.ts";
import { type Access, addressOfAccess, PERMISSIONS, sizeOf, wordStepOf } from "./accesses.ts";
import { ADDRESS_RECORD, reportAddress, WRAPPED } from "./fault-buffer.ts";
import { isMisaligned, longAt, widen, wordsOfLong, wrapped } from "./numbers.ts";
import { firstReason, type Judgement, judge, RangeTable, tableHeader } from "./table.ts";
import { lastWindow } from "./window.ts";

/** Beside the permissions that an access needs: its offset did not fit in 64 bits. */
const WILD = 4;

export interface Check {
  readonly access: Access;
  readonly site: number;
  /** The root's address. */
  readonly root: Id;
}

/**
 * Gives a bit for each bad access, or for a single access its reason. With `remembers`, it sets the last window.
 *
 * A single access notes its fault for later. Several have too much to note: a loop takes them in turn, so that the search
 * and the report are there once. Until its turn an access keeps only its index, since registers held here slow the fast
 * path too.
 */
export function checkSlowly(cx: GuardContext, b: Builder, checks: readonly Check[], remembers: boolean): Id {
  const { types } = b;
  const operands = checks.map(({ access, site, root }) => {
    const { bytes, isWild } = sizeOf(b, access);
    const needed = PERMISSIONS[access.kind];
    const flags = isWild === undefined ? b.word(needed) : b.select(isWild, b.word(needed | WILD), b.word(needed));
    const step = wordStepOf(b.editor, access);
    const offset =
      step || access.steps.length === 0 ? types.long(access.offset) : addressOfAccess(b, access, types.long(0));
    const index = step ? b.op(Op.Bitcast, types.u32, step.index) : b.word(0);
    return [root, offset, index, types.long(step?.stride ?? 0), bytes, flags, b.word(site)];
  });
  const header = tableHeader(cx, b);
  const check = ([root, offset, index, stride, bytes, flags]: Id[]): [reason: Id, ...facts: Id[]] => {
    const start = offset === types.long(0) ? root : b.binary(Op.IAdd, root, offset);
    const address =
      index === b.word(0) ? start : b.binary(Op.IAdd, start, b.binary(Op.IMul, widen(b, index, Op.SConvert), stride));
    const name = remembers ? "checkAndRemember" : "checkBounds";
    const reason = cx.call(b, name, types.u32, [root, address, bytes, flags, header], (b, ...values) =>
      decide(cx, b, values, remembers),
    );
    const rootWords = wordsOfLong(b, root);
    return [reason, ...(address === root ? rootWords : wordsOfLong(b, address)), bytes, ...rootWords];
  };
  const [first, ...others] = operands;
  if (others.length === 0) {
    const words = check(first);
    cx.notes.add(b, checks[0].site, b.not(isZero(b, words[0])), words, ADDRESS_RECORD);
    return words[0];
  }
  const [, bad] = b.loop(
    [b.word(0), b.word(0)],
    ([turn]) => b.test(Op.ULessThan, turn, b.word(operands.length)),
    ([turn, bad]) => {
      let values = first;
      others.forEach((own, i) => {
        const isOwn = b.test(Op.IEqual, turn, b.word(i + 1));
        values = values.map((value, k) => (own[k] === first[k] ? value : b.select(isOwn, own[k], value)));
      });
      const [reason, ...facts] = check(values);
      const isBad = b.not(isZero(b, reason));
      const site = values[values.length - 1];
      b.ifThen(isBad, () =>
        cx.call(b, "reportAddress", 0, [site, reason, ...facts], (b, site, reason, ...facts) =>
          reportAddress(cx, b, site, reason, facts),
        ),
      );
      const bit = b.select(isBad, b.word(1), b.word(0));
      return [
        b.binary(Op.IAdd, turn, b.word(1)),
        b.binary(Op.BitwiseOr, bad, b.binary(Op.ShiftLeftLogical, bit, turn)),
      ];
    },
  );
  return bad;
}

/** Gives the reason why the access is bad, or 0. */
function decide(cx: GuardContext, b: Builder, [root, address, bytes, flags, header]: Id[], remembers: boolean): Id {
  const needed = b.binary(Op.BitwiseAnd, flags, b.word(PERMISSIONS.atomic));
  const table = new RangeTable(cx, b, header);
  const fromRange = b.valueIf(table.hasRanges, b.word(0), () => {
    const [row, rootRow] = table.bisect([address, root]);
    const range = judge(b, table.range(row), address, bytes, needed);
    const holdsRoot = (begin: Id, end: Id): Id =>
      b.and(b.test(Op.ULessThanEqual, begin, root), b.test(Op.ULessThanEqual, root, end));
    const home = table.row(rootRow);
    const hasStrayed = b.and(
      holdsRoot(longAt(b, home, 0), longAt(b, home, 2)),
      b.not(holdsRoot(range.begin, range.end)),
    );
    if (remembers) remember(cx, b, range);
    return firstReason(b, [[hasStrayed, AddressFault.Unmapped]], range.reason);
  });
  const hasWrapped = b.or(b.test(Op.INotEqual, flags, needed), wrapped(b, root, address));
  const isUnaligned = b.and(b.test(Op.IEqual, needed, b.word(PERMISSIONS.atomic)), isMisaligned(b, address, bytes));
  return firstReason(
    b,
    [
      [hasWrapped, WRAPPED],
      [isUnaligned, AddressFault.Unaligned],
    ],
    table.verdict(address, bytes, fromRange),
  );
}

function remember(cx: GuardContext, b: Builder, range: Judgement): void {
  const size = b.binary(Op.ISub, range.end, range.begin);
  const isSmall = b.test(Op.ULessThan, size, b.types.long(WINDOW_BYTES_LIMIT));
  const usable = b.select(isSmall, b.op(Op.UConvert, b.types.u32, size), b.word(WINDOW_BYTES_LIMIT));
  const granted = b.select(b.test(Op.IEqual, range.reason, b.word(0)), range.permissions, b.word(0));
  const sizes = [Permission.Read, Permission.Write].map((bit) =>
    b.select(b.test(Op.IEqual, b.binary(Op.BitwiseAnd, granted, b.word(bit)), b.word(0)), b.word(0), usable),
  );
  b.store(lastWindow(cx, b), b.vector(...wordsOfLong(b, range.begin), ...sizes));
}
