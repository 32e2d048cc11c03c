/**
 * Makes loops end after a fault, since a loop that is fed suppressed zeros may never end by itself. From its first
 * fault on, an invocation counts its iterations, and once the budget is spent it leaves each loop at the next test.
 *
 * A loop that holds a barrier must be left by the whole workgroup at once. At a barrier in each iteration, an
 * invocation that has spent its budget stamps a shared word with the number of such barriers so far, and after the
 * barrier all compare the stamp with their own count. The counts agree, so one that runs ahead changes nobody's answer.
 */

import type { Builder } from "../spirv/edit/builder.ts";
import type { Editor, Id, Inst } from "../spirv/edit/editor.ts";
import { FlowGraph, type FlowNode, type Loop } from "../spirv/edit/flow.ts";
import { type Block, type Func, markStart, mergeOf, terminatorOf } from "../spirv/edit/functions.ts";
import { addExitTest, findExitTest } from "../spirv/edit/loop-exit.ts";
import { type Replacement, rewriteFunction } from "../spirv/edit/rewrite.ts";
import { Capability, MemorySemantics, Op, Scope, StorageClass } from "../spirv/enums.generated.ts";
import { hasWorkgroups } from "../spirv/execution-modes.ts";
import type { Entry, GuardContext } from "./context.ts";
import { type Count, CountedLoops } from "./counted-loops.ts";
import { DEFAULT_LOOP_BUDGET } from "./options.ts";
import { splitInteger } from "./origin/integers.ts";
import { returnZero } from "./stop.ts";

/** Each loop with no test costs a pass over its function's blocks. */
const MAX_WORK = 1 << 24;
const NO_STAMP = 0xffffffff;
const ORDERS_SHARED_MEMORY = MemorySemantics.AcquireRelease | MemorySemantics.WorkgroupMemory;

export function hasWorkgroup({ model }: Entry): boolean {
  return hasWorkgroups(model);
}

/** Whether the function has a loop that the module came with. */
export function hasLoops(editor: Editor, fn: Func): boolean {
  return fn.blocks.some((block) => isOwnLoop(editor, block));
}

function isOwnLoop(editor: Editor, block: Block): boolean {
  return block.label < editor.module.bound && editor.opcode(mergeOf(editor, block)) === Op.LoopMerge;
}

function liesInContinueConstruct(editor: Editor, graph: FlowGraph, node: FlowNode): boolean {
  for (let above = node.dominator; above; above = above.dominator) {
    const inst = mergeOf(editor, above.block);
    if (editor.opcode(inst) !== Op.LoopMerge) continue;
    const [isPast, isContinuing] = [1, 2].map((word) => {
      const start = graph.find(editor.word(inst, word));
      return start !== undefined && graph.dominates(start, node);
    });
    if (isContinuing && !isPast) return true;
  }
  return false;
}

interface Plan {
  readonly replacements: Map<Inst, Replacement>;
  /** The counted loops, each with the block before it. */
  readonly charges: [Block, Count][];
}

export class LoopCutter {
  /** Whether any loop has a test of the budget. */
  hasCut = false;
  private readonly withBarriers: Set<Func>;
  private readonly voters = new Set<Func>();
  private work = 0;

  constructor(private readonly cx: GuardContext) {
    const direct = cx.editor.functions.filter((fn) =>
      fn.blocks.some(({ code }) => code.some((inst) => this.isBarrier(inst))),
    );
    this.withBarriers = cx.calls.withCallers(direct);
  }

  /** Where every loop is short, nothing reads the budget, so none is charged to it. */
  cut(functions: readonly Func[]): void {
    const plans = functions.map((fn) => this.planFunction(fn));
    if (!this.hasCut) return;
    for (const [i, { replacements, charges }] of plans.entries()) {
      for (const [block, count] of charges)
        replacements.set(markStart(this.cx.editor, block), (b) => this.charge(b, count));
      if (replacements.size > 0) rewriteFunction(this.cx.editor, functions[i], replacements);
    }
  }

  private planFunction(fn: Func): Plan {
    const { editor } = this.cx;
    const headers = fn.blocks.filter((block) => isOwnLoop(editor, block)).map((block) => block.label);
    let graph = new FlowGraph(editor, fn);
    const loopAt = (label: Id): Loop | undefined => graph.loopAt(graph.find(label) as FlowNode);
    const workBefore = this.work;
    for (const label of headers) {
      const loop = loopAt(label);
      if (!loop || loop.merge.rank < 0 || findExitTest(editor, graph, loop)) continue;
      this.countPass(fn, loop);
      addExitTest(editor, graph, loop);
    }
    if (this.work > workBefore) graph = new FlowGraph(editor, fn);
    const plan: Plan = { replacements: new Map(), charges: [] };
    const counted = new CountedLoops(editor, graph, this.shortLoop);
    const loops = headers.flatMap((label) => loopAt(label) ?? []);
    if (this.withBarriers.has(fn)) graph.checkVisits(loops);
    for (const loop of loops) this.plan(fn, graph, counted, loop, plan);
    return plan;
  }

  private countPass(fn: Func, { header }: Loop): void {
    this.work += fn.blocks.length;
    if (this.work <= MAX_WORK) return;
    const message = "the shader has too many loops with no test of their own";
    this.cx.refuse(mergeOf(this.cx.editor, header.block), "too-many-loops", message, "Turn the loop budget off.");
  }

  /** Whether the entry point has to start with `clearStamp`. */
  votesIn(entry: Entry): boolean {
    return [...this.voters].some((fn) => entry.reaches.has(fn));
  }

  /** Tells the log if a loop was cut. It comes before each end of the invocation. */
  reportCut(b: Builder): void {
    const { cx } = this;
    cx.call(b, "reportCut", 0, [], (b) =>
      cx.log.markLoopCut(b, b.test(Op.UGreaterThan, b.load(this.iterations), b.word(this.budget))),
    );
  }

  clearStamp(b: Builder): void {
    b.emit(Op.AtomicStore, this.stamp, b.word(Scope.Workgroup), b.word(0), b.word(NO_STAMP));
    barrier(b);
  }

  private plan(fn: Func, graph: FlowGraph, counted: CountedLoops, loop: Loop, { replacements, charges }: Plan): void {
    const { editor } = this.cx;
    const test = findExitTest(editor, graph, loop);
    const count = test && counted.countOf(loop, test);
    if (count) {
      charges.push([(loop.header.dominator as FlowNode).block, count]);
      if (count.limit === undefined) return;
    }
    this.hasCut = true;
    const nodes = this.withBarriers.has(fn) ? graph.between(loop.header, loop.latch) : [];
    const waits = nodes.some(({ block }) => block.code.some((inst) => this.mayWait(inst)));
    const own = nodes
      .filter((node) => graph.dominates(node, loop.latch))
      .flatMap(({ block }) => block.code)
      .find((inst) => this.isBarrier(inst) && ordersSharedMemory(editor, inst));
    if (waits) this.allowVote(fn, mergeOf(editor, loop.header.block));
    if (own !== undefined) replacements.set(own, (b) => this.vote(b, () => b.add(own)));
    const goesOn = (b: Builder, wouldGoOn: Id): Id => {
      const alone = this.spend(b, wouldGoOn);
      if (!waits) return alone;
      if (own === undefined) this.vote(b, () => barrier(b));
      return b.and(wouldGoOn, b.not(b.load(this.cx.state("groupIsCut", b.types.bool))));
    };
    if (test) {
      replacements.set(terminatorOf(test.block), (b, branch) => {
        const leavesOnTrue = editor.word(branch, 2) === loop.merge.block.label;
        const wouldGoOn = leavesOnTrue ? b.not(editor.word(branch, 1)) : editor.word(branch, 1);
        // The driver decides this when it specializes the shader.
        const isLong = count?.limit && b.test(Op.UGreaterThan, count.limit, b.word(this.shortLoop));
        editor.setWord(
          branch,
          1,
          isLong ? b.valueIf(isLong, wouldGoOn, () => goesOn(b, wouldGoOn)) : goesOn(b, wouldGoOn),
        );
        if (leavesOnTrue) swapTargets(editor, branch);
        b.add(branch);
      });
      return;
    }
    // Nothing follows a loop that only a return can leave.
    this.countPass(fn, loop);
    if (liesInContinueConstruct(editor, graph, loop.header)) {
      const message = "this loop has no exit, and lies in the continue construct of another, which no return may leave";
      this.cx.refuse(mergeOf(editor, loop.header.block), "endless-loop", message, "Turn the loop budget off.");
    }
    replacements.set(markStart(editor, loop.header.block), (b) =>
      b.ifThen(b.not(goesOn(b, b.types.boolean(true))), () => returnZero(b, fn)),
    );
  }

  /** A short loop pays in advance, with no branch. Were it free, it would multiply the budget of a loop around it. */
  private charge(b: Builder, { limit, iterations }: Count): void {
    const length = limit === undefined ? b.word(iterations) : splitInteger(b, limit).low;
    const budget = b.word(this.budget);
    const before = b.load(this.iterations);
    const after = b.binary(Op.IAdd, before, length);
    const pays = b.and(
      b.test(Op.INotEqual, b.load(this.cx.log.firstFault), b.word(0)),
      b.test(Op.ULessThan, before, budget),
      b.test(Op.ULessThanEqual, length, b.word(this.shortLoop)),
    );
    b.store(this.iterations, b.select(pays, b.select(b.test(Op.ULessThan, after, budget), after, budget), before));
  }

  /**
   * Whether the invocation goes on with the loop. The answer is the loop's own test and one more, and no phi: NVIDIA's
   * driver makes some loops endless when a phi decides whether they are left.
   */
  private spend(b: Builder, wouldGoOn: Id): Id {
    const isCounted = b.and(wouldGoOn, b.test(Op.INotEqual, b.load(this.cx.log.firstFault), b.word(0)));
    const spent = b.binary(Op.IAdd, b.load(this.iterations), b.select(isCounted, b.word(1), b.word(0)));
    b.store(this.iterations, spent);
    return b.and(wouldGoOn, b.test(Op.ULessThanEqual, spent, b.word(this.budget)));
  }

  private vote(b: Builder, wait: () => void): void {
    const { cx } = this;
    const { u32, bool } = b.types;
    const scope = b.word(Scope.Workgroup);
    const count = b.load(cx.state("barriers", u32));
    const next = b.binary(Op.IAdd, count, b.word(1));
    b.ifThen(b.test(Op.UGreaterThan, b.load(this.iterations), b.word(this.budget)), () => {
      b.op(Op.AtomicUMin, u32, this.stamp, scope, b.word(0), count);
    });
    wait();
    const stamp = b.op(Op.AtomicLoad, u32, this.stamp, scope, b.word(0));
    b.store(cx.state("groupIsCut", bool), b.test(Op.ULessThan, stamp, next));
    b.store(cx.state("barriers", u32), next);
  }

  private allowVote(fn: Func, loop: Inst): void {
    const { cx } = this;
    const hasNoRoom =
      cx.editor.hasCapability(Capability.WorkgroupMemoryExplicitLayoutKHR) ||
      cx.entriesReaching(fn).some((entry) => !hasWorkgroup(entry));
    if (hasNoRoom) {
      const message = "this loop holds a barrier, and the shader has no shared memory in which to agree on leaving it";
      cx.refuse(loop, "barrier-loop", message, "Turn the loop budget off.");
    }
    this.voters.add(fn);
  }

  private get budget(): number {
    return typeof this.cx.options.loopBudget === "number" ? this.cx.options.loopBudget : DEFAULT_LOOP_BUDGET;
  }

  /** A counted loop of up to this many iterations runs to its end, even once the budget is spent. */
  private get shortLoop(): number {
    return Math.min(this.budget, DEFAULT_LOOP_BUDGET) >> 6;
  }

  /** Iterations since the first fault. More than the budget once a loop was cut. */
  private get iterations(): Id {
    return this.cx.state("iterations", this.cx.editor.types.u32);
  }

  private get stamp(): Id {
    const { cx } = this;
    return cx.once("stamp", () => cx.variable("stamp", StorageClass.Workgroup, cx.editor.types.u32));
  }

  private isBarrier(inst: Inst): boolean {
    const { editor } = this.cx;
    return (
      editor.opcode(inst) === Op.ControlBarrier && editor.constantValue(editor.word(inst, 1)) !== BigInt(Scope.Subgroup)
    );
  }

  private mayWait(inst: Inst): boolean {
    const { editor, calls } = this.cx;
    const isOwnCall = editor.opcode(inst) === Op.FunctionCall && editor.word(inst, 3) < editor.module.bound;
    return isOwnCall ? this.withBarriers.has(calls.callee(inst)) : this.isBarrier(inst);
  }
}

/** Negating the condition would do, but NVIDIA's driver leaves some loops too soon on a negated `and`. */
function swapTargets(editor: Editor, branch: Inst): void {
  for (let word = 2; word + 1 < editor.wordCount(branch); word += 2) {
    const first = editor.word(branch, word);
    editor.setWord(branch, word, editor.word(branch, word + 1));
    editor.setWord(branch, word + 1, first);
  }
}

function ordersSharedMemory(editor: Editor, barrier: Inst): boolean {
  const semantics = Number(editor.constantValue(editor.word(barrier, 3)) ?? 0);
  const scope = editor.constantValue(editor.word(barrier, 2)) ?? Scope.Invocation;
  return (semantics & ORDERS_SHARED_MEMORY) === ORDERS_SHARED_MEMORY && scope <= Scope.Workgroup;
}

function barrier(b: Builder): void {
  b.emit(Op.ControlBarrier, b.word(Scope.Workgroup), b.word(Scope.Workgroup), b.word(ORDERS_SHARED_MEMORY));
}
