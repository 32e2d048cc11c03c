// Operations across lanes. What one lane tells the others goes through a shared register.
import { NONE, type Value } from "../../ir/code.ts";
import { LaneOp } from "../../lane/ops.ts";
import { ABSENT, type Operand } from "../../machine/program.ts";
import { WAVE_SIZE } from "../capabilities.ts";
import { Condition, Shuffle, Type } from "../isa/instruction.ts";
import { Mnemonic as M } from "../isa/mnemonic.ts";
import { immediate, Reg } from "../isa/operands.ts";
import { FULL, State } from "../machine.ts";
import { setPredicate } from "./conditions.ts";
import { countBits } from "./integer.ts";
import type { Selection } from "./selection.ts";

/** Two registers past the workgroup's id. */
const EXCHANGE = Reg.FirstShared + 4;
/** In `Selection.remembered`, where no value has it. */
const LANE_ID_KEY = 0;

const LAST_LANE = WAVE_SIZE - 1;
/** By the operation that makes a source lane from the lane's own number and a distance. */
const SHUFFLES = new Map([
  [LaneOp.IAdd, Shuffle.RotateDown],
  [LaneOp.ISub, Shuffle.RotateUp],
  [LaneOp.Xor, Shuffle.Xor],
]);

/** Patterns of QuadSwizzle. */
const IDENTITY = 0b11100100;
const BROADCAST = 0b01010101;
const SWAPS = [M.quad_shuffle_horiz, M.quad_shuffle_vert, M.quad_shuffle_diag];

export function selectCrossLane(s: Selection, inst: Value, op: LaneOp): Operand {
  switch (op) {
    case LaneOp.Ballot:
      return s.scatter(inst, ballot(s, s.code.operand(inst, 0)));
    case LaneOp.ReadFirst: {
      const value = s.register(s.source(inst, 0));
      skipping(s, M.getone, () => share(s, 0, value));
      return shared(s, 0);
    }
    case LaneOp.ReadLane: {
      const value = s.register(s.source(inst, 0));
      s.compare(M.cmps_s, Condition.Eq, laneId(s), s.source(inst, 1), 0, Reg.P0);
      skipping(s, M.br, () => share(s, 0, value));
      return shared(s, 0);
    }
    case LaneOp.CountBelow:
      return countBelow(s, s.code.operand(inst, 0));
    case LaneOp.QuadSwizzle:
      return swizzleQuad(s, s.register(s.source(inst, 0)), s.code.immediate(inst));
    case LaneOp.Shuffle:
      return shuffle(s, s.register(s.source(inst, 0)), s.code.operand(inst, 1));
    default:
      return moveBy(s, Shuffle.Xor, s.register(s.source(inst, 0)), immediate(s.code.immediate(inst)));
  }
}

/** `distance` must be the same in all lanes. */
function moveBy(s: Selection, mode: Shuffle, value: Operand, distance: Operand): Operand {
  const step = s.emitAfter(M.shfl, value, distance);
  step.mode = mode;
  step.reads = State.Helpers;
  return step.dst;
}

function isLaneId(s: Selection, value: Value): boolean {
  if (s.code.opcode(value) !== LaneOp.CountBelow) return false;
  return s.words(s.code.operand(value, 0)).every((word) => word === immediate(-1));
}

function shuffle(s: Selection, value: Operand, source: Value): Operand {
  const { code } = s;
  const mode = SHUFFLES.get(code.opcode(source));
  if (mode !== undefined) {
    const [x, y] = [code.operand(source, 0), code.operand(source, 1)];
    const distance = isLaneId(s, x) ? y : mode !== Shuffle.RotateUp && isLaneId(s, y) ? x : NONE;
    const fixed = s.bitsOf(distance);
    if (fixed !== undefined) return moveBy(s, mode, value, immediate(fixed & LAST_LANE));
    if (distance !== NONE && !s.isDivergent(distance)) return moveBy(s, mode, value, s.register(s.operand(distance)));
  }
  // Only active lanes can be read, so all of them stay to try every distance.
  const wanted = s.aluWith(M.and_b, s.alu(M.sub_u, s.operand(source), laneId(s)), LAST_LANE);
  const loop = s.program.newLabel();
  const [found, distance] = [s.newPlacedRun(FULL, 1), s.newPlacedRun(FULL, 1)];
  loop.phis.push(found, distance);
  s.edge(loop, M.jump, false, [value, immediate(LAST_LANE)]);
  s.label(loop);
  const moved = moveBy(s, Shuffle.RotateDown, value, distance);
  const result = s.select(s.compare(M.cmps_u, Condition.Eq, wanted, distance), moved, found);
  const next = s.aluWith(M.add_u, distance, -1);
  s.compare(M.cmps_u, Condition.Ne, next, immediate(0), 0, Reg.P0);
  s.edge(loop, M.br, false, [result, next]);
  return result;
}

function laneId(s: Selection): Operand {
  const id = s.remembered.get(LANE_ID_KEY) ?? s.emitAfter(M.getfiberid, ABSENT).dst;
  s.remembered.set(LANE_ID_KEY, id);
  return id;
}

export function share(s: Selection, word: number, value: Operand): void {
  s.move(EXCHANGE + word, value).writes = State.SharedRegisters;
}

export function shared(s: Selection, word: number): Operand {
  const step = s.move(s.newRun(), EXCHANGE + word);
  step.reads = State.SharedRegisters;
  return step.dst;
}

/** `br` skips the code in the lanes where the predicate is false, and `getone` in all but the first. */
function skipping(s: Selection, branch: M, emit: () => void): void {
  const after = s.program.newLabel();
  s.edge(after, branch, branch === M.br);
  emit();
  s.edge(after, M.jump);
  s.label(after);
  s.hasOwnBranches = true;
}

function ballot(s: Selection, condition: Value): Operand[] {
  const shareActiveLanes = (): void => {
    const step = s.emit(M.movmsk, EXCHANGE);
    step.repeat = 1;
    step.reads = State.Helpers;
    step.writes = State.SharedRegisters;
  };
  if (s.bitsOf(condition) === 1) {
    shareActiveLanes();
  } else {
    share(s, 0, immediate(0));
    share(s, 1, immediate(0));
    setPredicate(s, condition);
    skipping(s, M.br, shareActiveLanes);
  }
  return [shared(s, 0), shared(s, 1)];
}

function countBelow(s: Selection, mask: Value): Operand {
  const id = laneId(s);
  const [low, high] = s.words(mask);
  if (low === immediate(-1) && high === low) return id;
  const below = s.aluWith(M.add_u, s.alu(M.shl_b, immediate(1), id), -1);
  const isHigh = s.aluWith(M.and_b, id, 32);
  const own = countBits(s, s.alu(M.and_b, s.select(isHigh, high, low), below));
  return s.alu(M.add_u, own, countBits(s, s.select(isHigh, low, immediate(0))));
}

function inQuad(s: Selection, mnemonic: M, type: Type, value: Operand, lane = ABSENT): Operand {
  const step = s.emitAfter(mnemonic, value, lane);
  step.type = type;
  step.reads = State.Helpers;
  return step.dst;
}

function swizzleQuad(s: Selection, value: Operand, pattern: number): Operand {
  if (pattern % BROADCAST === 0)
    return inQuad(s, M.quad_shuffle_brcst, Type.U32, value, s.register(immediate(pattern & 3)));
  // Two bits for each lane: how its source's number differs from its own.
  const flips = pattern ^ IDENTITY;
  const flipped = (flip: number): Operand => (flip === 0 ? value : inQuad(s, SWAPS[flip - 1], Type.U32, value));
  if (flips % BROADCAST === 0) return flipped(flips & 3);
  // What is left are the two sides of a fine derivative, where half of the lanes read themselves.
  const step = flips & BROADCAST ? 1 : 2;
  const swapped = flipped(step);
  const isFar = s.aluWith(M.and_b, laneId(s), step);
  return flips & 3 ? s.select(isFar, value, swapped) : s.select(isFar, swapped, value);
}

/** The instruction for a sum that is a coarse derivative, or ABSENT if it is none. */
export function selectDerivative(s: Selection, x: Value, y: Value): Operand {
  const { code } = s;
  const to = code.opcode(x) === LaneOp.QuadSwizzle ? x : y;
  const negated = to === x ? y : x;
  if (code.opcode(to) !== LaneOp.QuadSwizzle || code.opcode(negated) !== LaneOp.FNeg) return ABSENT;
  const from = code.operand(negated, 0);
  if (code.opcode(from) !== LaneOp.QuadSwizzle || code.immediate(from) !== 0) return ABSENT;
  const lane = code.immediate(to) / BROADCAST;
  if ((lane !== 1 && lane !== 2) || code.operand(from, 0) !== code.operand(to, 0)) return ABSENT;
  // Elsewhere, other lanes may be active than at the swizzles.
  if (!s.isLocal(to) || !s.isLocal(from)) return ABSENT;
  return inQuad(s, lane === 1 ? M.dsx : M.dsy, Type.F32, s.register(s.source(to, 0)));
}
