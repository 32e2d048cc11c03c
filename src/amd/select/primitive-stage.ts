// GFX11 runs a vertex shader in its merged primitive stage. A group of up to 256 threads gets some vertices and some
// primitives, so a wave may have only one kind. The shader sets EXEC for each in turn, and passes the primitives on.
import { Barrier, SystemValue } from "../../lane/ops.ts";
import { ABSENT, File, type MachineLabel, type Operand } from "../../machine/program.ts";
import { ExportTarget, Message } from "../isa/formats.ts";
import { Modifier } from "../isa/instruction.ts";
import { Mnemonic as M } from "../isa/mnemonic.ts";
import { Reg } from "../isa/registers.ts";
import { AmdPseudo } from "../machine.ts";
import { ATTRIBUTE_RING_OFFSET, PrimitiveStageSgpr, PrimitiveStageVgpr, RING_LANES } from "../program.ts";
import { countBelow } from "./cross-lane.ts";
import { scalarLoad } from "./descriptors.ts";
import { emitEdge, fallInto } from "./edges.ts";
import type { Selection } from "./selection.ts";

/** Where the counts lie in the wave info. */
enum Count {
  Vertices = 0,
  Primitives = 8,
}

/** For `s_bfe_u32`: the wave's index, in the wave info, and the two counts of the group info. */
const WAVE_INDEX_FIELD = (4 << 16) | 24;
const GROUP_VERTICES_FIELD = (9 << 16) | 12;
const GROUP_PRIMITIVES_FIELD = (9 << 16) | 22;
const PARAMETER_BYTES = 16;

/** Switches on as many lanes as `counts` says. `s_bfe` takes its width from bits 22:16, and so reaches 64. */
function setLanes(s: Selection, counts: Operand, which: Count): void {
  s.emitOnMasks(M.s_bfe_u64, Reg.Exec, Reg.MinusOne, s.scalar(M.s_lshl_b32, counts, s.constant(16 - which)));
}

function skipIf(s: Selection, branch: M): MachineLabel {
  const label = s.program.newLabel();
  emitEdge(s, undefined, label, branch);
  return label;
}

function waveIndex(s: Selection): Operand {
  return s.scalar(M.s_bfe_u32, s.entry.sgprs[PrimitiveStageSgpr.WaveInfo], s.constant(WAVE_INDEX_FIELD));
}

/** Counts through the whole group. */
function threadIndex(s: Selection): Operand {
  const first = s.scalar(M.s_lshl_b32, waveIndex(s), s.constant(Math.log2(s.chip.waveSize)));
  return countBelow(s, [Reg.MinusOne, Reg.MinusOne], first);
}

/**
 * Exports the primitives, then leaves EXEC with the wave's vertices. No VGPR is allocated before this, so it works in
 * those that the hardware loads. Returns the label at which a wave without vertices ends.
 */
export function passPrimitives(s: Selection): MachineLabel {
  const waveInfo = s.entry.sgprs[PrimitiveStageSgpr.WaveInfo];
  const passesIds = s.input.needs.systemValues.has(SystemValue.PrimitiveId);
  if (passesIds) allocateExports(s);
  setLanes(s, waveInfo, Count.Primitives);
  // An export for no lane can hang the chip.
  const afterPrimitives = skipIf(s, M.s_cbranch_execz);
  if (passesIds) shareIds(s);
  const primitives = s.emit(M.exp, ABSENT, Reg.V0 + PrimitiveStageVgpr.Primitive);
  primitives.imm = ExportTarget.Primitive;
  primitives.mask = 1;
  primitives.modifiers = Modifier.Done;
  fallInto(s, afterPrimitives);
  if (passesIds) {
    s.emit(AmdPseudo.Fence).imm = Barrier.Shared;
    s.emit(M.s_barrier);
  }
  setLanes(s, waveInfo, Count.Vertices);
  return skipIf(s, M.s_cbranch_execz);
}

/** Unless primitives pass through unchanged, the group's first wave must ask for room for all of its exports. */
function allocateExports(s: Selection): void {
  const groupInfo = s.entry.sgprs[PrimitiveStageSgpr.GroupInfo];
  s.scalar(M.s_cmp_lg_u32, waveIndex(s), Reg.Zero);
  const allocated = skipIf(s, M.s_cbranch_scc1);
  const primitives = s.scalar(M.s_bfe_u32, groupInfo, s.constant(GROUP_PRIMITIVES_FIELD));
  const vertices = s.scalar(M.s_bfe_u32, groupInfo, s.constant(GROUP_VERTICES_FIELD));
  s.emit(M.s_or_b32, Reg.M0, vertices, s.scalar(M.s_lshl_b32, primitives, s.constant(12)));
  s.emit(M.s_sendmsg).imm = Message.AllocateExports;
  fallInto(s, allocated);
}

/** Leaves each primitive's id in LDS for the thread of its first vertex, and packs its 16-bit indices into 10 each. */
function shareIds(s: Selection): void {
  const [indices, third, id, first] = [0, 1, PrimitiveStageVgpr.PrimitiveId, 3].map((n) => Reg.V0 + n);
  s.emit(M.v_and_b32, first, s.constant(0xffff), indices);
  s.emit(M.v_lshrrev_b32, indices, s.constant(16), indices);
  s.emit(M.v_lshl_or_b32, indices, indices, s.constant(10), first);
  s.emit(M.v_lshl_or_b32, indices, third, s.constant(20), indices);
  s.emit(M.v_lshlrev_b32, first, s.constant(2), first);
  s.emit(M.ds_write_b32, ABSENT, first, id);
}

export function readPrimitiveId(s: Selection): Operand {
  const id = s.newVector();
  s.emit(M.ds_read_b32, id, s.vector(M.v_lshlrev_b32, s.constant(2), threadIndex(s)));
  return id;
}

/** Writes the attribute ring. `parameters` has four words, or ABSENT, for each slot that is written. */
export function storeParameters(s: Selection, parameters: readonly Operand[][]): void {
  const { sgprs } = s.entry;
  const table = s.copy(File.Scalar, sgprs.slice(0, 2));
  const words = s.split(scalarLoad(s, M.s_load_dword, 4, table, ABSENT, ATTRIBUTE_RING_OFFSET));
  const place = s.scalar(M.s_and_b32, sgprs[PrimitiveStageSgpr.AttributeOffset], s.constant(0x7fff));
  const offset = s.scalar(M.s_lshl_b32, place, s.constant(9));
  const vertices = s.onMasks(M.s_mov_b64, Reg.Exec);
  const padded = s.scalar(M.s_add_i32, sgprs[PrimitiveStageSgpr.WaveInfo], s.constant(RING_LANES - 1));
  setLanes(s, s.scalar(M.s_and_b32, padded, s.constant(-RING_LANES)), Count.Vertices);
  const index = threadIndex(s);
  words[1] = s.scalar(M.s_or_b32, words[1], s.constant((PARAMETER_BYTES * parameters.length) << 16));
  const ring = s.copy(File.Scalar, words);
  parameters.forEach((channels, slot) => {
    const store = s.emit(M.buffer_store_dwordx4, ABSENT, index, ring, offset, s.join(File.Vector, channels));
    store.imm = PARAMETER_BYTES * slot;
    store.modifiers = Modifier.Idxen;
  });
  s.emitOnMasks(M.s_mov_b64, Reg.Exec, vertices);
}
