// Keeps the order of selection, but for two things: loads start as early as they can, with all that they need, and
// where the next instruction would wait, a later one runs first. Either holds registers for longer, so it happens
// only as far as the budget allows at every place that the instruction passes. The budget is what costs no wave, and
// no further step of VGPRs unless there are many loads. If it holds loads back for long, a larger one is tried.
import { Scratch } from "../../base/scratch.ts";
import { Arc, Node } from "../../machine/dependences.ts";
import { Liveness } from "../../machine/liveness.ts";
import { File } from "../../machine/program.ts";
import { spill } from "../../machine/spill.ts";
import { alignUp } from "../../semantics/integer.ts";
import { type Chip, reservedSgprs, vgprsForWaves, wavesPerSimd } from "../isa/chip.ts";
import type { Instruction } from "../isa/instruction.ts";
import { Unit, unitOf } from "../isa/table.ts";
import type { AmdMachineProgram, AmdTarget } from "../machine.ts";
import { parkIdleValues } from "./parking.ts";
import { CROWDED_VGPRS, Relief } from "./relief.ts";
import { Reordering } from "./reordering.ts";
import { AmdTiming, LOAD_LATENCY, MEMORY_LATENCY, vectorPass } from "./timing.ts";

/** How far ahead of the oldest waiting instruction another may be taken. */
const WINDOW = 160;
/** Registers left for the holes between wide values. Only a load is worth the last VGPR of a step. */
const VGPR_HEADROOM = 1;
/** Where the next step would cost a wave, not even a load is. */
const WAVE_HEADROOM = 6;
/** A step of more VGPRs than this is too much to lose to one hole. */
const DEAR_STEP = 16;
const SGPR_HEADROOM = 12;
/** Allocation may yet have to spill near the limit, and it cannot spill a pinned result that was loaded early. */
const SPILL_HEADROOM = 8;
/** So many loads are worth a further step, if it costs no wave. A long step takes more. */
const MANY_LOADS = 5;
/** The VGPRs that spilling frees beyond what it must, so that reloads can start early. */
const RELOAD_ROOM = 16;
/** A larger budget has at least this many more VGPRs: three texels. */
const MORE_VGPRS = 12;
const MOST_TRIES = 3;
/** The share of its cost that a larger budget must save, and the same if it loses a wave. */
const LEAST_GAIN = 0.08;
const LEAST_GAIN_FOR_WAVE = 0.2;

const blockedSpace = new Scratch();
const readySpace = new Scratch();

/**
 * Returns how many VGPRs it has spilled.
 * @param mostWaves Per SIMD: the most that it may spill for.
 */
export function scheduleInstructions(
  chip: Chip,
  program: AmdMachineProgram,
  target: AmdTarget,
  mostWaves: number,
): number {
  const pressure: number[] = [];
  let liveness = new Liveness(program, target, pressure);
  if (liveness.peak[File.Vector] > CROWDED_VGPRS) {
    new Relief(chip, program, liveness, pressure).run();
    liveness = new Liveness(program, target, pressure);
  }
  const [sgprs, vgprs] = liveness.peak;
  const [sgprLimit, vgprLimit] = target.limits(0, 0);
  const [sgprsIfSpilled, vgprsIfSpilled] = target.limits(0, 1);
  let spilled = 0;
  if (vgprs > CROWDED_VGPRS && sgprs <= sgprsIfSpilled && vgprs <= target.mostLive[File.Vector]) {
    const allSgprs = sgprs + sgprLimit - sgprsIfSpilled + reservedSgprs(chip, true);
    if (vgprs <= vgprLimit) {
      const waves = wavesPerSimd(chip, allSgprs, vgprs + program.waveVgprs);
      const most = Math.min(mostWaves, wavesPerSimd(chip, allSgprs, 1));
      spilled = parkIdleValues(chip, program, target, liveness, pressure, waves, most);
    } else if (vgprsIfSpilled >= CROWDED_VGPRS + RELOAD_ROOM) {
      spilled = Math.max(0, spill(program, target, liveness, File.Vector, vgprsIfSpilled - RELOAD_ROOM));
    }
    if (spilled > 0) liveness = new Liveness(program, target, pressure);
  }
  const { peak } = liveness;
  if (peak[File.Scalar] <= sgprLimit && peak[File.Vector] <= (spilled > 0 ? vgprsIfSpilled : vgprLimit))
    scheduleWithBestBudget(chip, program, target, liveness, pressure);
  return spilled;
}

/** While one wave waits the others run, so a schedule's cost is its cycles over its waves. */
function scheduleWithBestBudget(
  chip: Chip,
  program: AmdMachineProgram,
  target: AmdTarget,
  liveness: Liveness<Instruction>,
  pressure: readonly number[],
): void {
  const { peak } = liveness;
  const given = program.instructions;
  let best = { instructions: given, cost: Number.POSITIVE_INFINITY, waves: 0 };
  let budget = budgetFor(chip, program, target, peak, 0);
  for (let tries = 1; ; tries++) {
    program.instructions = given;
    const scheduler = new Scheduler(chip, program, liveness, pressure.slice(), budget);
    scheduler.run();
    const { cycles, starvedCycles } = scheduler;
    const cost = cycles / budget.waves;
    if (cost > best.cost * (1 - (budget.waves < best.waves ? LEAST_GAIN_FOR_WAVE : LEAST_GAIN))) break;
    best = { instructions: program.instructions, cost, waves: budget.waves };
    const isStarved = starvedCycles > Math.max(MEMORY_LATENCY / 2, LEAST_GAIN * cycles);
    if (!isStarved || tries === MOST_TRIES) break;
    const larger = budgetFor(chip, program, target, peak, budget.vgprs + MORE_VGPRS);
    if (larger.vgprs <= budget.vgprs) break;
    budget = larger;
  }
  program.instructions = best.instructions;
}

/** The most live words, and the waves for each SIMD that they leave room for. */
interface Budget {
  sgprs: number;
  /** On behalf of a load. */
  vgprs: number;
  waves: number;
}

/** @param wanted The VGPRs to round up from, or 0 for the least budget. */
function budgetFor(
  chip: Chip,
  program: AmdMachineProgram,
  target: AmdTarget,
  peak: readonly number[],
  wanted: number,
): Budget {
  const [sgprs, vgprs] = peak;
  const [sgprLimit, vgprLimit] = target.limits(0, peak[File.VectorSlot]);
  const reserved = target.reservedVgprs(0, peak[File.VectorSlot]);
  let step = alignUp(Math.max(vgprs, Math.min(vgprLimit, wanted)) + reserved, chip.vgprGranule);
  const waves = wavesPerSimd(chip, sgprs + chip.extraSgprs, step);
  const sgprsForWaves = Math.floor(chip.sgprsPerSimd / waves / chip.sgprGranule) * chip.sgprGranule - chip.extraSgprs;
  const forSgprs = Math.min(sgprLimit, sgprsForWaves) - SGPR_HEADROOM;
  const costsWave = (): boolean => wavesPerSimd(chip, sgprs + chip.extraSgprs, step + 1) < waves;
  if (wanted === 0 && !costsWave() && countLoads(program.instructions) >= Math.max(MANY_LOADS, chip.vgprGranule / 3))
    step += chip.vgprGranule;
  if (peak[File.VectorSlot] > 0) step = vgprsForWaves(chip, waves);
  const headroom = costsWave() ? WAVE_HEADROOM : +(chip.vgprGranule > DEAR_STEP);
  const ceiling = program.pinned.size > 0 ? vgprLimit - SPILL_HEADROOM : vgprLimit;
  const forLoads = Math.min(ceiling, Math.max(vgprs, Math.min(vgprLimit, step - reserved) - headroom));
  return { sgprs: Math.max(forSgprs, sgprs - 4), vgprs: forLoads, waves };
}

function countLoads(instructions: readonly Instruction[]): number {
  let count = 0;
  for (let i = 0; i < instructions.length; i++) {
    const { mnemonic, dst } = instructions[i];
    if (mnemonic >= 0 && dst >= 0 && unitOf(mnemonic) === Unit.VectorMemory) count++;
  }
  return count;
}

class Scheduler extends Reordering {
  /** About how long a wave takes, and how much of that it waits while the budget holds a vector load back. */
  cycles: number;
  starvedCycles = 0;
  /** Whether the last pick passed over such a load. */
  private isStarved = false;
  /** Then none counts as starved: the budget cannot grow, and loads that fill it leave no room for holes. */
  private readonly spills: boolean;
  /** In the given order. */
  private readonly ready: Int32Array;
  private readyStart = 0;
  private readyEnd = 0;
  /** The last position with a height. */
  private lastHigh = -1;
  /** By position: it cannot rise until the instructions before this place are out. Negative if for want of SGPRs. */
  private readonly blockedUntil: Int32Array;

  constructor(
    chip: Chip,
    program: AmdMachineProgram,
    liveness: Liveness<Instruction>,
    private readonly pressure: number[],
    private readonly budget: Budget,
  ) {
    super(program, new AmdTiming(chip, program), liveness);
    this.spills = liveness.peak[File.VectorSlot] > 0;
    this.cycles = this.input.length * vectorPass(chip);
    this.blockedUntil = blockedSpace.take(this.input.length);
    this.ready = readySpace.take(this.input.length);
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
      if (latency >= LOAD_LATENCY && i > this.lastHigh) this.lastHigh = i;
    }
  }

  protected isWorthwhile(end: number): boolean {
    for (let i = this.first; i < end; i++) if (this.timing.latency(this.input[i]) > 0) return true;
    return false;
  }

  protected arrange(end: number): void {
    this.measureHeights(end);
    const { nodes, arcs, ready, input, timing } = this;
    let time = 0;
    let loadsDone = 0;
    for (let oldest = this.first, seen = oldest; oldest < end; ) {
      for (; seen < end && seen < oldest + WINDOW; seen++)
        if (nodes[seen * Node.Size + Node.Waiting] === 0) ready[this.readyEnd++] = seen;
      const at = this.pick(time);
      const i = ready[at];
      if (i !== oldest) this.lift(i, oldest);
      for (let n = at; n > this.readyStart; n--) ready[n] = ready[n - 1];
      this.readyStart++;
      const node = i * Node.Size;
      // A copy is mostly no instruction, so it passes its wait on.
      const start = Math.max(time, nodes[node + Node.TimeReady]);
      const done = start + timing.slots(input[i]);
      if (input[i].mnemonic >= 0) {
        this.cycles += start - time;
        if (this.isStarved) this.starvedCycles += start - time;
        time = done;
        if (nodes[node + Node.Height] >= MEMORY_LATENCY)
          loadsDone = Math.max(loadsDone, done + timing.latency(input[i]));
      }
      this.emit(i);
      for (let arc = nodes[node + Node.Arcs]; arc !== 0; arc = arcs[arc + Arc.Next]) {
        const to = arcs[arc + Arc.To];
        const next = to * Node.Size;
        nodes[next + Node.TimeReady] = Math.max(nodes[next + Node.TimeReady], done + arcs[arc + Arc.Latency]);
        if (--nodes[next + Node.Waiting] === 0 && to < seen) this.makeReady(to);
      }
      while (oldest < end && nodes[oldest * Node.Size + Node.Waiting] < 0) oldest++;
    }
    // A later stretch will wait for the loads that are still under way.
    this.cycles += Math.max(0, loadsDone - time);
  }

  private makeReady(i: number): void {
    const { ready } = this;
    let at = this.readyEnd++;
    for (; at > this.readyStart && ready[at - 1] > i; at--) ready[at] = ready[at - 1];
    ready[at] = i;
  }

  /** Returns a place in the ready list. Its first is the oldest instruction of all, which is always allowed. */
  private pick(time: number): number {
    const { nodes, ready, blockedUntil } = this;
    let best = this.readyStart;
    const oldest = ready[best];
    let bestWait = Math.max(0, nodes[oldest * Node.Size + Node.TimeReady] - time);
    let bestHeight = nodes[oldest * Node.Size + Node.Height];
    this.isStarved = false;
    for (let n = best + 1; n < this.readyEnd; n++) {
      const i = ready[n];
      if (bestWait === 0 && i > this.lastHigh) break;
      const wait = Math.max(0, nodes[i * Node.Size + Node.TimeReady] - time);
      const height = nodes[i * Node.Size + Node.Height];
      if (wait > bestWait || (wait === bestWait && height <= bestHeight)) continue;
      if (Math.abs(blockedUntil[i]) > oldest || !this.mayRise(i, oldest, height > 0)) {
        this.isStarved ||= height >= MEMORY_LATENCY && blockedUntil[i] > oldest && !this.spills;
        continue;
      }
      best = n;
      bestWait = wait;
      bestHeight = height;
    }
    return best;
  }

  private mayRise(i: number, oldest: number, servesLoad: boolean): boolean {
    const { growth, pressure, budget } = this;
    this.measureGrowth(this.input[i]);
    // The next VGPRs to come free are for the load that waits for them.
    if (this.isStarved && growth[File.Vector] > 0) return false;
    for (let file = 0; file < 2; file++) {
      if (growth[file] <= 0) continue;
      const room =
        (file === File.Scalar ? budget.sgprs : budget.vgprs - (servesLoad ? 0 : VGPR_HEADROOM)) - growth[file];
      for (let place = i - 1; place >= oldest; place--) {
        if (pressure[2 * place + file] <= room || this.nodes[place * Node.Size + Node.Waiting] < 0) continue;
        this.blockedUntil[i] = file === File.Vector ? place + 1 : -(place + 1);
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
