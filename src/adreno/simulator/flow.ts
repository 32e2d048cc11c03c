// Where a wave's lanes are. When they part, those with the earliest instruction go on and the others wait, until the
// wave comes to them at an instruction marked (jp).
import { type Instruction, Modifier } from "../isa/instruction.ts";
import { Mnemonic as M } from "../isa/mnemonic.ts";
import { Reg } from "../isa/operands.ts";
import { Lanes } from "./lanes.ts";
import type { Action, Step } from "./step.ts";
import type { Wave } from "./wave.ts";

export enum Status {
  Running,
  AtBarrier,
  Ended,
}

const CLUSTER_LANES = 8;

export class Flow {
  status = Status.Ended;
  /** The next instruction. */
  pc = 0;
  stepsRun = 0;
  /** The running lanes that predication leaves on. */
  active = Lanes.NONE;
  private running = this.active;
  private predicated = Lanes.ALL;
  private readonly waiting = new Map<number, Lanes>();
  private firstWaiting = Number.POSITIVE_INFINITY;

  constructor(private readonly wave: Wave) {}

  start(lanes: Lanes): void {
    this.status = Status.Running;
    this.pc = this.stepsRun = 0;
    this.predicated = Lanes.ALL;
    if (this.waiting.size > 0) this.waiting.clear();
    this.firstWaiting = Number.POSITIVE_INFINITY;
    this.run(lanes);
  }

  private run(lanes: Lanes): void {
    this.running = lanes;
    this.active = lanes.within(this.predicated);
  }

  /** Moves on to the next instruction, and takes in the lanes that wait there. */
  advance(): Step {
    const { wave } = this;
    if (this.pc > this.firstWaiting) {
      const { running, pc } = this;
      this.pc = this.firstWaiting;
      this.running = Lanes.NONE;
      this.park(running, pc);
    }
    const { pc } = this;
    const step = wave.shader.stepAt(wave, this.pc++);
    if (pc !== this.firstWaiting) return step;
    wave.step = step;
    if (!(step.inst.modifiers & Modifier.Jp))
      wave.stop("missing-join", "has lanes that wait at an instruction without (jp)");
    this.run(this.running.with(this.waiting.get(pc) ?? Lanes.NONE));
    this.waiting.delete(pc);
    this.firstWaiting = Math.min(...this.waiting.keys());
    return step;
  }

  private park(lanes: Lanes, pc: number): void {
    this.waiting.set(pc, lanes.with(this.waiting.get(pc) ?? Lanes.NONE));
    this.firstWaiting = Math.min(this.firstWaiting, pc);
    const { branch_stack: depth } = this.wave.shader.record;
    // The lanes that are about to be taken in need no entry.
    if (this.waiting.size - Number(this.waiting.has(this.pc)) <= depth) return;
    this.wave.stop("branch-stack", `has lanes that wait in more places than its branch stack of ${depth} holds`);
  }

  /** `taken` are some of the active lanes. */
  branch({ imm }: Instruction, taken: Lanes): void {
    const target = this.wave.step.index + imm;
    if (taken.isEmpty || target === this.pc) return;
    const rest = this.running.without(taken);
    if (rest.isEmpty) {
      this.pc = target;
      return;
    }
    if (target > this.pc) {
      this.park(taken, target);
      this.run(rest);
    } else {
      const next = this.pc;
      this.pc = target;
      this.park(rest, next);
      this.run(taken);
    }
  }

  predicate(lanes: Lanes): void {
    this.predicated = lanes;
    this.run(this.running);
  }

  endHelpers(): void {
    this.run(this.running.where((lane) => !this.wave.isHelper[lane]));
  }

  end(): void {
    if (this.waiting.size > 0) this.wave.stop("missing-join", "ends while some of its lanes wait");
    this.status = Status.Ended;
  }
}

/** The active lanes for which a predicate holds. */
function holding(wave: Wave, inst: Instruction, source: number): Lanes {
  return wave.active.whereSet(wave.read(inst.source(source)), (inst.modifiers & (Modifier.Neg0 << source)) === 0);
}

function onTwo(combine: (a: Lanes, b: Lanes) => Lanes): Action {
  return (wave, inst) => wave.flow.branch(inst, combine(holding(wave, inst, 0), holding(wave, inst, 1)));
}

function onVote(passes: (lanes: Lanes, active: Lanes) => boolean): Action {
  return (wave, inst) => {
    if (passes(holding(wave, inst, 0), wave.active)) wave.flow.branch(inst, wave.active);
  };
}

function predication(wanted: boolean): Action {
  return (wave) => wave.flow.predicate(Lanes.first(wave.size).whereSet(wave.read(Reg.P0), wanted));
}

export const FLOW_ACTIONS: Partial<Record<M, Action>> = {
  [M.nop]({ flow }, { modifiers }) {
    if (modifiers & Modifier.Eq) flow.endHelpers();
  },
  [M.end]: ({ flow }) => flow.end(),
  [M.kill](wave, inst) {
    for (const lane of holding(wave, inst, 0).list) wave.isHelper[lane] = 1;
  },
  [M.jump]: ({ flow }, inst) => flow.branch(inst, flow.active),
  [M.br]: (wave, inst) => wave.flow.branch(inst, holding(wave, inst, 0)),
  [M.bany]: onVote((lanes) => !lanes.isEmpty),
  [M.ball]: onVote((lanes, active) => lanes === active),
  [M.brao]: onTwo((a, b) => a.with(b)),
  [M.braa]: onTwo((a, b) => a.within(b)),
  [M.getone]: ({ flow, active }, inst) =>
    flow.branch(
      inst,
      active.where((lane) => lane !== active.list[0]),
    ),
  [M.getlast]({ flow, active }, inst) {
    const last = Math.max(...active.list.filter((lane) => (lane ^ active.list[0]) < CLUSTER_LANES));
    flow.branch(
      inst,
      active.where((lane) => lane < last),
    );
  },
  // A wave of its own has run the preamble.
  [M.shps]: ({ flow }, inst) => flow.branch(inst, flow.active),
  [M.shpe]: ({ flow }) => flow.end(),
  [M.predt]: predication(true),
  [M.predf]: predication(false),
  [M.prede]: ({ flow }) => flow.predicate(Lanes.ALL),
  [M.bar]({ flow }) {
    flow.status = Status.AtBarrier;
  },
  // Memory is coherent here.
  [M.fence]() {},
  [M.ccinv]() {},
  [M.lock]() {},
  [M.unlock]() {},
};
