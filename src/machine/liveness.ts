// Liveness in one backward walk, or two where there are loops: what is live into a loop's header is live all through
// the loop, so no further iteration is needed.
//
// Exact liveness lists the live units at each label, which is quadratic where many values live across many branches.
// Once a list is too long for there to be one at every label and edge, each unit counts as live from its
// definition to its last use, with no holes.
import { InternalError } from "../base/errors.ts";
import { Scratch } from "../base/scratch.ts";
import {
  type Edge,
  followsLanes,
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

/** The lists may hold this many units in all, and more for each instruction. The corpus needs less than half. */
const RECORDED_FREELY = 1 << 16;
const RECORDED_PER_INSTRUCTION = 256;

const definitionSpace = new Scratch();
const memberSpace = new Scratch();
const placeSpace = new Scratch();
const goalSpace = new Scratch();
const deathSpace = new Scratch();

/** Valid until the next one is made. It also fills in the labels' `liveIn` and the edges' `liveOn`. */
export class Liveness<Inst extends MachineInstruction> {
  /** By unit: the position that defines it. */
  readonly definedAt: Int32Array;
  /** By unit: a later phi or copy whose register it should take, or 0. */
  readonly goals: Int32Array;
  /** The units that die at position i, results that nothing reads included, are from `deathEnd[i + 1]` to `deathEnd[i]`. */
  readonly deaths: number[] = [];
  readonly deathEnd: Int32Array;
  /** By file: the most units that are live at once. */
  readonly peak = [0, 0, 0, 0];

  private readonly members: Int32Array;
  /** By unit: 1 + its index in `members`, or 0. */
  private readonly places: Int32Array;
  private size = 0;
  private readonly counts = [0, 0, 0, 0];
  private position = 0;
  private readonly longestList: number;
  private hasLongList = false;
  /** With intervals: the headers of the loops around the position, the outermost first. */
  private readonly headers: MachineLabel[] = [];

  constructor(
    private readonly program: MachineProgram<Inst>,
    private readonly target: MachineTarget<Inst>,
    /** If given, gets two numbers for each position: the most units live there in the Scalar and the Vector file. */
    private readonly pressure?: number[],
  ) {
    const { unitCount, instructions } = program;
    this.definedAt = definitionSpace.take(unitCount, -1);
    this.goals = goalSpace.take(unitCount);
    this.members = memberSpace.take(unitCount);
    this.places = placeSpace.take(unitCount);
    this.deathEnd = deathSpace.take(instructions.length + 1);
    const lists = program.labels.length + program.edges.length + 1;
    this.longestList = (RECORDED_FREELY + RECORDED_PER_INSTRUCTION * instructions.length) / lists;
    if (!this.analyze()) {
      program.hasIntervals = true;
      this.hasLongList = false;
      this.goals.fill(0, 0, unitCount);
      this.peak.fill(0);
      this.analyze();
    }
    if (this.size > 0) throw new InternalError(`unit ${this.members[0]} is read before it is written`);
  }

  diesAt(unit: number, position: number): boolean {
    for (let n = this.deathEnd[position + 1]; n < this.deathEnd[position]; n++)
      if (this.deaths[n] === unit) return true;
    return false;
  }

  /** Returns false if the lists grew too long. */
  private analyze(): boolean {
    if (this.findDefinitions()) this.walk();
    this.walk();
    return !this.hasLongList;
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
        labels[imm].liveIn = [];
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
    const loops: (readonly number[])[] = [];
    this.deaths.length = 0;
    if (this.pressure) {
      this.pressure.length = 2 * instructions.length;
      this.pressure.fill(0);
    }
    this.clear();
    for (let i = instructions.length - 1; i >= 0 && !this.hasLongList; i--) {
      const inst = instructions[i];
      const { mnemonic, dst } = inst;
      this.position = i;
      if (isVirtual(dst)) this.define(dst);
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
        if (hasIntervals) this.enterLoop(edges[inst.imm]);
        else this.follow(edges[inst.imm], loops);
        this.useSources(edges[inst.imm]);
      } else if (mnemonic === Pseudo.Label) {
        const label = labels[inst.imm];
        this.notePeak();
        for (const phi of label.phis) this.define(phi);
        if (!hasIntervals) label.liveIn = this.snapshot();
        if (label.loopEnd >= 0) (hasIntervals ? this.headers : loops).pop();
      } else if (mnemonic === Pseudo.End && !hasIntervals) {
        this.clear();
      }
      this.use(inst.src0);
      this.use(inst.src1);
      this.use(inst.src2);
      this.use(inst.src3);
      this.notePeak();
      this.deathEnd[i] = this.deaths.length;
    }
  }

  private follow(edge: Edge, loops: (readonly number[])[]): void {
    const { lanes, wave, sources } = edge;
    if (!edge.conditional) this.clear();
    else if (sources.length > 0) edge.liveOn = this.snapshot();
    if (lanes && lanes.position < this.position) {
      this.addAll(lanes.liveIn, true, true);
      this.addAll(loops.at(-1) ?? [], true, true);
      loops.push(this.snapshot());
    } else {
      if (lanes) this.addAll(lanes.liveIn, true, lanes === wave);
      if (wave && wave !== lanes) this.addAll(wave.liveIn, false, true);
    }
  }

  /** With intervals, a header's `liveIn` has only the units that its loop is the last to use. */
  private enterLoop(edge: Edge): void {
    const { lanes } = edge;
    edge.liveOn = undefined;
    if (lanes?.loopEnd !== this.position) return;
    for (const unit of lanes.liveIn) this.add(unit);
    this.headers.push(lanes);
  }

  /** Has a unit live to the end of the outermost loop that it is defined before. */
  private holdThroughLoop(unit: number): void {
    const { headers } = this;
    let outermost = headers.length;
    while (outermost > 0 && headers[outermost - 1].position > this.definedAt[unit]) outermost--;
    headers[outermost]?.liveIn.push(unit);
  }

  private useSources({ lanes, sources }: Edge): void {
    for (let n = 0; n < sources.length && lanes; n++) {
      if (!isVirtual(sources[n])) continue;
      // A source that lives on only along the way on may still share the phi's register there.
      const source = unitOf(sources[n]);
      if (this.places[source] === 0 || this.goals[source] === 0) this.setGoal(source, unitOf(lanes.phis[n]));
      this.use(sources[n]);
    }
  }

  /** The wave may skip a definition on its way to a label, if no lane that needs it is coming. */
  private addAll(units: readonly number[], ofLanes: boolean, ofWave: boolean): void {
    const { files } = this.program;
    for (let n = 0; n < units.length; n++) {
      const unit = units[n];
      if (this.definedAt[unit] < this.position && (followsLanes(files[unit]) ? ofLanes : ofWave)) this.add(unit);
    }
  }

  /** Lets a source that dies here aim for the result's register. */
  private aim(source: number, result: number): void {
    if (this.places[source] === 0) this.setGoal(source, result);
  }

  private setGoal(source: number, result: number): void {
    const { files, runs } = this.program;
    if (files[source] !== files[result]) return;
    this.goals[source] = (wordsIn(runs[result]) === 1 && this.goals[result]) || result;
  }

  private define(operand: Operand): void {
    const first = unitOf(operand);
    if (this.definedAt[first] !== this.position) {
      this.use(operand);
      return;
    }
    // Results that nothing reads still take registers for a moment.
    this.use(operand);
    this.notePeak();
    const { members, places } = this;
    const file = this.program.files[first];
    for (let unit = first, end = first + wordsIn(operand); unit < end; unit++) {
      const last = members[--this.size];
      members[places[unit] - 1] = last;
      places[last] = places[unit];
      places[unit] = 0;
      this.counts[file]--;
    }
  }

  private use(operand: Operand): void {
    if (!isVirtual(operand)) return;
    for (let unit = unitOf(operand), end = unit + wordsIn(operand); unit < end; unit++) this.add(unit);
  }

  private add(unit: number): void {
    if (this.places[unit] !== 0) return;
    this.members[this.size] = unit;
    this.places[unit] = ++this.size;
    this.counts[this.program.files[unit]]++;
    this.deaths.push(unit);
    if (this.headers.length > 0) this.holdThroughLoop(unit);
  }

  private notePeak(): void {
    const { counts, peak, pressure } = this;
    for (let file = 0; file < 4; file++) if (counts[file] > peak[file]) peak[file] = counts[file];
    if (!pressure) return;
    for (let file = 0, at = 2 * this.position; file < 2; file++, at++)
      pressure[at] = Math.max(pressure[at], counts[file]);
  }

  private clear(): void {
    while (this.size > 0) this.places[this.members[--this.size]] = 0;
    const { counts } = this;
    counts[0] = counts[1] = counts[2] = counts[3] = 0;
  }

  private snapshot(): number[] {
    this.hasLongList ||= this.size > this.longestList;
    const units: number[] = new Array(this.size);
    for (let n = 0; n < units.length; n++) units[n] = this.members[n];
    return units;
  }
}
