// List scheduling before allocation, one stretch between branches at a time. It runs from the top, takes what can issue
// without waiting, and among those what heads the longest chain. A window and a register budget keep it near the
// given order, which makes it linear and keeps it from causing spills.
import { Scratch } from "../base/scratch.ts";
import { Arc, Dependences, Node, type Timing } from "./dependences.ts";
import {
  isVirtual,
  type MachineInstruction,
  type MachineProgram,
  type Operand,
  Pseudo,
  unitOf,
  wordsIn,
} from "./program.ts";

/** How far ahead of the oldest waiting instruction another may be taken. */
const WINDOW = 96;
/** A longer one is cut, which keeps its graph small. */
const LONGEST_STRETCH = 1 << 15;
/** Live words that the order may add to the given one's peak. */
const EXTRA_WORDS = 8;

const readSpace = new Scratch();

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

class Scheduler<Inst extends MachineInstruction> extends Dependences<Inst> {
  private readonly output: Inst[];
  private emitted = 0;
  /** By unit: how many reads of it are still to come. */
  private readonly readsLeft: Int32Array;
  private readonly ready: number[] = [];
  private live = 0;
  private budget = 0;

  constructor(program: MachineProgram<Inst>, timing: Timing<Inst>) {
    super(program, timing);
    this.output = this.input.slice();
    this.readsLeft = readSpace.take(program.unitCount);
  }

  run(free: number, most: number): void {
    const { input, timing } = this;
    this.budget = Math.min(most, Math.max(free, this.countReads() + EXTRA_WORDS));
    for (let i = 0; i < input.length; i++) {
      const inst = input[i];
      this.addNode(i);
      if (inst.mnemonic >= 0 && !timing.isBarrier(inst) && i - this.first < LONGEST_STRETCH) continue;
      if (i > this.first) this.arrange(i);
      this.emit(inst);
      this.startStretch(i + 1);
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

  /** Returns how many of the words had no read so far. */
  private noteReads(operand: Operand): number {
    let fresh = 0;
    if (isVirtual(operand))
      for (let unit = unitOf(operand), n = wordsIn(operand); n > 0; n--) if (this.readsLeft[unit++]++ === 0) fresh++;
    return fresh;
  }

  private measureHeights(end: number): void {
    const { nodes, arcs } = this;
    for (let i = end - 1; i >= this.first; i--) {
      let height = 0;
      for (let arc = nodes[i * Node.Size + Node.Arcs]; arc !== 0; arc = arcs[arc + Arc.Next])
        height = Math.max(height, arcs[arc + Arc.Latency] + nodes[arcs[arc + Arc.To] * Node.Size + Node.Height]);
      nodes[i * Node.Size + Node.Height] = height + 1;
    }
  }

  /** Emits the instructions from `first` up to `end`. */
  private arrange(end: number): void {
    const { nodes, arcs, ready, input, timing } = this;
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
    this.output[this.emitted++] = inst;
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
