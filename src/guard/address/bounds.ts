/**
 * The bounds profile: an access lies wholly in one range or does not happen.
 *
 * The fast path finds a window of the range that holds the root of the access chain, with one load from the index or
 * none, and from it the room after the root. Most sites then cost one 32-bit comparison. Whatever it cannot show to be
 * good goes to the slow path.
 */

import type { Builder } from "../../spirv/edit/builder.ts";
import type { Id, Inst } from "../../spirv/edit/editor.ts";
import { type Func, mergeOf } from "../../spirv/edit/functions.ts";
import { Op } from "../../spirv/enums.generated.ts";
import type { GuardContext } from "../context.ts";
import { AddressFault } from "../layout.ts";
import type { Guard, Site } from "../site.ts";
import { unspeculated } from "../speculation.ts";
import type { Stops } from "../stop.ts";
import { type Access, addressOfAccess, findAccesses, hasSmallOffset, pointerTo, sizeOf } from "./accesses.ts";
import { markWritten, WRAPPED } from "./fault-buffer.ts";
import { TensorLayouts } from "./matrices.ts";
import { addressOf, rowType } from "./numbers.ts";
import { gatherRuns, type Run } from "./runs.ts";
import { checkSlowly } from "./slow-path.ts";
import { isSimple, lastWindow, Room, refresh, windowFor } from "./window.ts";

/** One word tells which accesses of a run are bad. */
const LONGEST_RUN = 32;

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
      const is = (reason: number): Id => b.test(Op.IEqual, run.verdict, b.word(reason));
      this.stops.stopIf(
        b,
        run.fn,
        access.kind === "read" ? b.not(is(0)) : b.or(is(AddressFault.Overflow), is(WRAPPED)),
      );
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
      const { editor } = cx;
      const isMarked = access.kind !== "read" && cx.options.trackPages;
      if (isMarked) markWritten(cx, b, addressOfAccess(b, access, addressOf(b, access.root)), sizeOf(b, access).bytes);
      aim(b, access, access.steps.length === 0 && hasSmallOffset(access));
      const value = proceed();
      return [Op.Load, Op.AtomicLoad].includes(editor.opcode(access.at)) ? unspeculated(cx, b, value) : value;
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
    const slowly = (): Id => {
      const checks = run.accesses.map((access, i) => ({ access, site: run.sites[i], root: rootAddresses[i] }));
      const verdict = checkSlowly(cx, b, checks, memo !== undefined || cx.options.rangeIndex === false);
      if (memo !== undefined) b.store(memo, b.load(lastWindow(cx, b)));
      return verdict;
    };
    const withLoads = (verdict: Id): Id[] => [
      verdict,
      ...run.early.map((access) => this.perform(b, run, verdict, access, () => b.addCopy(access.at))),
    ];
    if (cx.options.probes === false) return withLoads(slowly());
    const fitIn = (windowOf: (root: Id) => Id): Id => {
      const rooms = new Map<Id, Room>();
      for (const root of roots.values()) rooms.set(root, new Room(b, root, windowOf(root)));
      return b.and(...new Set(run.accesses.map((access, i) => (rooms.get(rootAddresses[i]) as Room).holds(access))));
    };
    const unless = (fits: Id, otherwise: () => Id): Id => b.valueIf(b.not(fits), b.word(0), otherwise);
    // The test of a lone access in a loop serves as that of the memo.
    const retries = memo !== undefined && run.accesses.length === 1 && cx.options.rangeIndex !== false;
    const fits = fitIn((root) => (retries ? b.load(memo) : windowFor(cx, b, root, memo)));
    const otherwise = retries
      ? () =>
          unless(
            fitIn((root) => refresh(cx, b, root, memo)),
            slowly,
          )
      : slowly;
    if (run.early.length === 0) return [unless(fits, otherwise)];
    const types = run.early.map(({ target }) => target.type);
    const directly = (): Id[] => {
      const values = run.early.map((access) => {
        aim(b, access, isSimple(b, access));
        return b.addCopy(access.at);
      });
      return [b.word(0), ...unspeculated(cx, b, values)];
    };
    return b.choose(fits, [b.types.u32, ...types], directly, () => withLoads(otherwise()));
  }
}

/** Sets the pointer of the access's next copy: its own if the offset is small, or else one to the checked address. */
function aim(b: Builder, access: Access, isSmall: boolean): void {
  const pointer = isSmall
    ? access.pointer
    : pointerTo(b, access, addressOfAccess(b, access, addressOf(b, access.root)));
  b.editor.setWord(access.at, access.pointerWord, pointer);
}
