// List scheduling before allocation, one stretch between branches at a time. It runs from the top, takes what can issue
// without waiting, and among those what heads the longest chain. A window and a register budget keep it near the
// given order, which makes it linear and keeps it from causing spills.
import { grown, Scratch } from "../base/scratch.ts";
import {
  isVirtual,
  type MachineInstruction,
  type MachineProgram,
  type Operand,
  Pseudo,
  unitOf,
  wordsIn,
} from "./program.ts";

/** What the scheduler needs to know of a target. Pseudo-instructions never move, but may be consumers. */
export interface Timing<Inst extends MachineInstruction> {
  /** Whether nothing may move across the instruction. */
  isBarrier(inst: Inst): boolean;
  /** The delay slots that it fills. */
  slots(inst: Inst): number;
  /** The slots that must be filled between the two. `source` is the operand's number, or -1 for fixed state. */
  delay(producer: Inst, consumer: Inst, source: number): number;
  /** About how long a reader of the result is held up by the hardware itself. */
  latency(inst: Inst): number;
  /** A bit for each kind of fixed state, such as a memory or a flag register, below `FIXED_STATES`. */
  reads(inst: Inst): number;
  writes(inst: Inst): number;
}

const FIXED_STATES = 8;
/** How far ahead of the oldest waiting instruction another may be taken. */
const WINDOW = 96;
/** Live words that the order may add to the given one's peak. */
const EXTRA_WORDS = 8;

enum Node {
  /** Predecessors that are not placed yet, or -1 once the node is. */
  Waiting,
  Height,
  /** When its sources are there, by the count of slots and by the clock. */
  SlotReady,
  TimeReady,
  /** The head of its list of arcs. */
  Arcs,
  Size,
}

enum Arc {
  Next,
  To,
  Delay,
  Latency,
  Size,
}

const nodeSpace = new Scratch();
const producerSpace = new Scratch();
const readSpace = new Scratch();
let arcs: Int32Array = new Int32Array(1024 * Arc.Size);

/**
 * Reorders the instructions. No unit may be written after it was read within one stretch.
 * @param free Live words that cost nothing.
 * @param most Live words beyond which values spill.
 */
export function schedule<Inst extends MachineInstruction>(
  program: MachineProgram<Inst>,
  timing: Timing<Inst>,
  free: number,
  most: number,
): void {
  new Scheduler(program, timing).run(free, most);
}

class Scheduler<Inst extends MachineInstruction> {
  private readonly input: readonly Inst[];
  private readonly output: Inst[] = [];
  private readonly nodes: Int32Array;
  /** By unit: the position that last wrote it, and how many reads of it are still to come. */
  private readonly producers: Int32Array;
  private readonly readsLeft: Int32Array;
  private readonly lastWriters: number[] = new Array(FIXED_STATES).fill(-1);
  private readonly readers: number[][] = Array.from({ length: FIXED_STATES }, () => []);
  private readonly ready: number[] = [];
  private arcsUsed = 0;
  private first = 0;
  private live = 0;
  private budget = 0;

  constructor(
    private readonly program: MachineProgram<Inst>,
    private readonly timing: Timing<Inst>,
  ) {
    this.input = program.instructions;
    this.nodes = nodeSpace.take(this.input.length * Node.Size);
    this.producers = producerSpace.take(program.unitCount, -1);
    this.readsLeft = readSpace.take(program.unitCount);
  }

  run(free: number, most: number): void {
    const { input, timing } = this;
    this.budget = Math.min(most, Math.max(free, this.countReads() + EXTRA_WORDS));
    this.arcsUsed = Arc.Size;
    for (let i = 0; i < input.length; i++) {
      const inst = input[i];
      this.addNode(i);
      if (inst.mnemonic >= 0 && !timing.isBarrier(inst)) continue;
      if (i > this.first) this.arrange(i);
      this.emit(inst);
      this.first = i + 1;
      this.arcsUsed = Arc.Size;
    }
    this.program.instructions = this.output;
  }

  /** Returns the given order's peak of live words, leaving out what only branches and loops keep alive. */
  private countReads(): number {
    const { input, readsLeft } = this;
    let live = 0;
    let peak = 0;
    for (let i = input.length - 1; i >= 0; i--) {
      const { dst, src0, src1, src2, src3 } = input[i];
      for (let unit = unitOf(dst), n = isVirtual(dst) ? wordsIn(dst) : 0; n > 0; n--) if (readsLeft[unit++] > 0) live--;
      live += this.noteReads(src0) + this.noteReads(src1) + this.noteReads(src2) + this.noteReads(src3);
      if (input[i].mnemonic < 0) for (const source of this.listedSources(input[i])) live += this.noteReads(source);
      if (input[i].mnemonic === Pseudo.Label) live -= this.program.labels[input[i].imm].phis.length;
      if (live > peak) peak = live;
    }
    return peak;
  }

  private listedSources({ mnemonic, imm }: Inst): readonly Operand[] {
    if (mnemonic === Pseudo.Copy) return this.program.copies[imm];
    return mnemonic === Pseudo.Edge ? this.program.edges[imm].sources : [];
  }

  /** Returns how many of the words had no read so far. */
  private noteReads(operand: Operand): number {
    let fresh = 0;
    if (isVirtual(operand))
      for (let unit = unitOf(operand), n = wordsIn(operand); n > 0; n--) if (this.readsLeft[unit++]++ === 0) fresh++;
    return fresh;
  }

  private addNode(i: number): void {
    const { producers, timing } = this;
    const inst = this.input[i];
    const { dst } = inst;
    this.dependOn(inst.src0, i, 0);
    this.dependOn(inst.src1, i, 1);
    this.dependOn(inst.src2, i, 2);
    this.dependOn(inst.src3, i, 3);
    for (let unit = unitOf(dst), n = isVirtual(dst) ? wordsIn(dst) : 0; n > 0; n--) producers[unit++] = i;
    const writes = timing.writes(inst);
    const reads = timing.reads(inst);
    for (let state = 0, bits = reads | writes; bits !== 0; state++, bits >>= 1) {
      if (!(bits & 1)) continue;
      const writer = this.lastWriters[state];
      const readers = this.readers[state];
      if (writer >= this.first)
        this.addArc(writer, i, (reads >> state) & 1 ? timing.delay(this.input[writer], inst, -1) : 0, 0);
      if ((writes >> state) & 1) {
        for (const reader of readers) if (reader >= this.first) this.addArc(reader, i, 0, 0);
        readers.length = 0;
        this.lastWriters[state] = i;
      } else {
        readers.push(i);
      }
    }
  }

  private dependOn(operand: Operand, to: number, source: number): void {
    if (!isVirtual(operand)) return;
    const { input, timing } = this;
    for (let unit = unitOf(operand), n = wordsIn(operand), last = -1; n > 0; n--) {
      const from = this.producers[unit++];
      if (from < this.first || from === last) continue;
      this.addArc(from, to, timing.delay(input[from], input[to], source), timing.latency(input[from]));
      last = from;
    }
  }

  private addArc(from: number, to: number, delay: number, latency: number): void {
    const { nodes } = this;
    const at = this.arcsUsed;
    if (at === arcs.length) arcs = grown(arcs, 0);
    arcs[at + Arc.Next] = nodes[from * Node.Size + Node.Arcs];
    arcs[at + Arc.To] = to;
    arcs[at + Arc.Delay] = delay;
    arcs[at + Arc.Latency] = Math.max(delay, latency);
    nodes[from * Node.Size + Node.Arcs] = at;
    nodes[to * Node.Size + Node.Waiting]++;
    this.arcsUsed += Arc.Size;
  }

  private measureHeights(end: number): void {
    const { nodes } = this;
    for (let i = end - 1; i >= this.first; i--) {
      let height = 0;
      for (let arc = nodes[i * Node.Size + Node.Arcs]; arc !== 0; arc = arcs[arc + Arc.Next])
        height = Math.max(height, arcs[arc + Arc.Latency] + nodes[arcs[arc + Arc.To] * Node.Size + Node.Height]);
      nodes[i * Node.Size + Node.Height] = height + 1;
    }
  }

  /** Emits the instructions from `first` up to `end`. */
  private arrange(end: number): void {
    const { nodes, ready, input, timing } = this;
    this.measureHeights(end);
    let slot = 0;
    let time = 0;
    for (let oldest = this.first, seen = oldest; oldest < end; ) {
      for (; seen < end && seen < oldest + WINDOW; seen++)
        if (nodes[seen * Node.Size + Node.Waiting] === 0) ready.push(seen);
      const i = this.pick(oldest, slot, time);
      const node = i * Node.Size;
      const stall = Math.max(0, nodes[node + Node.SlotReady] - slot);
      slot += stall + timing.slots(input[i]);
      time = Math.max(time + stall, nodes[node + Node.TimeReady]) + 1;
      nodes[node + Node.Waiting] = -1;
      this.emit(input[i]);
      for (let arc = nodes[node + Node.Arcs]; arc !== 0; arc = arcs[arc + Arc.Next]) {
        const to = arcs[arc + Arc.To];
        const next = to * Node.Size;
        nodes[next + Node.SlotReady] = Math.max(nodes[next + Node.SlotReady], slot + arcs[arc + Arc.Delay]);
        nodes[next + Node.TimeReady] = Math.max(nodes[next + Node.TimeReady], time + arcs[arc + Arc.Latency]);
        if (--nodes[next + Node.Waiting] === 0 && to < seen) ready.push(to);
      }
      while (oldest < end && nodes[oldest * Node.Size + Node.Waiting] < 0) oldest++;
    }
  }

  /** Takes the best instruction off the ready list. The oldest one is always there, and always allowed. */
  private pick(oldest: number, slot: number, time: number): number {
    const { nodes, ready } = this;
    const isTight = this.live >= this.budget;
    let best = 0;
    let bestWait = 0x7fffffff;
    let bestRank = 0;
    for (let n = 0; n < ready.length; n++) {
      const i = ready[n];
      const node = i * Node.Size;
      const wait = Math.max(0, nodes[node + Node.SlotReady] - slot, nodes[node + Node.TimeReady] - time);
      if (wait > bestWait) continue;
      const rank = isTight ? oldest - i : nodes[node + Node.Height] * WINDOW + oldest - i;
      if (wait === bestWait && rank < bestRank) continue;
      if (isTight && i !== oldest && this.growth(this.input[i]) > 0) continue;
      best = n;
      bestWait = wait;
      bestRank = rank;
    }
    const chosen = ready[best];
    ready[best] = ready[ready.length - 1];
    ready.pop();
    return chosen;
  }

  private growth({ dst, src0, src1, src2 }: Inst): number {
    return (isVirtual(dst) ? wordsIn(dst) : 0) - this.lastReads(src0) - this.lastReads(src1) - this.lastReads(src2);
  }

  private lastReads(operand: Operand): number {
    return isVirtual(operand) && this.readsLeft[unitOf(operand)] === 1 ? wordsIn(operand) : 0;
  }

  private emit(inst: Inst): void {
    const { dst } = inst;
    this.output.push(inst);
    this.read(inst.src0);
    this.read(inst.src1);
    this.read(inst.src2);
    this.read(inst.src3);
    if (inst.mnemonic < 0) for (const source of this.listedSources(inst)) this.read(source);
    if (inst.mnemonic === Pseudo.Label) this.live += this.program.labels[inst.imm].phis.length;
    for (let unit = unitOf(dst), n = isVirtual(dst) ? wordsIn(dst) : 0; n > 0; n--)
      if (this.readsLeft[unit++] > 0) this.live++;
  }

  private read(operand: Operand): void {
    if (!isVirtual(operand)) return;
    for (let unit = unitOf(operand), n = wordsIn(operand); n > 0; n--) if (--this.readsLeft[unit++] === 0) this.live--;
  }
}
