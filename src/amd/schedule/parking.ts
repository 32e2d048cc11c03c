// Spills values that lie idle for long, where a few of them cost a long shader a wave per SIMD.
import type { Liveness } from "../../machine/liveness.ts";
import { File, isVirtual, type Operand, Pseudo, unitOf, wordsIn } from "../../machine/program.ts";
import { spillRuns } from "../../machine/spill.ts";
import { type Chip, vgprsForWaves } from "../isa/chip.ts";
import type { Instruction } from "../isa/instruction.ts";
import type { AmdMachineProgram, AmdTarget } from "../machine.ts";

/** In instructions: what a store or a reload is taken to cost. A share more of waves is taken to save that share of all. */
const ACCESS_COST = 12;
/** In instructions: the least life that is worth a slot. */
const LONG_LIFE = 256;
/** For reloads and for holes. */
const HEADROOM = 6;

/** A run of the Vector file. */
interface Idle {
  first: number;
  /** Words stored and reloaded, or Infinity if it must stay. */
  accesses: number;
  /** For each word, the positions between which it is surely live. */
  spans: [start: number, end: number][];
  length: number;
}

/**
 * Returns how many words went to slots.
 * @param waves What the live VGPRs allow now.
 * @param mostWaves What all else allows.
 */
export function parkIdleValues(
  chip: Chip,
  program: AmdMachineProgram,
  target: AmdTarget,
  liveness: Liveness<Instruction>,
  pressure: readonly number[],
  waves: number,
  mostWaves: number,
): number {
  const { length } = program.instructions;
  if (waves >= mostWaves || length < 4 * LONG_LIFE) return 0;
  const live = program.instructions.map((_, i) => pressure[2 * i + File.Vector]);
  const vgprs = vgprsForWaves(chip, waves + 1);
  const next = Math.min(mostWaves, Math.floor(chip.vgprsPerSimd / vgprs));
  const room = vgprs - target.reservedVgprs(0, 1) - HEADROOM;
  const chosen = findIdle(program, liveness).filter((idle) => relieves(idle, live, room));
  const cost = ACCESS_COST * chosen.reduce((sum, { accesses }) => sum + accesses, 0);
  if (chosen.length === 0 || cost > (length * (next - waves)) / next || live.some((words) => words > room)) return 0;
  return spillRuns(
    program,
    target,
    liveness,
    File.Vector,
    chosen.map(({ first }) => first),
  );
}

/** Takes the run out of `live` if it is live where that exceeds `room`. */
function relieves({ spans }: Idle, live: number[], room: number): boolean {
  let isInTheWay = false;
  for (const [start, end] of spans) for (let i = start; i < end && !isInTheWay; i++) isInTheWay = live[i] > room;
  if (isInTheWay) for (const [start, end] of spans) for (let i = start; i < end; i++) live[i]--;
  return isInTheWay;
}

/** The long-lived runs that no loop touches, those first that free the most for each access. */
function findIdle(program: AmdMachineProgram, { changes, changeEnd, definedAt }: Liveness<Instruction>): Idle[] {
  const { instructions, labels, edges, copies, runs, files, pinned } = program;
  const byFirst = new Map<number, Idle>();
  const revivals = new Map<number, number>();
  for (let i = 0; i < instructions.length; i++) {
    for (let n = changeEnd[i] - 1; n >= changeEnd[i + 1]; n--) {
      const unit = changes[n];
      if (unit < 0) revivals.set(~unit, i);
      if (unit < 0 || files[unit] !== File.Vector || i - definedAt[unit] < LONG_LIFE) continue;
      const first = unitOf(runs[unit]);
      const idle = byFirst.get(first) ?? { first, accesses: 0, spans: [], length: 0 };
      const start = (revivals.get(unit) ?? definedAt[unit]) + 1;
      idle.spans.push([start, i]);
      idle.length += i - start;
      if (!pinned.has(first)) byFirst.set(first, idle);
    }
  }
  let loopEnd = -1;
  instructions.forEach((inst, i) => {
    const opcode: number = inst.mnemonic;
    if (opcode === Pseudo.Label) loopEnd = Math.max(loopEnd, labels[inst.imm].loopEnd);
    const access = (operand: Operand, mustStay = false): void => {
      const idle = isVirtual(operand) ? byFirst.get(unitOf(runs[unitOf(operand)])) : undefined;
      if (idle) idle.accesses += mustStay || i <= loopEnd ? Number.POSITIVE_INFINITY : wordsIn(operand);
    };
    access(inst.dst, opcode === Pseudo.Argument || definedAt[unitOf(inst.dst)] !== i);
    for (let n = 0; n < 4; n++) access(inst.source(n));
    if (opcode === Pseudo.Copy) for (const source of copies[inst.imm]) access(source);
    if (opcode !== Pseudo.Edge) return;
    const { sources, lanes } = edges[inst.imm];
    for (const operand of [...sources, ...(lanes?.phis ?? [])]) access(operand);
  });
  const idle = [...byFirst.values()].filter(({ accesses, length }) => 2 * length >= accesses * LONG_LIFE);
  return idle.sort((a, b) => b.length / b.accesses - a.length / a.accesses);
}
