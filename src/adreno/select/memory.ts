// Loads, stores, atomics and barriers.
import { NONE, type Value } from "../../ir/code.ts";
import { Access, AtomicOp, atomicOf, Barrier, Space, spaceOf } from "../../lane/ops.ts";
import { ABSENT, type Operand, partOf } from "../../machine/program.ts";
import { UNIFORM_REACH, WAVE_SIZE } from "../capabilities.ts";
import { Condition, Modifier, Option, Type } from "../isa/instruction.ts";
import { Mnemonic as M } from "../isa/mnemonic.ts";
import { immediate, Reg } from "../isa/operands.ts";
import { FULL, HALF, MAX_MEMORY_OFFSET, State, type Step } from "../machine.ts";
import { type Descriptor, descriptorOf, emitThrough, indexOperand, plus } from "./descriptors.ts";
import { inElements } from "./offsets.ts";
import type { Selection } from "./selection.ts";
import {
  bitsLoaded,
  mayPassReach,
  selectPromoted,
  selectUniformLoad,
  uniformWords,
  wordsNeeded,
} from "./uniform-loads.ts";

const MAX_BUFFER_ELEMENTS = 127;

/** By `AtomicOp`: how far the mnemonic lies from the addition of its kind. A difference is the sum with the negation. */
const ATOMICS = [
  M.atomic_xchg,
  M.atomic_cmpxchg,
  M.atomic_add,
  M.atomic_add,
  M.atomic_min,
  M.atomic_min,
  M.atomic_max,
  M.atomic_max,
  M.atomic_and,
  M.atomic_or,
  M.atomic_xor,
].map((mnemonic) => mnemonic - M.atomic_add);

function stateOf(space: Space): State {
  if (space === Space.Shared) return State.SharedMemory;
  return space === Space.Scratch ? State.PrivateMemory : State.DeviceMemory;
}

export function selectLoad(s: Selection, inst: Value): Operand {
  const { code } = s;
  const place = s.context.constants.promoted(inst);
  if (place >= 0) return selectPromoted(s, inst, place);
  const isFar = mayPassReach(s, inst);
  const slot = s.context.bindings.slotFor(inst);
  if (slot >= 0 && !isFar) return selectUniformLoad(s, inst, slot);
  const flags = code.flags(inst);
  const space = spaceOf(flags);
  const descriptor = space === Space.Buffer ? descriptorOf(s, code.operand(inst, 0)) : undefined;
  const isStorage = descriptor?.slot.type.startsWith("storage");
  if (isFar && !isStorage) s.refuse(inst, `reading past byte ${UNIFORM_REACH} of a uniform buffer or a constant table`);
  if (descriptor && !isStorage) return selectUniformLoad(s, inst, descriptor);
  const bits = bitsLoaded(flags);
  if (descriptor && slot >= 0 && bits === 32 && code.operand(inst, 1) !== NONE)
    return selectNearOrFar(s, inst, slot, descriptor);
  const count = wordsNeeded(s, inst);
  const dst = bits < 32 ? s.program.newRun(HALF, 1) : s.newRun(count);
  const step = descriptor ? bufferAccess(s, inst, descriptor, dst, ABSENT) : addressedAccess(s, inst, dst, ABSENT);
  step.count = count;
  // Coherent loads keep their order among themselves.
  if (flags & Access.Coherent && space !== Space.Scratch) step.writes = stateOf(space);
  else if (!(flags & Access.Constant)) step.reads = stateOf(space);
  if (bits === 8) return s.aluWith(M.and_b, dst, 0xff, Modifier.Half);
  return bits === 16 ? s.fromHalf(inst, dst) : dst;
}

/** A `constant` pointer may lead to a buffer of any size. Lanes that read beyond `ldc` load again, through its descriptor. */
function selectNearOrFar(s: Selection, inst: Value, slot: number, descriptor: Descriptor): Operand {
  const { code } = s;
  const near = uniformWords(s, inst, slot);
  // What the selection remembers must be made before the branch.
  const element = s.register(plus(s, inElements(s, code.operand(inst, 1), 2), code.immediate(inst) >> 2));
  const through = { ...descriptor, index: indexOperand(s, descriptor.index) };
  const after = s.program.newLabel();
  after.phis.push(...near.map(() => s.newPlacedRun(FULL, 1)));
  s.compare(M.cmps_u, Condition.Le, element, s.number(UNIFORM_REACH / 4 - code.type(inst)), 0, Reg.P0);
  s.edge(after, M.br, false, near);
  const far = emitThrough(s, through, M.ldib_b, s.newRun(near.length), element);
  far.type = Type.U32;
  far.count = near.length;
  s.edge(
    after,
    M.jump,
    false,
    near.map((_, n) => partOf(far.dst, n)),
  );
  s.label(after);
  s.hasOwnBranches = true;
  return s.scatter(inst, after.phis);
}

export function selectStore(s: Selection, inst: Value): Operand {
  const { code } = s;
  const space = spaceOf(code.flags(inst));
  const value = code.operand(inst, 2);
  const data = bitsLoaded(code.flags(inst)) < 32 ? s.half(value) : s.gather(s.words(value));
  const step =
    space === Space.Buffer
      ? bufferAccess(s, inst, descriptorOf(s, code.operand(inst, 0)), ABSENT, data)
      : addressedAccess(s, inst, ABSENT, data);
  step.count = code.type(value);
  step.writes = stateOf(space);
  return ABSENT;
}

/** A load if there is a `dst`, and otherwise a store. Bytes go through the buffer's second descriptor, as texels. */
function bufferAccess(s: Selection, inst: Value, descriptor: Descriptor, dst: Operand, data: Operand): Step {
  const { code } = s;
  const bits = bitsLoaded(code.flags(inst));
  const shift = bits >> 4;
  const fixed = code.immediate(inst) >>> shift;
  const added = fixed <= MAX_BUFFER_ELEMENTS ? fixed : 0;
  const element = s.register(plus(s, inElements(s, code.operand(inst, 1), shift), fixed - added));
  const through = bits === 8 ? { ...descriptor, index: plus(s, descriptor.index, 1) } : descriptor;
  const step = emitThrough(s, through, dst === ABSENT ? M.stib_b : M.ldib_b, dst, element, data);
  step.type = bits === 32 ? Type.U32 : Type.U16;
  step.imm = added;
  if (added !== 0) step.options |= Option.AddsImmediate;
  if (bits === 8) step.options |= Option.Typed;
  return step;
}

/** The address of an access that needs no descriptor, with `fixed` bytes of its immediate added. */
function addressOf(s: Selection, inst: Value, fixed: number): Operand {
  const { code } = s;
  const offset = plus(s, inElements(s, code.operand(inst, 1), 0), fixed);
  if (spaceOf(code.flags(inst)) !== Space.Global) return s.register(offset);
  const [low, high] = s.words(code.operand(inst, 0));
  if (offset === immediate(0)) return s.gather([low, high]);
  const sum = s.alu(M.add_u, low, offset);
  return s.gather([sum, s.alu(M.add_u, high, s.compare(M.cmps_u, Condition.Lt, sum, offset))]);
}

function addressedAccess(s: Selection, inst: Value, dst: Operand, data: Operand): Step {
  const flags = s.code.flags(inst);
  const space = spaceOf(flags);
  const load = space === Space.Global ? M.ldg : space === Space.Shared ? M.ldl : M.ldp;
  const store = space === Space.Global ? M.stg : space === Space.Shared ? M.stl : M.stp;
  const fixed = s.code.immediate(inst);
  const added = fixed & MAX_MEMORY_OFFSET;
  const step = s.emit(dst === ABSENT ? store : load, dst, addressOf(s, inst, fixed - added), ABSENT, data);
  step.type = flags & Access.Byte ? Type.U8 : flags & Access.Short ? Type.U16 : Type.U32;
  step.imm = added;
  return step;
}

function atomicData(s: Selection, op: AtomicOp, value: Value, comparand: Value): Operand[] {
  if (op === AtomicOp.Sub) return [s.alu(M.sub_u, immediate(0), s.operand(value))];
  return comparand === NONE ? s.words(value) : [...s.words(value), ...s.words(comparand)];
}

function finishAtomic(step: Step, op: AtomicOp, words: number, state: State): void {
  // The type of bytes stands for 64 bits here.
  if (words === 2) step.type = Type.U8;
  else if (op === AtomicOp.SMin || op === AtomicOp.SMax) step.type = Type.S32;
  step.writes = state;
}

/** An atomic on a buffer or an image. Its result is the start of the run that holds its data. */
export function resourceAtomic(
  s: Selection,
  descriptor: Descriptor,
  place: Operand,
  op: AtomicOp,
  value: Value,
  comparand: Value,
): Step {
  const words = s.code.type(value);
  const run = s.gatherCopies([...new Array(words).fill(ABSENT), ...atomicData(s, op, value, comparand)]);
  const step = emitThrough(s, descriptor, M.atomic_b_add + ATOMICS[op], partOf(run, 0, words), place, run);
  finishAtomic(step, op, words, State.DeviceMemory);
  return step;
}

export function selectAtomic(s: Selection, inst: Value): Operand {
  const { code } = s;
  const space = spaceOf(code.flags(inst));
  const op = atomicOf(code.flags(inst));
  const words = code.type(inst);
  const value = code.operand(inst, 2);
  const comparand = code.operand(inst, 3);
  if (space === Space.Buffer) {
    // One of 64 bits counts its offset in halves.
    const shift = words === 2 ? 1 : 2;
    const element = plus(s, inElements(s, code.operand(inst, 1), shift), code.immediate(inst) >>> shift);
    return resourceAtomic(s, descriptorOf(s, code.operand(inst, 0)), s.register(element), op, value, comparand).dst;
  }
  if (space === Space.Shared && words === 2) s.refuse(inst, "64-bit atomics on shared memory");
  const address = addressOf(s, inst, code.immediate(inst));
  const data = s.gather(atomicData(s, op, value, comparand));
  const mnemonic = (space === Space.Shared ? M.atomic_add : M.atomic_g_add) + ATOMICS[op];
  const step = s.emit(mnemonic, s.newRun(words), address, ABSENT, data);
  finishAtomic(step, op, words, stateOf(space));
  return step.dst;
}

export function selectBufferSize(s: Selection, inst: Value): Operand {
  const descriptor = descriptorOf(s, s.code.operand(inst, 0));
  const { type } = descriptor.slot;
  if (!type.startsWith("storage")) s.refuse(inst, "asking the size of a uniform buffer");
  const size = partOf(emitThrough(s, descriptor, M.resinfo_b, s.newRun(3)).dst, 0);
  // The first descriptor of a storage buffer counts halves.
  return type === "storageTexelBuffer" ? size : s.aluWith(M.shl_b, size, 1);
}

export function selectBarrier(s: Selection, kinds: number): Operand {
  const [x, y, z] = s.shader.workgroupSize;
  const isDevice = (kinds & Barrier.Device) !== 0;
  s.emit(M.fence).options = Option.Reads | Option.Writes | (isDevice ? Option.Global | Option.Local : 0);
  // Other workgroups' writes may be hidden by this one's cache.
  if (isDevice) s.emit(M.ccinv);
  if (kinds & Barrier.Execution && x * y * z > WAVE_SIZE) s.emit(M.bar).options = Option.Global;
  return ABSENT;
}
