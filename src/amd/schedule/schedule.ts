// Keeps the order of selection, but for two things: loads start as early as they can, with all that they need, and
// where the next instruction would wait, a later one runs first. Either holds registers for longer, so it happens
// only as far as the budget allows at every place that the instruction passes. The budget is what costs no further
// step of VGPRs, and no wave through SGPRs.
import { Scratch } from "../../base/scratch.ts";
import { Arc, Node } from "../../machine/dependences.ts";
import { Liveness } from "../../machine/liveness.ts";
import { File } from "../../machine/program.ts";
import { alignUp } from "../../semantics/integer.ts";
import { type Chip, wavesPerSimd } from "../isa/chip.ts";
import type { Instruction } from "../isa/instruction.ts";
import type { AmdMachineProgram, AmdTarget } from "../machine.ts";
import { CROWDED_VGPRS, Relief } from "./relief.ts";
import { Reordering } from "./reordering.ts";
import { AmdTiming, LOAD_LATENCY } from "./timing.ts";

/** How far ahead of the oldest waiting instruction another may be taken. */
const WINDOW = 160;
/** Registers left for the holes between wide values. Only a load is worth the last VGPR of a step. */
const VGPR_HEADROOM = 1;
/** Where the next step would cost a wave, not even a load is. */
const WAVE_HEADROOM = 4;
/** A step of more VGPRs than this is too much to lose to one hole. */
const DEAR_STEP = 16;
const SGPR_HEADROOM = 12;

const blockedSpace = new Scratch();

export function scheduleInstructions(chip: Chip, program: AmdMachineProgram, target: AmdTarget): void {
  const pressure: number[] = [];
  let liveness = new Liveness(program, target, pressure);
  if (liveness.peak[File.Vector] > CROWDED_VGPRS && new Relief(chip, program, liveness, pressure).run())
    liveness = new Liveness(program, target, pressure);
  const [sgprs, vgprs] = liveness.peak;
  const [sgprLimit, vgprLimit] = target.limits(0, 0);
  if (vgprs > vgprLimit || sgprs > sgprLimit) return;
  const waves = wavesPerSimd(chip, sgprs + chip.extraSgprs, vgprs + program.waveVgprs);
  const sgprsForWaves = Math.floor(chip.sgprsPerSimd / waves / chip.sgprGranule) * chip.sgprGranule - chip.extraSgprs;
  const forSgprs = Math.min(sgprLimit, sgprsForWaves) - SGPR_HEADROOM;
  const step = alignUp(vgprs + program.waveVgprs, chip.vgprGranule);
  const costsWave = wavesPerSimd(chip, sgprs + chip.extraSgprs, step + 1) < waves;
  const headroom = costsWave ? WAVE_HEADROOM : +(chip.vgprGranule > DEAR_STEP);
  // Allocation may yet have to spill near the limit, and it cannot spill a pinned result that was loaded early.
  const ceiling = program.pinned.size > 0 ? vgprLimit - 2 * WAVE_HEADROOM : vgprLimit;
  const forLoads = Math.min(ceiling, Math.max(vgprs, Math.min(vgprLimit, step - program.waveVgprs) - headroom));
  new Scheduler(chip, program, liveness, pressure, [
    Math.max(forSgprs, sgprs - 4),
    forLoads,
    forLoads - VGPR_HEADROOM,
  ]).run();
}

/** The most live words: SGPRs, VGPRs on behalf of a load, and VGPRs for other work. */
type Budgets = readonly [number, number, number];

class Scheduler extends Reordering {
  /** In the given order. */
  private readonly ready: number[] = [];
  /** By position: it cannot rise until the instructions before this place are out. */
  private readonly blockedUntil: Int32Array;

  constructor(
    chip: Chip,
    program: AmdMachineProgram,
    liveness: Liveness<Instruction>,
    private readonly pressure: number[],
    private readonly budgets: Budgets,
  ) {
    super(program, new AmdTiming(chip, program), liveness);
    this.blockedUntil = blockedSpace.take(this.input.length);
  }

  /** A node's height is the load latency that it and what follows from it have to wait out. */
  private measureHeights(end: number): void {
    const { nodes, arcs, input, timing } = this;
    for (let i = end - 1; i >= this.first; i--) {
      let height = 0;
      for (let arc = nodes[i * Node.Size + Node.Arcs]; arc !== 0; arc = arcs[arc + Arc.Next])
        height = Math.max(height, nodes[arcs[arc + Arc.To] * Node.Size + Node.Height]);
      const latency = input[i].dst < 0 ? 0 : timing.latency(input[i]);
      nodes[i * Node.Size + Node.Height] = latency >= LOAD_LATENCY ? height + latency : height;
    }
  }

  protected isWorthwhile(): boolean {
    return true;
  }

  protected arrange(end: number): void {
    this.measureHeights(end);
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
      this.emit(i);
      for (let arc = nodes[node + Node.Arcs]; arc !== 0; arc = arcs[arc + Arc.Next]) {
        const to = arcs[arc + Arc.To];
        const next = to * Node.Size;
        nodes[next + Node.TimeReady] = Math.max(nodes[next + Node.TimeReady], done + arcs[arc + Arc.Latency]);
        if (--nodes[next + Node.Waiting] === 0 && to < seen) this.makeReady(to);
      }
      while (oldest < end && nodes[oldest * Node.Size + Node.Waiting] < 0) oldest++;
    }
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
}
