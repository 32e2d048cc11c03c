// Keeps the order of selection, but for two things: loads start as early as they can, with all that they need, and
// where the next instruction would wait, a later one runs first. Either holds registers for longer, so it happens
// only as far as the budget allows at every place that the instruction passes. The budget is what costs no further
// step of VGPRs, and no wave through SGPRs.
import { Scratch } from "../../base/scratch.ts";
import { Arc, Dependences, Node } from "../../machine/dependences.ts";
import { Liveness } from "../../machine/liveness.ts";
import { File, isVirtual, type Operand, Pseudo, unitOf, wordsIn } from "../../machine/program.ts";
import { alignUp } from "../../semantics/integer.ts";
import { type Chip, wavesPerSimd } from "../isa/chip.ts";
import type { Instruction } from "../isa/instruction.ts";
import type { AmdMachineProgram, AmdTarget } from "../machine.ts";
import { AmdTiming, LOAD_LATENCY } from "./timing.ts";

/** How far ahead of the oldest waiting instruction another may be taken. */
const WINDOW = 160;
/** Registers left for the holes between wide values. Only a load is worth the last VGPR of a step. */
const VGPR_HEADROOM = 1;
const SGPR_HEADROOM = 12;

const blockedSpace = new Scratch();
const lastReadSpace = new Scratch();

export function scheduleInstructions(chip: Chip, program: AmdMachineProgram, target: AmdTarget): void {
  const pressure: number[] = [];
  const liveness = new Liveness(program, target, pressure);
  const [sgprs, vgprs] = liveness.peak;
  const [sgprLimit, vgprLimit] = target.limits(0, 0);
  if (vgprs > vgprLimit || sgprs > sgprLimit) return;
  const waves = wavesPerSimd(chip, sgprs + chip.extraSgprs, vgprs + program.waveVgprs);
  const sgprsForWaves = Math.floor(chip.sgprsPerSimd / waves / chip.sgprGranule) * chip.sgprGranule - chip.extraSgprs;
  const forSgprs = Math.min(sgprLimit, sgprsForWaves) - SGPR_HEADROOM;
  const forLoads = Math.min(vgprLimit, alignUp(vgprs + program.waveVgprs, chip.vgprGranule) - program.waveVgprs);
  new Scheduler(chip, program, liveness, pressure, [
    Math.max(forSgprs, sgprs - 4),
    forLoads,
    forLoads - VGPR_HEADROOM,
  ]).run();
}

/** The most live words: SGPRs, VGPRs on behalf of a load, and VGPRs for other work. */
type Budgets = readonly [number, number, number];

class Scheduler extends Dependences<Instruction> {
  private readonly output: Instruction[] = [];
  /** In the given order. */
  private readonly ready: number[] = [];
  /** By position: it cannot rise until the instructions before this place are out. */
  private readonly blockedUntil: Int32Array;
  /** By unit: the reads of it that are still to come in this stretch, twice, plus 1 if the last ends its life. */
  private readonly reads: Int32Array;
  /** By file: the words that the instruction at hand adds if it runs now. */
  private readonly growth = [0, 0];

  constructor(
    chip: Chip,
    program: AmdMachineProgram,
    private readonly liveness: Liveness<Instruction>,
    private readonly pressure: number[],
    private readonly budgets: Budgets,
  ) {
    super(program, new AmdTiming(chip, program));
    this.blockedUntil = blockedSpace.take(this.input.length);
    this.reads = lastReadSpace.take(program.unitCount);
  }

  run(): void {
    const { input, timing, output } = this;
    for (let i = 0; i < input.length; i++) {
      if (!timing.isBarrier(input[i])) continue;
      if (i - this.first > 2) this.arrange(i);
      else for (let n = this.first; n < i; n++) output.push(input[n]);
      output.push(input[i]);
      this.startStretch(i + 1);
    }
    this.program.instructions = output;
  }

  /** A node's height is the load latency that it and what follows from it have to wait out. */
  private prepare(end: number): void {
    const { nodes, input, reads, timing } = this;
    const { deaths, deathEnd } = this.liveness;
    for (let i = this.first; i < end; i++) {
      this.addNode(i);
      this.countReads(input[i], 2);
    }
    for (let n = deathEnd[end]; n < deathEnd[this.first]; n++) reads[deaths[n]] |= 1;
    const { arcs } = this;
    for (let i = end - 1; i >= this.first; i--) {
      let height = 0;
      for (let arc = nodes[i * Node.Size + Node.Arcs]; arc !== 0; arc = arcs[arc + Arc.Next])
        height = Math.max(height, nodes[arcs[arc + Arc.To] * Node.Size + Node.Height]);
      const latency = input[i].dst < 0 ? 0 : timing.latency(input[i]);
      nodes[i * Node.Size + Node.Height] = latency >= LOAD_LATENCY ? height + latency : height;
    }
  }

  private arrange(end: number): void {
    this.prepare(end);
    const { nodes, arcs, ready, input, timing } = this;
    let time = 0;
    for (let oldest = this.first, seen = oldest; oldest < end; ) {
      for (; seen < end && seen < oldest + WINDOW; seen++)
        if (nodes[seen * Node.Size + Node.Waiting] === 0) ready.push(seen);
      const at = this.pick(time);
      const i = ready[at];
      if (at > 0) this.lift(i, oldest);
      for (let n = at + 1; n < ready.length; n++) ready[n - 1] = ready[n];
      ready.pop();
      const node = i * Node.Size;
      // A copy is mostly no instruction, so it passes its wait on.
      const start = Math.max(time, nodes[node + Node.TimeReady]);
      const done = start + timing.slots(input[i]);
      if (input[i].mnemonic >= 0) time = done;
      nodes[node + Node.Waiting] = -1;
      this.output.push(input[i]);
      this.countReads(input[i], -2);
      for (let arc = nodes[node + Node.Arcs]; arc !== 0; arc = arcs[arc + Arc.Next]) {
        const to = arcs[arc + Arc.To];
        const next = to * Node.Size;
        nodes[next + Node.TimeReady] = Math.max(nodes[next + Node.TimeReady], done + arcs[arc + Arc.Latency]);
        if (--nodes[next + Node.Waiting] === 0 && to < seen) this.makeReady(to);
      }
      while (oldest < end && nodes[oldest * Node.Size + Node.Waiting] < 0) oldest++;
    }
    const { deaths, deathEnd } = this.liveness;
    for (let n = deathEnd[end]; n < deathEnd[this.first]; n++) this.reads[deaths[n]] = 0;
  }

  private makeReady(i: number): void {
    const { ready } = this;
    let at = ready.length;
    for (; at > 0 && ready[at - 1] > i; at--) ready[at] = ready[at - 1];
    ready[at] = i;
  }

  /** Returns a place in the ready list. Its first is the oldest instruction of all, which is always allowed. */
  private pick(time: number): number {
    const { nodes, ready, blockedUntil } = this;
    const oldest = ready[0];
    let best = 0;
    let bestWait = Math.max(0, nodes[oldest * Node.Size + Node.TimeReady] - time);
    let bestHeight = nodes[oldest * Node.Size + Node.Height];
    for (let n = 1; n < ready.length; n++) {
      const i = ready[n];
      const wait = Math.max(0, nodes[i * Node.Size + Node.TimeReady] - time);
      const height = nodes[i * Node.Size + Node.Height];
      if (wait > bestWait || (wait === bestWait && height <= bestHeight)) continue;
      if (blockedUntil[i] > oldest || !this.mayRise(i, oldest, height > 0)) continue;
      best = n;
      bestWait = wait;
      bestHeight = height;
    }
    return best;
  }

  private mayRise(i: number, oldest: number, servesLoad: boolean): boolean {
    const { growth, pressure, budgets } = this;
    this.measureGrowth(this.input[i]);
    for (let file = 0; file < 2; file++) {
      if (growth[file] <= 0) continue;
      const room = budgets[file === File.Vector && !servesLoad ? 2 : file] - growth[file];
      for (let place = i - 1; place >= oldest; place--) {
        if (pressure[2 * place + file] <= room || this.nodes[place * Node.Size + Node.Waiting] < 0) continue;
        this.blockedUntil[i] = place + 1;
        return false;
      }
    }
    return true;
  }

  private lift(i: number, oldest: number): void {
    const { growth, pressure } = this;
    this.measureGrowth(this.input[i]);
    for (let file = 0; file < 2; file++)
      if (growth[file] !== 0) for (let place = oldest; place < i; place++) pressure[2 * place + file] += growth[file];
  }

  private measureGrowth(inst: Instruction): void {
    const { growth, program } = this;
    const { dst, src0, src1, src2 } = inst;
    growth[File.Scalar] = growth[File.Vector] = 0;
    if (isVirtual(dst) && this.input[this.liveness.definedAt[unitOf(dst)]] === inst)
      growth[program.fileOf(dst)] = wordsIn(dst);
    if ((inst.mnemonic as number) === Pseudo.Copy)
      for (const source of program.copies[inst.imm]) this.noteDeaths(source, 1);
    this.noteDeaths(src0, 1 + +(src1 === src0) + +(src2 === src0));
    if (src1 !== src0) this.noteDeaths(src1, 1 + +(src2 === src1));
    if (src2 !== src0 && src2 !== src1) this.noteDeaths(src2, 1);
    this.noteDeaths(inst.src3, 1);
  }

  private noteDeaths(operand: Operand, reads: number): void {
    if (!isVirtual(operand)) return;
    for (let unit = unitOf(operand), n = wordsIn(operand); n > 0; n--, unit++)
      if (this.reads[unit] === 2 * reads + 1) this.growth[this.program.files[unit]]--;
  }

  private countReads(inst: Instruction, step: number): void {
    if ((inst.mnemonic as number) === Pseudo.Copy)
      for (const source of this.program.copies[inst.imm]) this.count(source, step);
    this.count(inst.src0, step);
    this.count(inst.src1, step);
    this.count(inst.src2, step);
    this.count(inst.src3, step);
  }

  private count(operand: Operand, step: number): void {
    if (!isVirtual(operand)) return;
    for (let unit = unitOf(operand), n = wordsIn(operand); n > 0; n--) this.reads[unit++] += step;
  }
}
