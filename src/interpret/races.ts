// Finds accesses to buffers and shared memory whose order nothing fixes, and could show.
import { LANES } from "../job/engine.ts";
import { Access, AtomicOp, atomicOf, LaneOp, Space, spaceOf } from "../lane/ops.ts";
import { findPlace, place, unitBytes } from "./memory.ts";
import type { Program, Register, Step } from "./program.ts";
import type { Subgroup } from "./subgroup.ts";

/** Where a subgroup is in time: its workgroup, and how many barriers for each kind of memory it has passed. */
export interface Turn {
  team: number;
  sharedEpoch: number;
  deviceEpoch: number;
}

/** Accesses to a byte commute if they have one mode, and that is not `WRITE`. */
type Mode = number;
const READ: Mode = -1;
const WRITE: Mode = -2;
/** A loop of a load and a compare-exchange. Its order shows only if a sum is rounded, or the result is used. */
const FLOAT_ATOMIC: Mode = -3;
/** Plus the word that an atomic store writes. Below this, a mode is an `AtomicOp` whose result is unused. */
const ATOMIC_STORE: Mode = 16;
/** In place of a team or an invocation. */
const SEVERAL = -1;
/** Bounds the memory that this takes. Bytes that are first touched later go unwatched. */
const MOST_BYTES = 1 << 20;

/** The latest accesses to a byte in one mode. */
interface Visit {
  mode: Mode;
  team: number;
  epoch: number;
  invocation: number;
}

type History = Map<number, Visit[]>;

export class RaceFinder {
  private readonly shared: History = new Map();
  private readonly buffers = new Map<ArrayBufferLike, History>();
  private readonly usedRegisters = new Map<Program, Set<Register>>();
  private readonly floatAtomics = new Map<Step, boolean>();
  private watchedBytes = 0;

  forgetShared(): void {
    this.shared.clear();
  }

  /** Notes a Load, Store or Atomic that is about to run. */
  access(group: Subgroup, step: Step, turn: Turn): { isRace: boolean; isUnwritten: boolean } {
    const { op, flags } = step;
    const found = { isRace: false, isUnwritten: false };
    if (spaceOf(flags) > Space.Shared || flags & Access.Constant) return found;
    const isShared = spaceOf(flags) === Space.Shared;
    const epoch = isShared ? turn.sharedEpoch : turn.deviceEpoch;
    const bytes =
      op === LaneOp.Atomic ? 4 * step.type : unitBytes(flags) * (op === LaneOp.Load ? step.type : step.operandWords[2]);
    for (const lane of group.active.lanes.subarray(0, group.active.count)) {
      if (group.isHelper[lane]) continue;
      findPlace(group, step, lane, bytes);
      const visit = {
        mode: this.modeOf(group, step, lane),
        team: turn.team,
        epoch,
        invocation: group.index * LANES + lane,
      };
      const history = isShared ? this.shared : this.historyOf(place.data.buffer);
      const first = place.data.byteOffset + place.offset;
      for (let at = first; at < first + Math.min(bytes, place.room); at++) {
        if (!history.has(at) && (isShared || this.watchedBytes++ < MOST_BYTES)) history.set(at, []);
        const visits = history.get(at);
        found.isUnwritten ||= isShared && op !== LaneOp.Store && visits?.length === 0;
        if (visits && conflicts(visits, visit)) found.isRace = true;
      }
    }
    return found;
  }

  private historyOf(buffer: ArrayBufferLike): History {
    if (!this.buffers.has(buffer)) this.buffers.set(buffer, new Map());
    return this.buffers.get(buffer) as History;
  }

  private modeOf({ program, words }: Subgroup, step: Step, lane: number): Mode {
    const { op, flags, operands, operandWords, result } = step;
    if ((op === LaneOp.Atomic || flags & Access.Coherent) && this.isFloatAtomic(program, step)) return FLOAT_ATOMIC;
    if (op === LaneOp.Load) return READ;
    if (op === LaneOp.Store)
      return flags & Access.Coherent && operandWords[2] === 1
        ? ATOMIC_STORE + (words[operands[2] + lane] >>> 0)
        : WRITE;
    const atomic = atomicOf(flags);
    const used = this.usedIn(program);
    if (atomic <= AtomicOp.CompareExchange || used.has(result)) return WRITE;
    return atomic === AtomicOp.Sub ? AtomicOp.Add : atomic;
  }

  private isFloatAtomic({ shader }: Program, step: Step): boolean {
    if (!this.floatAtomics.has(step))
      this.floatAtomics.set(step, shader.locate(step.origin).instruction?.includes("OpAtomicF") === true);
    return this.floatAtomics.get(step) === true;
  }

  private usedIn(program: Program): Set<Register> {
    let used = this.usedRegisters.get(program);
    if (used) return used;
    used = new Set([
      ...program.body.flatMap(({ operands, moves }) => operands.concat(moves)),
      ...program.outputs.values(),
    ]);
    this.usedRegisters.set(program, used);
    return used;
  }
}

/** Adds a visit to a byte's others. Returns whether it races with one of them. */
function conflicts(visits: Visit[], visit: Visit): boolean {
  const { mode, team, epoch, invocation } = visit;
  const isUnordered = (other: Visit): boolean =>
    other.team !== team || (other.epoch === epoch && other.invocation !== invocation);
  const isRace = visits.some((other) => (other.mode !== mode || mode === WRITE) && isUnordered(other));
  // Whatever races with an earlier visit races with a write that is ordered after it, or the race is found already.
  if (mode === WRITE || isRace) visits.length = 0;
  const alike = visits.find((other) => other.mode === mode);
  if (!alike) visits.push({ ...visit });
  else if (alike.team !== team) alike.team = SEVERAL;
  else if (alike.epoch !== epoch) Object.assign(alike, visit);
  else if (alike.invocation !== invocation) alike.invocation = SEVERAL;
  return isRace;
}
