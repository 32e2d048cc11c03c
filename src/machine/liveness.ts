// Liveness in one backward walk, or two where there are loops: what is live into a loop's header is live all through
// the loop, so no further iteration is needed.
//
// Exact liveness saves the live set at each label, which is quadratic where many values live across many branches.
// Once a set is too large for there to be one at every label and edge, each unit counts as live from its
// definition to its last use, with no holes.
import { InternalError } from "../base/errors.ts";
import { grown, Scratch } from "../base/scratch.ts";
import { EMPTY_SET, Graph, LiveSet, type SavedSet } from "./live-set.ts";
import {
  type Edge,
  File,
  isVirtual,
  type MachineInstruction,
  type MachineLabel,
  type MachineProgram,
  type MachineTarget,
  type Operand,
  Pseudo,
  unitOf,
  wordsIn,
} from "./program.ts";

/** The sets may hold this many units in all, and more for each instruction. The corpus needs less than half. */
const RECORDED_FREELY = 1 << 16;
const RECORDED_PER_INSTRUCTION = 256;
/** Entries of the saved sets and the changes, beyond the few for each unit that intervals need as well. */
const MOST_ENTRIES = 1 << 23;

const definitionSpace = new Scratch();
const goalSpace = new Scratch();
const changeSpace = new Scratch();
const endSpace = new Scratch();

/** Valid until the next one is made. */
export class Liveness<Inst extends MachineInstruction> {
  /** By unit: the position that defines it. */
  readonly definedAt: Int32Array;
  /** By unit: a later phi or copy whose register it should take, or 0. */
  readonly goals: Int32Array;
  /**
   * Those of position i are from `changeEnd[i + 1]` to `changeEnd[i]`, and take effect from the last to the first.
   * A unit dies there, which includes results that nothing reads. `~unit` is live again at the label that follows.
   */
  changes: Int32Array;
  readonly changeEnd: Int32Array;
  /** By file: the most units that are live at once. */
  readonly peak = [0, 0, 0, 0];

  private readonly live: LiveSet;
  private changeCount = 0;
  private readonly counts = [0, 0, 0, 0];
  private position = 0;
  private readonly largestSet: number;
  private isTooLarge = false;
  /** With intervals: the headers of the loops around the position, the outermost first. */
  private readonly headers: MachineLabel[] = [];
  /** With intervals, by header: the units that its loop is the last to use. */
  private readonly heldThrough: number[][] = [];

  constructor(
    private readonly program: MachineProgram<Inst>,
    private readonly target: MachineTarget<Inst>,
    /** If given, gets two numbers for each position: the most units live there in the Scalar and the Vector file. */
    private readonly pressure?: number[],
  ) {
    const { unitCount, instructions } = program;
    this.definedAt = definitionSpace.take(unitCount, -1);
    this.goals = goalSpace.take(unitCount);
    this.changes = changeSpace.take(unitCount);
    this.changeEnd = endSpace.take(instructions.length + 1);
    this.live = new LiveSet(program.files);
    const sets = program.labels.length + program.edges.length + 1;
    this.largestSet = (RECORDED_FREELY + RECORDED_PER_INSTRUCTION * instructions.length) / sets;
    if (!this.analyze()) {
      program.hasIntervals = true;
      this.isTooLarge = false;
      this.goals.fill(0, 0, unitCount);
      this.peak.fill(0);
      this.analyze();
    }
    this.live.visitUnmarked((unit) => {
      throw new InternalError(`unit ${unit} is read before it is written`);
    });
  }

  diesAt(unit: number, position: number): boolean {
    for (let n = this.changeEnd[position + 1]; n < this.changeEnd[position]; n++)
      if (this.changes[n] === unit) return true;
    return false;
  }

  /** Whether a unit that passes the test may be live on the way on from a conditional edge with phis. */
  someLiveOn({ liveOn }: Edge, test: (unit: number) => boolean): boolean {
    let found = this.program.hasIntervals;
    if (!found) this.live.visitSaved(liveOn, (unit) => (found ||= test(unit)));
    return found;
  }

  /** Returns false if the sets grew too large. */
  private analyze(): boolean {
    if (this.findDefinitions()) this.walk();
    this.walk();
    return !this.isTooLarge;
  }

  /** Returns whether there is a loop. */
  private findDefinitions(): boolean {
    const { instructions, labels, edges } = this.program;
    const { definedAt } = this;
    let hasLoop = false;
    for (const label of labels) label.position = -1;
    for (let i = 0; i < instructions.length; i++) {
      const { mnemonic, dst, imm } = instructions[i];
      if (isVirtual(dst) && definedAt[unitOf(dst)] < 0) {
        for (let unit = unitOf(dst), end = unit + wordsIn(dst); unit < end; unit++) definedAt[unit] = i;
      }
      if (mnemonic === Pseudo.Label) {
        labels[imm].position = i;
        labels[imm].liveIn = EMPTY_SET;
        for (const phi of labels[imm].phis) definedAt[unitOf(phi)] = i;
      } else if (mnemonic === Pseudo.Edge) {
        const { lanes } = edges[imm];
        if (!lanes || lanes.position < 0) continue;
        lanes.loopEnd = i;
        hasLoop = true;
      }
    }
    return hasLoop;
  }

  private walk(): void {
    const { instructions, labels, edges, copies, hasIntervals } = this.program;
    // For each loop around the position: what is live all through it.
    const loops: SavedSet[] = [];
    this.live.visitUnmarked(this.leave);
    this.changeCount = 0;
    const { pressure, counts } = this;
    if (pressure) pressure.length = 2 * instructions.length;
    for (let i = instructions.length - 1; i >= 0 && !this.isTooLarge; i--) {
      const inst = instructions[i];
      const { mnemonic, dst } = inst;
      this.position = i;
      // Results that nothing reads still take registers for a moment.
      this.use(dst);
      let scalars = counts[File.Scalar];
      let vectors = counts[File.Vector];
      if (isVirtual(dst) && this.definedAt[unitOf(dst)] === i) this.remove(dst);
      if (mnemonic >= 0) {
        const preferred = this.target.preferredSource(inst);
        if (isVirtual(preferred) && isVirtual(dst)) this.aim(unitOf(preferred), unitOf(dst));
      } else if (mnemonic === Pseudo.Copy) {
        const sources = copies[inst.imm];
        for (let n = 0; n < sources.length; n++) {
          if (isVirtual(sources[n])) this.aim(unitOf(sources[n]), unitOf(dst) + n);
          this.use(sources[n]);
        }
      } else if (mnemonic === Pseudo.Edge) {
        // What is live below an edge that never goes on is not live at it.
        if (!isVirtual(dst)) scalars = vectors = 0;
        if (hasIntervals) this.enterLoop(edges[inst.imm]);
        else this.follow(edges[inst.imm], loops);
        this.useSources(edges[inst.imm]);
      } else if (mnemonic === Pseudo.Label) {
        const label = labels[inst.imm];
        for (let n = 0; n < label.phis.length; n++) {
          this.use(label.phis[n]);
          scalars = Math.max(scalars, counts[File.Scalar]);
          vectors = Math.max(vectors, counts[File.Vector]);
          this.remove(label.phis[n]);
        }
        if (!hasIntervals) label.liveIn = this.save();
        if (label.loopEnd >= 0) (hasIntervals ? this.headers : loops).pop();
      } else if (mnemonic === Pseudo.End && !hasIntervals) {
        scalars = vectors = 0;
        this.live.visitUnmarked(this.leave);
      }
      this.use(inst.src0);
      this.use(inst.src1);
      this.use(inst.src2);
      this.use(inst.src3);
      this.changeEnd[i] = this.changeCount;
      if (!pressure) continue;
      pressure[2 * i + File.Scalar] = Math.max(scalars, counts[File.Scalar]);
      pressure[2 * i + File.Vector] = Math.max(vectors, counts[File.Vector]);
    }
  }

  private follow(edge: Edge, loops: SavedSet[]): void {
    const { live } = this;
    const { lanes, wave } = edge;
    const isBackward = lanes !== undefined && lanes.position < this.position;
    const first = lanes?.liveIn ?? EMPTY_SET;
    const second = (isBackward ? loops.at(-1) : wave === lanes ? undefined : wave?.liveIn) ?? EMPTY_SET;
    const firstGraph = isBackward || wave === lanes ? Graph.Both : Graph.Lanes;
    const secondGraph = isBackward ? Graph.Both : Graph.Wave;
    if (!edge.conditional) {
      live.mark(first, firstGraph);
      live.mark(second, secondGraph);
      live.visitUnmarked(this.leave);
    } else if (edge.sources.length > 0) {
      edge.liveOn = this.save();
    }
    live.visitMissing(first, firstGraph, this.bring);
    live.visitMissing(second, secondGraph, this.bring);
    if (isBackward) loops.push(this.save());
  }

  /** The wave may skip a definition on its way to a label, if no lane that needs it is coming. */
  private readonly bring = (unit: number): void => {
    if (this.definedAt[unit] < this.position) this.add(unit);
  };

  /** For a unit that is live at the next label, but not on the way that leaves just before it. */
  private readonly leave = (unit: number): void => {
    this.live.delete(unit);
    this.counts[this.program.files[unit]]--;
    this.note(~unit);
  };

  private enterLoop({ lanes }: Edge): void {
    if (lanes?.loopEnd !== this.position) return;
    this.heldThrough[lanes.id] ??= [];
    for (const unit of this.heldThrough[lanes.id]) this.add(unit);
    this.headers.push(lanes);
  }

  /** Has a unit live to the end of the outermost loop that it is defined before. */
  private holdThroughLoop(unit: number): void {
    const { headers } = this;
    let outermost = headers.length;
    while (outermost > 0 && headers[outermost - 1].position > this.definedAt[unit]) outermost--;
    if (outermost < headers.length) this.heldThrough[headers[outermost].id].push(unit);
  }

  private useSources({ lanes, sources }: Edge): void {
    for (let n = 0; n < sources.length && lanes; n++) {
      if (!isVirtual(sources[n])) continue;
      // A source that lives on only along the way on may still share the phi's register there.
      const source = unitOf(sources[n]);
      if (!this.live.has(source) || this.goals[source] === 0) this.setGoal(source, unitOf(lanes.phis[n]));
      this.use(sources[n]);
    }
  }

  /** Lets a source that dies here aim for the result's register. */
  private aim(source: number, result: number): void {
    if (!this.live.has(source)) this.setGoal(source, result);
  }

  private setGoal(source: number, result: number): void {
    const { files, runs } = this.program;
    if (files[source] !== files[result]) return;
    this.goals[source] = (wordsIn(runs[result]) === 1 && this.goals[result]) || result;
  }

  private remove(operand: Operand): void {
    const first = unitOf(operand);
    const words = wordsIn(operand);
    for (let unit = first; unit < first + words; unit++) this.live.delete(unit);
    this.counts[this.program.files[first]] -= words;
  }

  private use(operand: Operand): void {
    if (!isVirtual(operand)) return;
    for (let unit = unitOf(operand), end = unit + wordsIn(operand); unit < end; unit++) this.add(unit);
  }

  private add(unit: number): void {
    if (this.live.has(unit)) return;
    this.live.add(unit);
    const file = this.program.files[unit];
    if (++this.counts[file] > this.peak[file]) this.peak[file]++;
    this.note(unit);
    if (this.headers.length > 0) this.holdThroughLoop(unit);
  }

  private note(change: number): void {
    if (this.changeCount === this.changes.length) this.changes = grown(this.changes, 0);
    this.changes[this.changeCount++] = change;
  }

  private save(): SavedSet {
    const { live } = this;
    const entries = live.poolLength + this.changeCount - this.program.unitCount;
    this.isTooLarge ||= live.size > this.largestSet || entries > MOST_ENTRIES;
    return live.save();
  }
}
