// Loads, stores and atomics on buffers, device addresses, scratch memory and constants.

import { NONE, type Value } from "../../ir/code.ts";
import { Access, AtomicOp, atomicOf, Space, spaceOf, Type } from "../../lane/ops.ts";
import { ABSENT, File, isVirtual, type Operand, partOf, wordsIn } from "../../machine/program.ts";
import { Feature, Generation, hasFeature } from "../isa/chip.ts";
import { formatCode } from "../isa/data-formats.ts";
import { type Instruction, Modifier } from "../isa/instruction.ts";
import { Mnemonic as M } from "../isa/mnemonic.ts";
import { Reg } from "../isa/registers.ts";
import { MAX_BUFFER_OFFSET, Reserved } from "../machine.ts";
import { scalarLoad, withDescriptors } from "./descriptors.ts";
import { lowHalf } from "./half-sources.ts";
import type { Selection } from "./selection.ts";

/** The operands that say where a buffer instruction goes. */
export interface BufferAddress {
  /** A Lane descriptor, or NONE where `resource` is one already. */
  descriptor: Value;
  resource: Operand;
  vaddr: Operand;
  soffset: Operand;
  offset: number;
  modifiers: number;
  /** Where the access needs no descriptor: the kind of instruction that takes its place. `resource` is then its base. */
  flat?: "global" | "scratch";
}

function addressOf(s: Selection, inst: Value, extraBytes = 0): BufferAddress {
  const { code, entry } = s;
  const flags = code.flags(inst);
  const space = spaceOf(flags);
  const base = code.operand(inst, 0);
  const dynamic = code.operand(inst, 1);
  const bytes = code.immediate(inst) + extraBytes;
  const isFlat = (space === Space.Global || space === Space.Scratch) && !hasFeature(s.chip, Feature.Addr64);
  const offset = bytes & (isFlat ? s.chip.maxFlatOffset : MAX_BUFFER_OFFSET);
  const excess = bytes - offset;
  const modifiers = flags & Access.Coherent ? Modifier.Glc : 0;
  const address: BufferAddress = {
    descriptor: NONE,
    resource: ABSENT,
    vaddr: ABSENT,
    soffset: Reg.Zero,
    offset,
    modifiers,
  };
  if (isFlat) {
    address.flat = space === Space.Global ? "global" : "scratch";
    address.soffset = ABSENT;
    if (space === Space.Global) placeGlobal(s, address, base, excess);
    else if (dynamic === NONE && excess === 0) address.resource = Reserved.ScratchOffset;
    else address.vaddr = laneOffset(s, dynamic, excess);
    return address;
  }
  if (space === Space.Buffer || space === Space.Vertex) address.descriptor = base;
  else if (space === Space.Push) address.resource = pushConstantBuffer(s);
  else
    address.resource =
      space === Space.Scratch ? Reserved.ScratchDescriptor : space === Space.Table ? entry.table : entry.addresses;

  if (space === Space.Global || space === Space.Vertex) {
    address.vaddr = s.vectorRun(space === Space.Global ? base : dynamic);
    address.modifiers |= space === Space.Global ? Modifier.Addr64 : Modifier.Idxen;
    if (excess !== 0) address.soffset = s.toScalar(s.constant(excess));
    return address;
  }
  // On GFX6 the scalar offset would escape the bounds check, so the whole offset goes through a VGPR.
  if (
    s.chip.generation > Generation.Gfx6 &&
    dynamic !== NONE &&
    excess === 0 &&
    isVirtual(s.operand(dynamic)) &&
    !s.isVector(s.operand(dynamic))
  ) {
    address.soffset = s.operand(dynamic);
    return address;
  }
  if (space === Space.Scratch) address.soffset = Reserved.ScratchOffset;
  if (dynamic === NONE && excess === 0) return address;
  address.modifiers |= Modifier.Offen;
  address.vaddr = laneOffset(s, dynamic, excess);
  return address;
}

function laneOffset(s: Selection, dynamic: Value, bytes: number): Operand {
  if (dynamic === NONE) return s.toVector(s.constant(bytes));
  return bytes === 0 ? s.vgpr(dynamic) : s.vector(s.add, s.constant(bytes), s.operand(dynamic));
}

/** A uniform device address stays in SGPRs, with any constant that the instruction has no room for in a VGPR. */
function placeGlobal(s: Selection, address: BufferAddress, base: Value, excess: number): void {
  const words = s.words(base);
  if (excess >= 0 && !words.some((word) => s.isVector(word))) {
    address.resource = s.join(File.Scalar, words);
    address.vaddr = s.toVector(s.constant(excess));
  } else {
    address.vaddr = excess === 0 ? s.vectorRun(base) : displaced(s, base, excess);
  }
}

/** A device address plus a constant, in VGPRs. */
function displaced(s: Selection, base: Value, bytes: number): Operand {
  const [low, high] = s.words(base).map((word) => s.toVector(word));
  const sum = [s.vector(M.v_add_i32, s.constant(bytes), low), s.newVector()];
  s.emit(M.v_addc_u32, sum[1], bytes < 0 ? Reg.MinusOne : Reg.Zero, high, Reg.Vcc).sdst = Reg.Vcc;
  return s.join(File.Vector, sum);
}

function pushConstantBuffer(s: Selection): Operand {
  const size = s.constant(s.shader.pushConstantBytes);
  const high = s.constant(s.input.addressHigh & 0xffff);
  return s.copy(File.Scalar, [partOf(s.entry.pushConstants, 0), high, size, s.constant(s.chip.rawBufferFormat)]);
}

/** Emits what `write` does for the lanes that are no helpers. */
export function withoutHelpers(s: Selection, write: () => void): void {
  if (s.entry.realLanes === ABSENT) {
    write();
    return;
  }
  const all = s.onMasks(M.s_and_saveexec_b64, s.entry.realLanes);
  write();
  s.emitOnMasks(M.s_mov_b64, Reg.Exec, all);
}

/** GFX10.3 has one more level of cache for a coherent load to pass. */
export function withCachePolicy(s: Selection, modifiers: number, data: Operand): number {
  const passesCache = data === ABSENT && modifiers & Modifier.Glc && s.chip.generation === Generation.Gfx10;
  return passesCache ? modifiers | Modifier.Dlc : modifiers;
}

/** @param data ABSENT for a load. */
export function emitBufferAccess(
  s: Selection,
  mnemonic: M,
  address: BufferAddress,
  dst: Operand,
  data: Operand,
  format = 0,
): void {
  const chosen = address.flat ? M[M[mnemonic].replace("buffer", address.flat) as keyof typeof M] : mnemonic;
  const emit = (resource: Operand): void => {
    const inst: Instruction = s.emit(chosen, dst, address.vaddr, resource, address.soffset, data);
    inst.imm = address.offset;
    inst.modifiers = withCachePolicy(s, address.modifiers, data);
    inst.format = format;
  };
  const isShared = data !== ABSENT && address.resource !== Reserved.ScratchDescriptor && address.flat !== "scratch";
  const guarded = isShared ? (resource: Operand): void => withoutHelpers(s, () => emit(resource)) : emit;
  if (address.descriptor === NONE) guarded(address.resource);
  else withDescriptors(s, address.descriptor, NONE, guarded);
}

export function selectLoad(s: Selection, inst: Value): Operand {
  const { code } = s;
  const flags = code.flags(inst);
  const words = code.type(inst);
  if (s.isScalar(inst)) return selectScalarLoad(s, inst);
  const address = addressOf(s, inst);
  const format = spaceOf(flags) === Space.Vertex ? flags >>> Access.DetailShift : 0;
  if (format !== 0) {
    const channels = Math.min(words, 32 - Math.clz32(s.uses.wordsRead(inst)));
    const dst = s.newVector(channels);
    emitBufferAccess(
      s,
      M.tbuffer_load_format_x + channels - 1,
      address,
      dst,
      ABSENT,
      formatCode(s.chip, format & 15, format >> 4),
    );
    return dst;
  }
  const narrow = flags & Access.Byte ? M.buffer_load_ubyte : M.buffer_load_ushort;
  const dst = s.newVector(words);
  emitBufferAccess(
    s,
    flags & (Access.Byte | Access.Short)
      ? narrow
      : words === 3
        ? M.buffer_load_dwordx3
        : M.buffer_load_dword + (words >> 1),
    address,
    dst,
    ABSENT,
  );
  return dst;
}

function selectScalarLoad(s: Selection, inst: Value): Operand {
  const { code, entry } = s;
  const space = spaceOf(code.flags(inst));
  const words = code.type(inst);
  const bytes = code.immediate(inst);
  const dynamic = code.operand(inst, 1);
  if (space === Space.Push && dynamic === NONE && words === 1) {
    const byValue = s.input.args.find("pushConstantWord", bytes >> 2);
    if (byValue >= 0) return entry.sgprs[byValue];
  }
  const offset = dynamic === NONE ? ABSENT : s.toScalar(s.operand(dynamic));
  if (space === Space.Push) return scalarLoad(s, M.s_load_dword, words, entry.pushConstants, offset, bytes);
  if (space === Space.Global) {
    const halves = s.words(code.operand(inst, 0)).map((half) => (s.isVector(half) ? s.toScalar(half) : half));
    return scalarLoad(s, M.s_load_dword, words, s.join(File.Scalar, halves), offset, bytes);
  }
  return scalarLoad(
    s,
    M.s_buffer_load_dword,
    words,
    space === Space.Table ? entry.table : s.source(inst, 0),
    offset,
    bytes,
  );
}

function storedData(s: Selection, store: Value): Operand {
  const value = s.code.operand(store, 2);
  return s.code.flags(store) & Access.Short ? s.toVector(lowHalf(s, value)) : s.vectorRun(value);
}

export function selectStore(s: Selection, inst: Value): void {
  const { code } = s;
  const flags = code.flags(inst);
  const value = code.operand(inst, 2);
  // GFX6 reaches scratch memory word by word, and has no store of three words.
  let widest = 4;
  if (s.chip.generation === Generation.Gfx6)
    widest = spaceOf(flags) === Space.Scratch ? 1 : code.type(value) === 3 ? 2 : 4;
  const words = code.type(value) > widest ? s.words(value) : undefined;
  for (let first = 0; first < code.type(value); first += widest) {
    const data = words ? s.join(File.Vector, words.slice(first, first + widest)) : storedData(s, inst);
    const address = addressOf(s, inst, 4 * first);
    let mnemonic = wordsIn(data) === 3 ? M.buffer_store_dwordx3 : M.buffer_store_dword + (wordsIn(data) >> 1);
    if (flags & (Access.Byte | Access.Short)) {
      mnemonic = flags & Access.Byte ? M.buffer_store_byte : M.buffer_store_short;
      // The first-level cache of GFX6 can corrupt a store of part of a word.
      if (s.chip.generation === Generation.Gfx6) address.modifiers |= Modifier.Glc;
    }
    emitBufferAccess(s, mnemonic, address, ABSENT, data);
  }
}

/** The registers of a buffer or image atomic: the value, then any comparand. The result replaces the value. */
export interface AtomicData {
  data: Operand;
  /** ABSENT if nothing reads it. */
  result: Operand;
}

export function atomicData(s: Selection, inst: Value, value: Value, comparand: Value): AtomicData {
  const words = comparand === NONE ? s.words(value) : [...s.words(value), ...s.words(comparand)];
  if (s.uses.wordsRead(inst) === 0) return { data: s.join(File.Vector, words), result: ABSENT };
  const data = s.copy(File.Vector, words);
  return { data, result: partOf(data, 0, s.code.type(value)) };
}

export function emitBufferAtomic(
  s: Selection,
  op: AtomicOp,
  isWide: boolean,
  address: BufferAddress,
  { data, result }: AtomicData,
): void {
  // `AtomicOp` lists the operations in the hardware's order.
  const mnemonic = (isWide ? M.buffer_atomic_swap_x2 : M.buffer_atomic_swap) + op - AtomicOp.Exchange;
  address.modifiers = (address.modifiers & ~Modifier.Glc) | (result === ABSENT ? 0 : Modifier.Glc);
  emitBufferAccess(s, mnemonic, address, result, data);
}

export function selectAtomic(s: Selection, inst: Value): Operand {
  const { code } = s;
  const address = addressOf(s, inst);
  const data = atomicData(s, inst, code.operand(inst, 2), code.operand(inst, 3));
  emitBufferAtomic(s, atomicOf(code.flags(inst)), code.type(inst) === Type.Pair, address, data);
  return data.result;
}
