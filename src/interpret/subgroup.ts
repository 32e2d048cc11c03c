// Runs Lane IR from top to bottom for up to 64 lanes, as src/lane/ops.ts lays down.
import { InternalError, ShaderError } from "../base/errors.ts";
import { type Environment, LANES } from "../job/engine.ts";
import { LONG_JOB_HINT } from "../job/steps.ts";
import { Barrier, Branch, LAST_ARITHMETIC, LaneOp } from "../lane/ops.ts";
import { countBits } from "../semantics/integer.ts";
import { runArithmetic, runNarrow } from "./arithmetic.ts";
import type { DescriptorTable } from "./descriptors.ts";
import { runFlushing } from "./float-mode.ts";
import { runImage } from "./images.ts";
import { fillLanes, LaneList, wordsOf } from "./lanes.ts";
import { runAtomic, runLoad, runStore } from "./memory.ts";
import { type Program, type Step, ZERO, ZERO_WORDS } from "./program.ts";
import { Uniforms } from "./uniforms.ts";

/** What differs between stages. */
export interface StageInputs {
  /** Runs a System, Attribute, Interpolate or FlatInput. */
  read(group: Subgroup, step: Step): void;
  /** The invocation that a lane is, for messages. */
  describe(group: Subgroup, lane: number): string;
}

/** Is told what subgroups are about to do. */
export interface Watcher {
  start(group: Subgroup): void;
  see(group: Subgroup, step: Step): void;
}

export interface WatchedEnvironment extends Environment {
  watcher?: Watcher;
}

/** An image instruction takes about as long as this many others. */
const IMAGE_STEPS = 32;
const NO_SHARED_MEMORY = new DataView(new ArrayBuffer(0));
const FIRST_LANE = new LaneList();
FIRST_LANE.setFirst(1);

export class Subgroup {
  readonly words: Int32Array;
  readonly floats: Float32Array;
  readonly active = new LaneList();
  /** By lane. A lane that was killed counts as one too. */
  readonly isHelper = new Uint8Array(LANES);
  readonly scratch: DataView;
  readonly pushConstants: DataView;
  readonly constantTable: DataView;
  /** Its place in the workgroup. */
  index = 0;
  /** Two words for each label: the lanes that wait there. */
  private readonly waiting: Int32Array;
  private readonly uniforms: Uniforms;
  private readonly taken = new LaneList();
  private position = 0;
  private stepsRun = 0;
  /** The count of steps at which this subgroup or the whole job is past its limit. */
  private lastStep = 0;
  /** By the label of a loop: the count of steps when it was last entered. */
  private readonly enteredAt: Float64Array;

  constructor(
    readonly program: Program,
    readonly environment: WatchedEnvironment,
    readonly table: DescriptorTable,
    private readonly inputs: StageInputs,
    readonly shared: DataView = NO_SHARED_MEMORY,
  ) {
    const { shader } = program;
    const { buffer, byteOffset, length } = environment.pushConstants;
    this.words = new Int32Array(program.length);
    this.floats = new Float32Array(this.words.buffer);
    this.waiting = new Int32Array(shader.labelCount * 2);
    this.enteredAt = new Float64Array(shader.labelCount);
    this.scratch = new DataView(new ArrayBuffer(shader.scratchBytes * LANES));
    this.pushConstants = new DataView(buffer, byteOffset, length);
    this.constantTable = new DataView(new Int32Array(shader.table).buffer);
    this.active.setFirst(LANES);
    this.uniforms = new Uniforms(this.words);
    this.uniforms.add(ZERO, ZERO_WORDS);
    for (const { register, bits } of program.constants) {
      fillLanes(this.words, this.active, register, bits);
      this.uniforms.add(register, 1);
    }
    for (const step of program.prologue) {
      environment.watcher?.see(this, step);
      this.execute(step);
      this.uniforms.add(step.result, wordsOf(step.type));
    }
  }

  /** Goes back to the top. The caller sets `active` and `isHelper`. */
  restart(): void {
    this.position = 0;
    this.stepsRun = 0;
    this.environment.steps.countSubgroups(1);
    // A watcher reads every lane.
    if (this.environment.watcher) this.environment.watcher.start(this);
    else this.uniforms.start(this.active);
    if (this.scratch.byteLength === 0) return;
    new Uint8Array(this.scratch.buffer).fill(0);
    this.environment.steps.countClearing(this.scratch.byteLength);
  }

  /** Runs to the next workgroup barrier or to the end. Returns whether there is more to run. */
  run(): boolean {
    const { body } = this.program;
    const { steps, watcher } = this.environment;
    const before = this.stepsRun;
    const wasSpent = steps.used > steps.total;
    this.lastStep = Math.min(steps.perSubgroup, before + steps.total - steps.used);
    let isAtBarrier = false;
    while (this.position < body.length && !isAtBarrier) {
      const step = body[this.position++];
      this.stepsRun++;
      watcher?.see(this, step);
      if (step.isNarrow) this.compute(step);
      else if (step.op >= LaneOp.Demote) this.control(step);
      else if (step.op !== LaneOp.Barrier) this.execute(step);
      else isAtBarrier = (step.immediate & Barrier.Execution) !== 0;
    }
    for (const register of this.program.outputs.values()) this.uniforms.spread(register);
    // The limits are checked at loops, so that the message can name one. This is for a run that met none.
    if (wasSpent) throw this.overrun(this.longestLoop());
    steps.used += 1 + this.stepsRun - before;
    return isAtBarrier;
  }

  /** An error of the shader's, located at the instruction. */
  fault(step: Step, code: string, problem: string, lane: number, hint?: string): ShaderError {
    const { shader } = this.program;
    const who = this.inputs.describe(this, lane);
    return new ShaderError({ code: `run/${code}`, message: `${who} ${problem}`, at: shader.locate(step.origin), hint });
  }

  private compute(step: Step): void {
    const { operands } = step;
    const lanes = this.uniforms.prepareNarrow(step, this.active) ? FIRST_LANE : this.active;
    runNarrow(this, lanes, step, step.result, operands[0], operands[1], operands[2]);
  }

  private execute(step: Step): void {
    const { op } = step;
    this.uniforms.prepare(step, this.active);
    if (step.flushesDenormals) runFlushing(this.words, this.active, step, this.program.shader.floatMode);
    else if (op <= LAST_ARITHMETIC) runArithmetic(this, this.active, step);
    else if (op <= LaneOp.FlatInput) this.inputs.read(this, step);
    else if (op === LaneOp.Load) runLoad(this, step);
    else if (op === LaneOp.Store) runStore(this, step);
    else if (op === LaneOp.Atomic) runAtomic(this, step);
    else if (op === LaneOp.Image) {
      this.stepsRun += IMAGE_STEPS - 1;
      runImage(this, step);
    } else if (op === LaneOp.Ballot) this.ballot(step);
    else {
      const { lanes, count } = this.active;
      for (let i = 0; i < count; i++) this.words[step.result + lanes[i]] = this.valueOf(step, lanes[i]);
    }
  }

  /** The operations that give a word from the state of the subgroup. */
  private valueOf({ op, operands, immediate }: Step, lane: number): number {
    const { words } = this;
    const source = operands[0];
    switch (op) {
      case LaneOp.Handle:
        return this.table.handleOf(immediate, words[source + lane]);
      case LaneOp.BufferSize: {
        const { texture, size } = this.table.at(words[source + lane]);
        return texture ? texture.view.width : size;
      }
      case LaneOp.ReadFirst:
        return words[source + this.active.lanes[0]];
      case LaneOp.ReadLane:
        return words[source + (words[operands[1] + this.active.lanes[0]] & (LANES - 1))];
      case LaneOp.Shuffle: {
        // A lane that names no active one keeps its own value.
        const wanted = words[operands[1] + lane];
        return words[source + (this.active.has(wanted) ? wanted : lane)];
      }
      case LaneOp.CountBelow: {
        const below = ~(-1 << lane);
        if (lane < 32) return countBits(words[source + lane] & below);
        return countBits(words[source + lane]) + countBits(words[source + LANES + lane] & below);
      }
      case LaneOp.QuadSwizzle:
        return words[source + (lane & ~3) + ((immediate >> (2 * (lane & 3))) & 3)];
      case LaneOp.IsHelper:
        return this.isHelper[lane];
      default:
        throw new InternalError(`the interpreter cannot run Lane operation ${op}`);
    }
  }

  private ballot({ operands, result }: Step): void {
    const { words, active } = this;
    const halves = [0, 0];
    for (let i = 0; i < active.count; i++) {
      const lane = active.lanes[i];
      halves[lane >> 5] |= words[operands[0] + lane] << lane;
    }
    fillLanes(words, active, result, halves[0]);
    fillLanes(words, active, result + LANES, halves[1]);
  }

  private control(step: Step): void {
    const { op } = step;
    const { active, taken, waiting } = this;
    if (op === LaneOp.Label) {
      this.join(step.immediate * 2);
    } else if (op === LaneOp.Loop || op === LaneOp.LoopBack) {
      this.movePhis(step, active);
      if (op === LaneOp.LoopBack) this.position = step.loop + 1;
      else this.enteredAt[step.immediate] = this.stepsRun;
      if (this.stepsRun > this.lastStep) throw this.overrun(this.longestLoop());
    } else {
      this.takeLanes(step, op === LaneOp.Demote && this.program.needsHelpers);
      if (taken.count > 0) this.movePhis(step, taken);
      for (let i = 0; i < taken.count; i++) {
        const lane = taken.lanes[i];
        if (op <= LaneOp.Kill) this.isHelper[lane] = 1;
        else waiting[step.immediate * 2 + (lane >> 5)] |= 1 << lane;
      }
    }
    if (active.count === 0) this.position = step.nextLabel;
  }

  /** Lists in `taken` the active lanes that meet the step's condition. They leave `active` unless they `stay`. */
  private takeLanes({ operands, operandWords, flags }: Step, stay: boolean): void {
    const { active, taken, words } = this;
    const { lanes, count } = active;
    const condition = operands[0];
    // An absent condition reads as zero, and takes every lane.
    const wanted = operandWords[0] === 0 || flags & Branch.Negated ? 0 : 1;
    taken.count = 0;
    if (this.uniforms.has(condition) && words[condition] !== wanted) return;
    this.uniforms.spread(condition);
    let kept = 0;
    while (kept < count && words[condition + lanes[kept]] !== wanted) kept++;
    for (let i = kept; i < count; i++) {
      const lane = lanes[i];
      const isTaken = words[condition + lane] === wanted;
      if (isTaken) taken.add(lane);
      if (stay || !isTaken) lanes[kept++] = lane;
    }
    active.count = kept;
  }

  /** Adds the lanes in the two words at `first` of `waiting` to the active ones, keeping them in order. */
  private join(first: number): void {
    const { active, waiting } = this;
    if ((waiting[first] | waiting[first + 1]) === 0) return;
    for (let i = 0; i < active.count; i++) waiting[first + (active.lanes[i] >> 5)] |= 1 << active.lanes[i];
    active.count = 0;
    for (let half = 0; half < 2; half++) {
      for (let bits = waiting[first + half]; bits !== 0; bits &= bits - 1) {
        active.add(half * 32 + 31 - Math.clz32(bits & -bits));
      }
      waiting[first + half] = 0;
    }
  }

  private movePhis({ moves }: Step, lanes: LaneList): void {
    for (let i = 0; i < moves.length; i += 2) this.uniforms.copy(lanes, moves[i], moves[i + 1]);
  }

  /** Of the loops around the position, the innermost that has taken at least half as long as the outermost. */
  private longestLoop(): Step | undefined {
    const { body } = this.program;
    const { position } = this;
    const around = body.slice(position).filter(({ op, loop }) => op === LaneOp.LoopBack && loop < position);
    const ages = around.map(({ immediate }) => this.stepsRun - this.enteredAt[immediate]);
    const longest = around.find((_, n) => 2 * ages[n] >= ages[ages.length - 1]);
    return longest && body[longest.loop];
  }

  private overrun(loop: Step | undefined): ShaderError {
    const { perSubgroup, total } = this.environment.steps;
    const [lane] = this.active.lanes;
    if (loop && this.stepsRun > perSubgroup) {
      const problem = `is still in a loop after ${perSubgroup} steps, so the loop may be endless`;
      return this.fault(loop, "step-limit", problem, lane, "If it does end, raise the job's stepLimit.");
    }
    const message = `the job is still running after ${total} steps of all invocations together`;
    if (loop) return this.fault(loop, "step-limit", `is in a loop, and ${message}`, lane, LONG_JOB_HINT);
    return new ShaderError({ code: "run/step-limit", message, hint: LONG_JOB_HINT });
  }
}
