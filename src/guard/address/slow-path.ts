/** The slow path of the bounds profile, which alone decides that an access is bad, and reports it. */
import type { Builder } from "../../spirv/edit/builder.ts";
import type { Id } from "../../spirv/edit/editor.ts";
import { Op } from "../../spirv/enums.generated.ts";
import type { GuardContext } from "../context.ts";
import { AddressFault, Permission, WINDOW_BYTES_LIMIT } from "../layout.ts";
import { type Access, addressOfAccess, PERMISSIONS, sizeOf, wordStepOf } from "./accesses.ts";
import { reportAddress } from "./fault-buffer.ts";
import { isMisaligned, longAt, widen, wordsOfLong, wrapped } from "./numbers.ts";
import { firstReason, judge, RangeTable } from "./table.ts";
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
 * Gives a bit for each bad access, or for a single access its reason. A loop takes the accesses in turn, so that the slow
 * path is there once. Until its turn an access keeps only its index, since registers held here slow the fast path too.
 */
export function checkSlowly(cx: GuardContext, b: Builder, checks: readonly Check[]): Id {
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
  const check = ([root, offset, index, stride, ...rest]: Id[]): Id => {
    const start = b.binary(Op.IAdd, root, offset);
    const address = b.binary(Op.IAdd, start, b.binary(Op.IMul, widen(b, index, Op.SConvert), stride));
    return cx.call(b, "checkBounds", types.u32, [root, address, ...rest], (b, ...values) => decide(cx, b, values));
  };
  const [first, ...others] = operands;
  if (others.length === 0) return check(first);
  const [, bad] = b.loop(
    [b.word(0), b.word(0)],
    ([turn]) => b.test(Op.ULessThan, turn, b.word(operands.length)),
    ([turn, bad]) => {
      let values = first;
      others.forEach((own, i) => {
        const isOwn = b.test(Op.IEqual, turn, b.word(i + 1));
        values = values.map((value, k) => (own[k] === first[k] ? value : b.select(isOwn, own[k], value)));
      });
      const bit = b.select(b.test(Op.IEqual, check(values), b.word(0)), b.word(0), b.word(1));
      return [
        b.binary(Op.IAdd, turn, b.word(1)),
        b.binary(Op.BitwiseOr, bad, b.binary(Op.ShiftLeftLogical, bit, turn)),
      ];
    },
  );
  return bad;
}

/** Returns the reason that it reported, or 0. */
function decide(cx: GuardContext, b: Builder, [root, address, bytes, flags, site]: Id[]): Id {
  const needed = b.binary(Op.BitwiseAnd, flags, b.word(PERMISSIONS.atomic));
  const table = new RangeTable(cx, b);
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
    const size = b.binary(Op.ISub, range.end, range.begin);
    const isSmall = b.test(Op.ULessThan, size, b.types.long(WINDOW_BYTES_LIMIT));
    const usable = b.select(isSmall, b.op(Op.UConvert, b.types.u32, size), b.word(WINDOW_BYTES_LIMIT));
    const granted = b.select(b.test(Op.IEqual, range.reason, b.word(0)), range.permissions, b.word(0));
    const sizes = [Permission.Read, Permission.Write].map((bit) =>
      b.select(b.test(Op.IEqual, b.binary(Op.BitwiseAnd, granted, b.word(bit)), b.word(0)), b.word(0), usable),
    );
    b.store(lastWindow(cx, b), b.vector(...wordsOfLong(b, range.begin), ...sizes));
    return firstReason(b, [[hasStrayed, AddressFault.Unmapped]], range.reason);
  });
  const hasWrapped = b.or(b.test(Op.INotEqual, flags, needed), wrapped(b, root, address));
  const isUnaligned = b.and(b.test(Op.IEqual, needed, b.word(PERMISSIONS.atomic)), isMisaligned(b, address, bytes));
  const reason = firstReason(
    b,
    [
      [hasWrapped, AddressFault.Overflow],
      [isUnaligned, AddressFault.Unaligned],
    ],
    table.verdict(address, bytes, fromRange),
  );
  b.ifThen(b.test(Op.INotEqual, reason, b.word(0)), () => {
    const told = { address: b.select(hasWrapped, root, address), bytes: b.select(hasWrapped, b.word(0), bytes) };
    reportAddress(cx, b, { site, reason, root, ...told });
  });
  return reason;
}
