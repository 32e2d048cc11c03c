/**
 * Decides where an invocation reports the faults that its sites have noted: before it ends or may be ended, and wherever
 * more notes would take too many registers. Every such flush reports all that may be pending, in callers too, so faults
 * reach the host in the order of their flushes.
 */
import { Builder } from "../spirv/edit/builder.ts";
import type { Editor, Id, Inst } from "../spirv/edit/editor.ts";
import { FlowGraph, type FlowNode, latchOf } from "../spirv/edit/flow.ts";
import { type Block, type Func, mergeOf, terminatorOf } from "../spirv/edit/functions.ts";
import { Op } from "../spirv/enums.generated.ts";
import type { Entry, GuardContext } from "./context.ts";
import type { LoopCutter } from "./loops.ts";
import { MARKER, type Note } from "./notes.ts";

/** Notes that may hold a fault, in the order of their sites. */
type Pending = readonly Note[];

/** What a call does to the notes. */
interface Effect {
  readonly leaves: Pending;
  /** If so, the caller must flush its own first. */
  readonly flushes: boolean;
}

/** How many registers the pending notes may take. A report has a bit for each note, so this can be no more. */
const MOST_WORDS = 32;
/** Each exit that a pending note passes has code to report it. */
const MOST_EXITS = 2;
const NONE: Pending = [];
const NO_EVENTS: readonly Inst[] = [];
const NO_EFFECT: Effect = { leaves: NONE, flushes: false };

/** After these, the invocation may have ended or lost its right to write. */
function mayEnd(opcode: Op): boolean {
  switch (opcode) {
    case Op.Kill:
    case Op.Unreachable:
    case Op.TerminateInvocation:
    case Op.IgnoreIntersectionKHR:
    case Op.TerminateRayKHR:
    case Op.IgnoreIntersectionNV:
    case Op.TerminateRayNV:
    case Op.ReportIntersectionKHR:
    case Op.EmitMeshTasksEXT:
    case Op.DemoteToHelperInvocation:
    case Op.AbortKHR:
      return true;
    default:
      return false;
  }
}

/** These run other shaders, and a driver keeps what lives across them in memory. */
const CALLS_SHADERS = [
  Op.TraceRayKHR,
  Op.ExecuteCallableKHR,
  Op.TraceNV,
  Op.TraceMotionNV,
  Op.TraceRayMotionNV,
  Op.ExecuteCallableNV,
];

function fits(pending: Pending): boolean {
  let words = 0;
  for (const { kept } of pending) words += 1 + kept.length;
  return words <= MOST_WORDS;
}

function union(p: Pending, q: Pending): Pending {
  if (p === q || q.length === 0) return p;
  if (p.length === 0) return q;
  let both = p;
  for (const note of q) {
    let i = both.length;
    while (i > 0 && both[i - 1].site > note.site) i--;
    if (i === 0 || both[i - 1] !== note) both = both.toSpliced(i, 0, note);
  }
  return both;
}

function entrancesOf({ predecessors, rank }: FlowNode): FlowNode[] {
  return predecessors.filter((before) => before.rank > rank);
}

/** Writes the notes and their flushes, once the guards have added every branch and return. */
export function placeFlushes(cx: GuardContext, entries: readonly Entry[], cutter: LoopCutter | undefined): void {
  new Flushes(cx, cutter?.hasCut ? cutter : undefined).place(entries);
}

class Flushes {
  private readonly editor: Editor;
  private readonly writer: Builder;
  private readonly effects = new Map<Id, Effect>();
  /** By the instruction that they come before. */
  private readonly flushes = new Map<Inst, Pending>();
  private readonly exitsPassed = new Map<Note, number>();
  private readonly ends = new Set<Inst>();
  /** By block: the instructions that add or flush notes. */
  private readonly events = new Map<Block, Inst[]>();

  constructor(
    private readonly cx: GuardContext,
    private readonly cutter: LoopCutter | undefined,
  ) {
    this.editor = cx.editor;
    this.writer = new Builder(cx.editor);
  }

  place(entries: readonly Entry[]): void {
    const starts = new Set(entries.map(({ fn }) => fn));
    const functions = this.cx.calls.calleesFirst(starts);
    for (const fn of functions) this.plan(fn, starts.has(fn));
    this.assignSlots();
    for (const fn of functions) for (const block of fn.blocks) this.write(block);
  }

  private plan(fn: Func, isEntry: boolean): void {
    const { editor } = this;
    let hasEvents = false;
    for (const block of fn.blocks) hasEvents = this.findEvents(block) || hasEvents;
    if (!hasEvents && !isEntry) return;
    const graph = new FlowGraph(editor, fn);
    const reached = graph.list.length - graph.unreachable.length;
    const order = new Array<FlowNode>(reached);
    const byPlace = new Array<FlowNode>(reached);
    for (const node of graph.list) {
      if (node.rank < 0) continue;
      order[node.rank] = node;
      byPlace[node.place] = node;
    }
    const loops = this.notesInLoops(graph, byPlace);
    const after = new Array<Pending>(reached);
    const added: Note[] = [];
    const returns: FlowNode[] = [];
    const flushesBefore = this.flushes.size;
    for (let rank = order.length - 1; rank >= 0; rank--) {
      const node = order[rank];
      const latch = latchOf(node);
      const inLoop = latch && loops.get(node);
      const sources = latch ? entrancesOf(node) : node.predecessors;
      let pending = this.join(sources, after, inLoop);
      if (latch && !inLoop) {
        for (const source of sources) this.flushAfter(source, after);
        pending = NONE;
        this.flushes.set(this.endOf(latch.block), NONE);
      }
      for (const inst of this.events.get(node.block) ?? NO_EVENTS) pending = this.pass(inst, pending, added);
      after[rank] = pending;
      if (this.flushes.has(this.endOf(node.block)) || this.passesManyExits(node, pending, isEntry))
        this.flushAfter(node, after);
      const opcode = editor.opcode(terminatorOf(node.block));
      if (opcode === Op.Return || opcode === Op.ReturnValue) returns.push(node);
    }
    if (isEntry) {
      for (const node of returns) {
        this.flushAfter(node, after);
        this.ends.add(this.endOf(node.block));
      }
      return;
    }
    const leaves = this.join(returns, after, NONE);
    const flushes = this.flushes.size > flushesBefore;
    if (!flushes) for (const note of added) note.repeats = true;
    this.effects.set(fn.id, { leaves, flushes });
  }

  /** Counts the exit that the block may branch to, if any. A flush before that branch then serves both ways. */
  private passesManyExits({ successors }: FlowNode, pending: Pending, isEntry: boolean): boolean {
    if (successors.length < 2 || pending.length === 0) return false;
    let hasExit = false;
    for (const { block } of successors) {
      const opcode = this.editor.opcode(terminatorOf(block));
      hasExit ||= (isEntry && opcode === Op.Return) || mayEnd(opcode);
    }
    let most = 0;
    for (const note of hasExit ? pending : NONE) {
      const passed = (this.exitsPassed.get(note) ?? 0) + 1;
      this.exitsPassed.set(note, passed);
      most = Math.max(most, passed);
    }
    return most > MOST_EXITS;
  }

  private findEvents(block: Block): boolean {
    const { editor, cx } = this;
    const { code } = block;
    let events: Inst[] | undefined;
    for (let i = 1; i < code.length; i++) {
      const opcode = editor.opcode(code[i]);
      const isEvent =
        opcode === Op.FunctionCall
          ? this.effects.has(editor.word(code[i], 3))
          : opcode === MARKER
            ? cx.notes.marks.has(code[i])
            : opcode >= Op.ControlBarrier && this.needsFlush(opcode);
      if (!isEvent) continue;
      if (events) events.push(code[i]);
      else events = [code[i]];
    }
    if (events) this.events.set(block, events);
    return events !== undefined || (cx.options.loopBudget === false && this.isLoop(block));
  }

  /** A record is of the first fault, and a barrier says which invocation's that is. */
  private needsFlush(opcode: Op): boolean {
    if (opcode === Op.ControlBarrier) return this.cx.notes.hasRecords;
    return mayEnd(opcode) || (opcode > Op.PtrDiff && CALLS_SHADERS.includes(opcode));
  }

  private isLoop(block: Block): boolean {
    return this.editor.opcode(mergeOf(this.editor, block)) === Op.LoopMerge;
  }

  /** What is pending after an event. */
  private pass(inst: Inst, pending: Pending, added: Note[]): Pending {
    const opcode = this.editor.opcode(inst);
    const mark = this.cx.notes.marks.get(inst);
    if (mark && !mark.isRoom) {
      const [note] = mark.notes;
      note.repeats = pending.includes(note);
      added.push(note);
      return union(pending, mark.notes);
    }
    const isCall = opcode === Op.FunctionCall;
    const coming = this.notesOf(inst);
    const mustFlush = isCall ? this.effectOf(inst).flushes : !mark;
    const stays = !mustFlush && fits(union(pending, coming));
    if (!stays) this.flushes.set(inst, pending);
    if (mayEnd(opcode)) this.ends.add(inst);
    return union(stays ? pending : NONE, isCall ? coming : NONE);
  }

  private effectOf(call: Inst): Effect {
    return this.effects.get(this.editor.word(call, 3)) ?? NO_EFFECT;
  }

  private notesOf(event: Inst): Pending {
    if (this.editor.opcode(event) === Op.FunctionCall) return this.effectOf(event).leaves;
    return this.cx.notes.marks.get(event)?.notes ?? NONE;
  }

  /** By header, the notes of each loop. One that has too many, or may never end, has none listed: it must flush. */
  private notesInLoops(graph: FlowGraph, byPlace: readonly FlowNode[]): Map<FlowNode, Pending> {
    const loops = new Map<FlowNode, Pending>();
    /** By place: the header of the innermost loop around the block, its own left out. */
    const around = new Array<FlowNode | undefined>(byPlace.length);
    const headersByMerge = new Map<FlowNode, FlowNode>();
    for (const node of byPlace) {
      const { dominator } = node;
      const ended = headersByMerge.get(node);
      if (ended) around[node.place] = around[ended.place];
      else if (dominator) around[node.place] = loops.has(dominator) ? dominator : around[dominator.place];
      const loop = this.isLoop(node.block) ? graph.loopAt(node) : undefined;
      if (loop === undefined) continue;
      loops.set(node, NONE);
      headersByMerge.set(loop.merge, node);
    }
    const add = (header: FlowNode, notes: Pending | undefined): void => {
      const before = loops.get(header);
      const both = before && notes && union(before, notes);
      if (both && fits(both)) loops.set(header, both);
      else loops.delete(header);
    };
    const headers = new Set(loops.keys());
    for (let place = byPlace.length - 1; place >= 0 && headers.size > 0; place--) {
      const node = byPlace[place];
      const outer = around[place];
      const header = headers.has(node) ? node : outer;
      if (header === undefined) continue;
      for (const inst of this.events.get(node.block) ?? NO_EVENTS) add(header, this.notesOf(inst));
      if (header !== node) continue;
      if (this.cx.options.loopBudget === false && node.block.label < this.editor.module.bound) loops.delete(node);
      if (outer) add(outer, loops.get(node));
    }
    return loops;
  }

  /** What is pending where these blocks lead, beside `own`. Those whose notes do not fit flush them. */
  private join(sources: readonly FlowNode[], after: Pending[], own = NONE): Pending {
    let pending = own;
    for (const source of sources) {
      const both = union(pending, after[source.rank]);
      if (both === pending || fits(both)) pending = both;
      else this.flushAfter(source, after);
    }
    return pending;
  }

  private flushAfter({ block, rank }: FlowNode, after: Pending[]): void {
    const end = this.endOf(block);
    this.flushes.set(end, union(this.flushes.get(end) ?? NONE, after[rank]));
    after[rank] = NONE;
  }

  /** Nothing can go between a merge instruction and its branch. */
  private endOf(block: Block): Inst {
    return mergeOf(this.editor, block) || terminatorOf(block);
  }

  /** Notes that no flush has in common are never pending together, and may share their variables. */
  private assignSlots(): void {
    const sets = new Map<Note, Pending[]>();
    for (const pending of this.flushes.values()) {
      for (const note of pending) if (!sets.get(note)?.push(pending)) sets.set(note, [pending]);
    }
    const takenBy: Note[] = [];
    for (const [note, own] of sets) {
      for (const pending of own) for (const other of pending) takenBy[other.slot] = note;
      for (note.slot = 1; takenBy[note.slot] === note; ) note.slot++;
    }
  }

  private write(block: Block): void {
    const { cx, editor } = this;
    const end = this.endOf(block);
    if (!this.events.has(block) && !this.flushes.has(end)) return;
    const b = this.writer;
    b.block = { label: block.label, code: [] };
    for (const inst of block.code) {
      const pending = this.flushes.get(inst);
      if (pending?.length) cx.notes.flush(b, pending);
      if (pending && this.ends.has(inst)) this.cutter?.reportCut(b);
      const mark = editor.opcode(inst) === MARKER ? cx.notes.marks.get(inst) : undefined;
      if (mark === undefined) b.add(inst);
      else if (!mark.isRoom) cx.notes.write(b, mark.notes[0], inst, this.cutter !== undefined);
    }
    block.code = b.block.code.slice();
  }
}
