/**
 * The bounds profile: an access lies wholly in one range or does not happen.
 *
 * The fast path finds a window of the range that holds the root of the access chain, with one load from the index or
 * none, and from it the room after the root. Most sites then cost one 32-bit comparison. Whatever it cannot show to be
 * good goes to the slow path, which alone decides and reports.
 */

import type { Builder } from "../../spirv/edit/builder.ts";
import type { Id, Inst } from "../../spirv/edit/editor.ts";
import { type Func, mergeOf } from "../../spirv/edit/functions.ts";
import { Op } from "../../spirv/enums.generated.ts";
import type { GuardContext } from "../context.ts";
import { AddressFault, Permission, RANGE_INDEX_HEADER, RANGE_WINDOW, WINDOW_BYTES_LIMIT, wordOf } from "../layout.ts";
import type { Guard, Site } from "../site.ts";
import { unspeculated } from "../speculation.ts";
import type { Stops } from "../stop.ts";
import { type Access, findAccesses, PERMISSIONS, spanOf } from "./accesses.ts";
import { markWritten, reportAddress } from "./fault-buffer.ts";
import { TensorLayouts } from "./matrices.ts";
import { addressOf, isMisaligned, longAt, rowType, widen, wordsOfLong, wrapped } from "./numbers.ts";
import { gatherRuns, type Run } from "./runs.ts";
import { firstReason, judge, RangeTable } from "./table.ts";

/** One word tells which accesses of a run are bad. */
const LONGEST_RUN = 32;
/** Beside the permissions that an access needs: its offset did not fit in 64 bits. */
const WILD = 4;

interface CheckedRun extends Run {
  readonly fn: Func;
  readonly sites: number[];
  readonly isInLoop: boolean;
  /** Once the check is written: a bit for each bad access, or for a single access its reason. */
  verdict: Id;
  /** Loads that the check does itself, all in one branch, and then their values. */
  readonly early: Access[];
  values: Id[];
}

export class BoundsGuard implements Guard {
  private readonly accesses = new Map<Site, Access>();
  /** The instructions that have another guard's check inside this one's. */
  private readonly nested = new Set<Inst>();
  private readonly tensors = new Map<Func, TensorLayouts>();
  private readonly runs = new Map<Access, CheckedRun>();

  constructor(
    private readonly cx: GuardContext,
    private readonly stops: Stops,
  ) {}

  find(fn: Func): Site[] {
    const tensors = new TensorLayouts(this.cx.editor, fn);
    this.tensors.set(fn, tensors);
    return findAccesses(this.cx.editor, fn, tensors).map((access) => {
      const rewrite = (b: Builder, _id: number, proceed: () => Id): Id => this.rewrite(b, access, proceed);
      const site: Site = { kind: "address", at: access.at, access: access.kind, variable: access.name, rewrite };
      this.accesses.set(site, access);
      return site;
    });
  }

  prepare(fn: Func, chosen: ReadonlyMap<Site, number>): void {
    const { editor } = this.cx;
    const accesses = new Map<Inst, Access>();
    const ids = new Map<Access, number>();
    const fixed = new Set<Inst>();
    for (const [site, id] of chosen) {
      const access = this.accesses.get(site);
      fixed.add(site.at);
      if (access === undefined) {
        this.nested.add(site.at);
        continue;
      }
      accesses.set(site.at, access);
      ids.set(access, id);
    }
    if (accesses.size === 0) return;
    this.tensors.get(fn)?.addShadows();
    // An invocation that stops must not have reported the accesses that it never came to.
    const longest = this.stops.canStop(fn) ? 1 : LONGEST_RUN;
    const openLoops = new Set<Id>();
    for (const block of fn.blocks) {
      const merge = mergeOf(editor, block);
      openLoops.delete(block.label);
      if (editor.opcode(merge) === Op.LoopMerge) openLoops.add(editor.word(merge, 1));
      if (!block.code.some((inst) => accesses.has(inst))) continue;
      for (const run of gatherRuns(editor, block, accesses, fixed, longest)) {
        const sites = run.accesses.map((access) => ids.get(access) ?? 0);
        const early = run.accesses
          .slice(0, run.beforeWrites)
          .filter(({ at, target }) => editor.opcode(at) === Op.Load && !target.isCoherent && !this.nested.has(at));
        const checked = { ...run, fn, sites, isInLoop: openLoops.size > 0, verdict: 0, early, values: [] };
        for (const access of run.accesses) this.runs.set(access, checked);
      }
    }
  }

  private rewrite(b: Builder, access: Access, proceed: () => Id): Id {
    const run = this.runs.get(access) as CheckedRun;
    if (run.verdict === 0) [run.verdict, ...run.values] = this.check(b, run);
    if (this.stops.canStop(run.fn)) {
      const [compare, reason] = access.kind === "read" ? [Op.INotEqual, 0] : [Op.IEqual, AddressFault.Overflow];
      this.stops.stopIf(b, run.fn, b.test(compare, run.verdict, b.word(reason)));
    }
    return run.values[run.early.indexOf(access)] ?? this.perform(b, run, run.verdict, access, proceed);
  }

  /** Does the access if the verdict allows it. */
  private perform(b: Builder, run: CheckedRun, verdict: Id, access: Access, proceed: () => Id): Id {
    const { cx } = this;
    const isAlone = run.accesses.length === 1;
    const own = isAlone ? verdict : b.binary(Op.BitwiseAnd, verdict, b.word(1 << run.accesses.indexOf(access)));
    const isGood = b.test(Op.IEqual, own, b.word(0));
    const type = cx.editor.resultType(access.at);
    const land = (): Id => {
      if (access.kind !== "read" && cx.options.trackPages) {
        const { address, bytes } = spanOf(b, access);
        markWritten(cx, b, address, bytes);
      }
      const isLoad = [Op.Load, Op.AtomicLoad].includes(cx.editor.opcode(access.at));
      return isLoad && !this.nested.has(access.at) ? unspeculated(cx, b, type, proceed) : proceed();
    };
    if (type !== 0) return b.ifElse(isGood, type, land, () => b.zero(type));
    b.ifThen(isGood, land);
    return 0;
  }

  /** Returns the verdict, and then the values of the early loads. */
  private check(b: Builder, run: CheckedRun): Id[] {
    const { cx } = this;
    const roots = new Map<string, Id>();
    const rootAddresses = run.accesses.map((access, i) => {
      const address = roots.get(run.rootKeys[i]) ?? addressOf(b, access.root);
      roots.set(run.rootKeys[i], address);
      return address;
    });
    const memo = run.isInLoop && roots.size === 1 ? b.local(rowType(b), b.types.null(rowType(b))) : undefined;
    const slowly = (): Id[] => {
      const verdict = this.checkSlowly(b, run, rootAddresses);
      if (memo !== undefined) b.store(memo, b.load(this.lastWindow(b)));
      return [verdict, ...run.early.map((access) => this.perform(b, run, verdict, access, () => b.addCopy(access.at)))];
    };
    if (cx.options.probes === false) return slowly();
    const rooms = new Map<Id, Room>();
    for (const root of roots.values()) rooms.set(root, new Room(b, root, this.windowFor(b, root, memo)));
    const fits = run.accesses.map((access, i) => (rooms.get(rootAddresses[i]) as Room).holds(access));
    const types = run.early.map(({ target }) => target.type);
    const directly = (): Id[] => [
      b.word(0),
      ...run.early.map(({ at }, i) => (i === 0 ? unspeculated(cx, b, types[0], () => b.addCopy(at)) : b.addCopy(at))),
    ];
    return b.choose(b.and(...new Set(fits)), [b.types.u32, ...types], directly, slowly);
  }

  /** A window that may hold the root. In a loop, `memo` keeps the last one. */
  private windowFor(b: Builder, root: Id, memo: Id | undefined): Id {
    const { cx } = this;
    if (cx.options.rangeIndex === false) return b.load(memo ?? this.lastWindow(b));
    const fetch = (): Id => cx.call(b, "window", rowType(b), [root], (b, root) => readIndex(cx, b, root));
    if (memo === undefined) return fetch();
    const last = b.load(memo);
    const { readable, writable } = RANGE_WINDOW.fields;
    const size = b.binary(Op.BitwiseOr, b.component(last, wordOf(readable)), b.component(last, wordOf(writable)));
    const hasLeft = b.test(Op.UGreaterThanEqual, b.binary(Op.ISub, root, longAt(b, last, 0)), widen(b, size));
    b.ifThen(hasLeft, () => b.store(memo, fetch()));
    return b.load(memo);
  }

  /** The window that the slow path last found good. */
  private lastWindow(b: Builder): Id {
    return this.cx.state("lastWindow", rowType(b));
  }

  /** A loop takes the accesses in turn, so that the slow path is there once. */
  private checkSlowly(b: Builder, run: CheckedRun, roots: readonly Id[]): Id {
    const operands = run.accesses.map((access, i) => {
      const { root, address, bytes, isWild } = spanOf(b, access, roots[i]);
      const needed = PERMISSIONS[access.kind];
      const flags = isWild === undefined ? b.word(needed) : b.select(isWild, b.word(needed | WILD), b.word(needed));
      return [root, address, bytes, flags, b.word(run.sites[i])];
    });
    const decide = (values: Id[]): Id =>
      this.cx.call(b, "checkBounds", b.types.u32, values, (b, ...values) => this.decide(b, values));
    if (operands.length === 1) return decide(operands[0]);
    const [, bad] = b.loop(
      [b.word(0), b.word(0)],
      ([turn]) => b.test(Op.ULessThan, turn, b.word(operands.length)),
      ([turn, bad]) => {
        const [first, ...others] = operands;
        let values = first;
        others.forEach((own, i) => {
          const isOwn = b.test(Op.IEqual, turn, b.word(i + 1));
          values = values.map((value, k) => (own[k] === first[k] ? value : b.select(isOwn, own[k], value)));
        });
        const bit = b.select(b.test(Op.IEqual, decide(values), b.word(0)), b.word(0), b.word(1));
        return [
          b.binary(Op.IAdd, turn, b.word(1)),
          b.binary(Op.BitwiseOr, bad, b.binary(Op.ShiftLeftLogical, bit, turn)),
        ];
      },
    );
    return bad;
  }

  /** The slow path. Returns the reason that it reported, or 0. */
  private decide(b: Builder, [root, address, bytes, flags, site]: Id[]): Id {
    const { cx } = this;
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
      b.store(this.lastWindow(b), b.vector(...wordsOfLong(b, range.begin), ...sizes));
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
}

function readIndex(cx: GuardContext, b: Builder, address: Id): Id {
  const { shift, mask } = RANGE_INDEX_HEADER.fields;
  const index = cx.buffer("rangeIndex", { width: 4, readOnly: true });
  const header = b.load(cx.element(b, index, b.word(0)));
  const granule = b.op(
    Op.UConvert,
    b.types.u32,
    b.binary(Op.ShiftRightLogical, address, b.component(header, wordOf(shift))),
  );
  const slot = b.binary(Op.BitwiseAnd, granule, b.component(header, wordOf(mask)));
  return b.load(cx.element(b, index, b.binary(Op.IAdd, slot, b.word(1))));
}

/** The bytes from a root to the end of a window: none if the root is outside it. */
class Room {
  private readonly known = new Map<string, Id>();
  private readonly offset: Id;

  constructor(
    private readonly b: Builder,
    private readonly root: Id,
    private readonly window: Id,
  ) {
    const [low, high] = wordsOfLong(b, b.binary(Op.ISub, root, longAt(b, window, wordOf(RANGE_WINDOW.fields.begin))));
    this.offset = b.select(b.test(Op.IEqual, high, b.word(0)), low, b.word(WINDOW_BYTES_LIMIT));
  }

  /** A Boolean that is true only if the access is good. */
  holds(access: Access): Id {
    const { b } = this;
    const { steps, offset, bytes, kind } = access;
    const [step] = steps;
    const last = offset + bytes - 1;
    const isSimple =
      kind !== "atomic" && !access.matrix && offset >= 0 && last < WINDOW_BYTES_LIMIT && steps.length < 2;
    if (isSimple && step === undefined) {
      return this.once(`fits ${kind} ${last}`, () => b.test(Op.UGreaterThan, this.bytes(kind), b.word(last)));
    }
    const isWord = isSimple && b.editor.wordOf(b.editor.typeOf(step.index), 2) === 32;
    if (isWord && step.stride > 0 && step.stride < WINDOW_BYTES_LIMIT) {
      const count = this.once(`count ${kind} ${last} ${step.stride}`, () => {
        const starts = this.less(this.bytes(kind), b.word(last));
        return b.binary(Op.UDiv, b.binary(Op.IAdd, starts, b.word(step.stride - 1)), b.word(step.stride));
      });
      return b.test(Op.ULessThan, step.index, count);
    }
    const span = spanOf(b, access, this.root);
    const starts = this.less(this.bytes(kind), b.binary(Op.ISub, span.bytes, b.word(1)));
    const tests = [b.test(Op.ULessThan, b.binary(Op.ISub, span.address, this.root), widen(b, starts))];
    if (span.isWild !== undefined) tests.push(b.not(span.isWild));
    if (kind === "atomic") tests.push(b.not(isMisaligned(b, span.address, span.bytes)));
    return b.and(...tests);
  }

  private bytes(kind: Access["kind"]): Id {
    const { b, window } = this;
    const { readable, writable } = RANGE_WINDOW.fields;
    return this.once(kind, () => {
      const size = b.component(window, wordOf(kind === "write" ? writable : readable));
      // Each size is 0 or the window's.
      return this.less(
        kind === "atomic" ? b.binary(Op.BitwiseAnd, size, b.component(window, wordOf(writable))) : size,
        this.offset,
      );
    });
  }

  /** A difference that stops at 0. */
  private less(from: Id, amount: Id): Id {
    const { b } = this;
    return b.select(b.test(Op.UGreaterThan, from, amount), b.binary(Op.ISub, from, amount), b.word(0));
  }

  private once(key: string, make: () => Id): Id {
    const id = this.known.get(key) ?? make();
    this.known.set(key, id);
    return id;
  }
}
