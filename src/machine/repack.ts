// Closes the holes that allocation left in the Vector file. One forward walk cannot know that a wide run will need the
// place where it puts a single word; with all lives known, the wide can go first, from the end backward. Words that
// share a run, or a register across a copy, move together, so no copy is added.
import { Scratch } from "../base/scratch.ts";
import type { Liveness } from "./liveness.ts";
import {
  File,
  isVirtual,
  type MachineInstruction,
  type MachineProgram,
  type MachineTarget,
  type Operand,
  Pseudo,
  unitOf,
  wordsIn,
} from "./program.ts";

/** Instructions for which a wide result is taken to be under way. */
export const LOAD_SHADOW = 16;
/** Each attempt starts with the groups that went too high in those before. The second ignores width. */
const MOST_ATTEMPTS = 8;
/** Below this, holes cost few waves, and half the attempts do. */
const MANY_REGISTERS = 48;
const FIXED = MOST_ATTEMPTS + 1;

/** Units that move together. */
interface Group {
  /** The registers that allocation gave it: the lowest, and the one after the highest. */
  low: number;
  high: number;
  /** Triples of a register, the position from which it is taken, and the one at which it is free again. */
  spans: number[];
  /** Where the last of them ends. */
  end: number;
  /** How often it went too high, or `FIXED` if it has an argument and so cannot move. */
  urgency: number;
  /** What its registers are to move by, and what they have. */
  shift: number;
  moved: number;
}

const leaderSpace = new Scratch();
const startSpace = new Scratch();
const gridSpace = new Scratch();

/** Changes `registers` and `counts` if that costs the target less. Runs must need no alignment. */
export function repack<Inst extends MachineInstruction>(
  program: MachineProgram<Inst>,
  target: MachineTarget<Inst>,
  liveness: Liveness<Inst>,
  registers: Int32Array,
  counts: number[],
): void {
  const count = counts[File.Vector];
  const round = (words: number): number =>
    target.roundVectors?.(words, counts[File.ScalarSlot], counts[File.VectorSlot]) ?? count;
  const goal = round(liveness.peak[File.Vector]);
  if (count <= goal) return;
  const grouping = new Grouping(program, target, liveness, registers);
  const { groups } = grouping;
  const attempts = count > MANY_REGISTERS ? MOST_ATTEMPTS : MOST_ATTEMPTS / 2;
  for (let attempt = 0; attempt < attempts && counts[File.Vector] > goal; attempt++) {
    groups.sort((a, b) => b.urgency - a.urgency || (attempt === 1 ? 0 : isWide(b) - isWide(a)) || b.end - a.end);
    const used = place(groups, program.instructions.length + LOAD_SHADOW, count, goal);
    if (round(used) >= round(counts[File.Vector])) continue;
    counts[File.Vector] = used;
    grouping.move();
  }
}

function isWide({ low, high }: Group): number {
  return +(high - low > 1);
}

/** Gives each group the lowest place that is free for it. Returns the registers in use, above `limit` if one has none. */
function place(groups: readonly Group[], positions: number, limit: number, goal: number): number {
  const grid = new Grid(limit, positions);
  let used = 0;
  for (const group of groups) {
    const moves = group.urgency !== FIXED;
    const shift = moves ? grid.lowestShift(group.spans, -group.low, limit - group.high) : 0;
    group.shift = shift;
    if (group.high + shift > goal && moves) group.urgency++;
    if (group.high + shift <= limit) grid.take(group.spans, shift);
    used = Math.max(used, group.high + shift);
  }
  return used;
}

/** A bit for each register at each position. The words of all registers for 32 positions lie side by side. */
class Grid {
  private readonly bits: Int32Array;

  constructor(
    private readonly registers: number,
    positions: number,
  ) {
    this.bits = gridSpace.take(registers * ((positions >> 5) + 1));
  }

  /** Returns `most` + 1 if the spans fit nowhere. */
  lowestShift(spans: readonly number[], least: number, most: number): number {
    const { bits, registers } = this;
    let shift = least;
    // Goes round the spans until all in a row have passed at one shift.
    for (let n = 0, passed = 0; passed < spans.length && shift <= most; n = n + 3 === spans.length ? 0 : n + 3) {
      const before = shift;
      for (let at = spans[n + 1], end = spans[n + 2]; at < end; at = (at | 31) + 1) {
        const word = (at >> 5) * registers + spans[n];
        const mask = bitsBetween(at, end);
        while (shift <= most && bits[word + shift] & mask) shift++;
      }
      passed = shift === before ? passed + 3 : 0;
    }
    return shift;
  }

  take(spans: readonly number[], shift: number): void {
    for (let n = 0; n < spans.length; n += 3)
      for (let at = spans[n + 1], end = spans[n + 2]; at < end; at = (at | 31) + 1)
        this.bits[(at >> 5) * this.registers + spans[n] + shift] |= bitsBetween(at, end);
  }
}

/** Of the word that holds bit `at`. */
function bitsBetween(at: number, end: number): number {
  return (-1 << at) & (end > (at | 31) ? -1 : ~(-1 << end));
}

class Grouping<Inst extends MachineInstruction> {
  readonly groups: Group[] = [];
  /** By unit: another of its group that is nearer to the leader, or 0 for the leader. */
  private readonly leaders: Int32Array;
  /** By leader. */
  private readonly groupOf: (Group | undefined)[];

  constructor(
    private readonly program: MachineProgram<Inst>,
    target: MachineTarget<Inst>,
    liveness: Liveness<Inst>,
    private readonly registers: Int32Array,
  ) {
    this.leaders = leaderSpace.take(program.unitCount);
    this.groupOf = new Array(program.unitCount);
    this.joinAll(target);
    this.findSpans(liveness);
  }

  /** Puts the groups where they were last placed. */
  move(): void {
    const { registers, groupOf } = this;
    for (let unit = 0; unit < groupOf.length; unit++) {
      const group = groupOf[this.leaderOf(unit)];
      if (group) registers[unit] += group.shift - group.moved;
    }
    for (const group of this.groups) group.moved = group.shift;
  }

  private joinAll(target: MachineTarget<Inst>): void {
    const { instructions, copies, edges } = this.program;
    for (const inst of instructions) {
      const { mnemonic, dst } = inst;
      if (mnemonic === Pseudo.Edge) {
        const { lanes, sources } = edges[inst.imm];
        for (let n = 0; lanes && n < sources.length; n++) this.joinIfShared(sources[n], unitOf(lanes.phis[n]));
      }
      if (!isVirtual(dst)) continue;
      const first = unitOf(dst);
      for (let n = 1; n < wordsIn(dst); n++) this.join(first, first + n);
      if (mnemonic >= 0) this.joinIfShared(target.preferredSource(inst), first);
      else if (mnemonic === Pseudo.Copy)
        for (let n = 0; n < wordsIn(dst); n++) this.joinIfShared(copies[inst.imm][n], first + n);
    }
  }

  private joinIfShared(source: Operand, unit: number): void {
    const { program, registers } = this;
    if (!isVirtual(source) || program.fileOf(source) !== program.files[unit]) return;
    if (registers[unitOf(source)] === registers[unit]) this.join(unitOf(source), unit);
  }

  private join(a: number, b: number): void {
    const leader = this.leaderOf(a);
    const other = this.leaderOf(b);
    if (other !== leader) this.leaders[other] = leader;
  }

  private leaderOf(unit: number): number {
    const { leaders } = this;
    let at = unit;
    for (; leaders[at] !== 0; at = leaders[at]) leaders[at] = leaders[leaders[at]] || leaders[at];
    return at;
  }

  private findSpans({ changes, changeEnd, definedAt }: Liveness<Inst>): void {
    const { instructions, files, unitCount } = this.program;
    /** By unit: where it last became live again, or 0. */
    const starts = startSpace.take(unitCount);
    for (let i = 0; i < instructions.length; i++) {
      for (let n = changeEnd[i] - 1; n >= changeEnd[i + 1]; n--) {
        const unit = changes[n];
        if (unit < 0) starts[~unit] = i;
        if (unit < 0 || files[unit] !== File.Vector) continue;
        const { mnemonic, dst } = instructions[definedAt[unit]];
        const start = starts[unit] || definedAt[unit];
        const shadow = mnemonic >= 0 && wordsIn(dst) > 1 ? LOAD_SHADOW : 1;
        this.addSpan(unit, start, definedAt[unit] === i ? i + shadow : i, mnemonic === Pseudo.Argument);
      }
    }
  }

  private addSpan(unit: number, start: number, end: number, isFixed: boolean): void {
    const register = this.registers[unit];
    const leader = this.leaderOf(unit);
    let group = this.groupOf[leader];
    if (!group) {
      group = { low: register, high: register, spans: [register, start, end], end, urgency: 0, shift: 0, moved: 0 };
      this.groupOf[leader] = group;
      this.groups.push(group);
    } else group.spans.push(register, start, end);
    group.low = Math.min(group.low, register);
    group.high = Math.max(group.high, register + 1);
    group.end = Math.max(group.end, end);
    if (isFixed) group.urgency = FIXED;
  }
}
