// The instructions of the Adreno 740. The encodings are facts from Mesa's src/freedreno/isa.
import { type Field, Form, Slot, Word } from "./field.ts";
import * as alu from "./forms-alu.ts";
import * as memory from "./forms-memory.ts";
import {
  addressLength,
  channelSpan,
  clusterBroadcast,
  Descriptors,
  fetch,
  quadBroadcast,
  quadSwap,
  texture,
} from "./forms-texture.ts";
import { Mnemonic as M, type Mnemonic } from "./mnemonic.ts";
import { FULL, HALF, ONE } from "./operand-fields.ts";

export enum Trait {
  /** `imm` is the distance to the target. */
  Branch = 1 << 0,
  /** The result is ready after `(ss)`, or after `(sy)`. */
  SsResult = 1 << 1,
  SyResult = 1 << 2,
  /** The first two sources may change places. */
  Commutes = 1 << 3,
  /** What the sources are, and so what `(neg)` and a change of width do. With none of these they are unsigned. */
  Float = 1 << 4,
  Signed = 1 << 5,
  Bitwise = 1 << 6,
  /** The third source is read one slot after the others. */
  ReadsThirdLate = 1 << 7,
  Stores = 1 << 8,
  Atomic = 1 << 9,
}

export interface Row {
  mnemonic: Mnemonic;
  category: number;
  opcode: number;
  traits: number;
  form: Form;
  /** The bits that no field holds. */
  fixed: Word;
}

const rows: Row[] = [];

/** Rows that share a form, the bits that are always set, the place of the opcode and some traits. */
function add(
  category: number,
  fields: Field[],
  ones: number[],
  opcodeAt: number,
  shared: number,
  members: [mnemonic: Mnemonic, opcode: number, traits?: number][],
): void {
  const form = new Form(fields);
  for (const [mnemonic, opcode, traits = 0] of members) {
    const fixed = new Word();
    for (const at of ones) fixed.put(at, 1);
    fixed.put(opcodeAt, opcode);
    fixed.put(61, category);
    rows[mnemonic] = { mnemonic, category, opcode, traits: traits | shared, form, fixed };
  }
}

function build(): void {
  add(0, alu.plainFlow(), [], 55, 0, [
    [M.nop, 0],
    [M.end, 6],
  ]);
  add(0, alu.plainFlow(), [49], 55, 0, [
    [M.shpe, 8],
    [M.predt, 13],
    [M.predf, 14],
    [M.prede, 15],
  ]);
  add(0, alu.kill(), [], 55, 0, [[M.kill, 5]]);
  add(0, alu.jump(), [], 55, Trait.Branch, [[M.jump, 2]]);
  add(0, alu.jump(), [49], 55, Trait.Branch, [
    [M.getone, 5],
    [M.shps, 7],
  ]);
  add(0, alu.clusterJump(), [49, 53], 55, Trait.Branch, [[M.getlast, 4]]);
  add(0, alu.branch(), [55], 37, Trait.Branch, [
    [M.br, 0],
    [M.bany, 4],
    [M.ball, 5],
  ]);
  add(0, alu.branchOnTwo(), [55], 37, Trait.Branch, [
    [M.brao, 1],
    [M.braa, 2],
  ]);
  add(1, alu.move(), [], 57, 0, [[M.mov, 0]]);
  add(1, alu.broadcast(), [31], 57, 0, [[M.movs, 0]]);
  add(1, alu.swap(), [], 57, 0, [[M.swz, 2]]);
  add(1, alu.laneMask(), [46, 47, 50, 51], 57, 0, [[M.movmsk, 3]]);
  add(2, alu.unary(), [], 53, Trait.Float, [
    [M.sign_f, 4],
    [M.absneg_f, 6],
    [M.floor_f, 9],
    [M.ceil_f, 10],
    [M.rndne_f, 11],
    [M.rndaz_f, 12],
    [M.trunc_f, 13],
  ]);
  add(2, alu.unary(), [], 53, 0, [
    [M.absneg_s, 26, Trait.Signed],
    [M.not_b, 30, Trait.Bitwise],
    [M.bfrev_b, 51, Trait.Bitwise],
    [M.clz_s, 52, Trait.Signed],
    [M.clz_b, 53, Trait.Bitwise],
    [M.cbits_b, 61, Trait.Bitwise],
  ]);
  add(2, alu.binary(), [], 53, Trait.Float | Trait.Commutes, [
    [M.add_f, 0],
    [M.min_f, 1],
    [M.max_f, 2],
    [M.mul_f, 3],
  ]);
  add(2, alu.binary(), [], 53, Trait.Commutes, [
    [M.add_u, 16],
    [M.add_s, 17, Trait.Signed],
    [M.min_u, 22],
    [M.min_s, 23, Trait.Signed],
    [M.max_u, 24],
    [M.max_s, 25, Trait.Signed],
    [M.mul_u24, 48],
    [M.mul_s24, 49, Trait.Signed],
    [M.mull_u, 50],
  ]);
  add(2, alu.binary(), [], 53, Trait.Bitwise | Trait.Commutes, [
    [M.and_b, 28],
    [M.or_b, 29],
    [M.xor_b, 31],
  ]);
  add(2, alu.binary(), [], 53, 0, [
    [M.sub_u, 18],
    [M.sub_s, 19, Trait.Signed],
    [M.shl_b, 54, Trait.Bitwise],
    [M.shr_b, 55, Trait.Bitwise],
    [M.ashr_b, 56, Trait.Bitwise],
    [M.mgen_b, 58, Trait.Bitwise],
    [M.getbit_b, 59, Trait.Bitwise],
  ]);
  add(2, alu.comparison(), [], 53, 0, [
    [M.cmps_f, 5, Trait.Float],
    [M.cmpv_f, 7, Trait.Float],
    [M.cmps_u, 20],
    [M.cmps_s, 21, Trait.Signed],
    [M.cmpv_u, 33],
    [M.cmpv_s, 34, Trait.Signed],
  ]);
  add(
    2,
    alu.varying(() => 2),
    [],
    53,
    Trait.Float,
    [[M.bary_f, 57]],
  );
  add(2, alu.varying(ONE), [50], 53, 0, [[M.flat_b, 57]]);
  add(3, alu.ternary(HALF), [], 55, Trait.Commutes | Trait.ReadsThirdLate, [
    [M.mad_u16, 0],
    [M.mad_s16, 2, Trait.Signed],
    [M.mad_f16, 6, Trait.Float],
  ]);
  add(3, alu.ternary(FULL), [], 55, Trait.Commutes | Trait.ReadsThirdLate, [
    [M.mad_u24, 4],
    [M.mad_s24, 5, Trait.Signed],
    [M.mad_f32, 7, Trait.Float],
  ]);
  add(3, alu.ternary(FULL), [], 55, Trait.ReadsThirdLate, [
    [M.madsh_u16, 1],
    [M.madsh_m16, 3],
  ]);
  add(3, alu.ternary(HALF), [], 55, 0, [
    [M.sel_b16, 8],
    [M.sel_s16, 10, Trait.Signed],
    [M.sel_f16, 12, Trait.Float],
    [M.sad_s16, 14, Trait.Signed],
  ]);
  add(3, alu.ternary(FULL), [], 55, 0, [
    [M.sel_b32, 9],
    [M.sel_s32, 11, Trait.Signed],
    [M.sel_f32, 13, Trait.Float],
    [M.sad_s32, 15, Trait.Signed],
  ]);
  add(3, alu.shiftAndMask(), [13], 55, Trait.Bitwise, [
    [M.shrm, 8],
    [M.shlm, 9],
    [M.shrg, 10],
    [M.shlg, 11],
    [M.andg, 12],
  ]);
  add(3, alu.dotProduct(), [13], 55, 0, [[M.dp2acc, 13]]);
  add(3, alu.dotProduct(), [13, 46], 55, 0, [[M.dp4acc, 13]]);
  add(4, alu.special(), [], 53, Trait.Float | Trait.SsResult, [
    [M.rcp, 0],
    [M.rsq, 1],
    [M.log2, 2],
    [M.exp2, 3],
    [M.sin, 4],
    [M.cos, 5],
    [M.sqrt, 6],
    [M.hrsq, 9],
    [M.hlog2, 10],
    [M.hexp2, 11],
  ]);
  add(5, fetch(), [], 54, Trait.SyResult, [[M.isam, 0]]);
  add(5, texture(addressLength, true, Descriptors.Both), [], 54, Trait.SyResult, [
    [M.isaml, 1],
    [M.samb, 4],
    [M.saml, 5],
  ]);
  add(5, texture(addressLength, false, Descriptors.Both), [], 54, Trait.SyResult, [
    [M.isamm, 2],
    [M.sam, 3],
    [M.samgq, 6],
    [M.getlod, 7],
    [M.gather4r, 16],
    [M.gather4g, 17],
    [M.gather4b, 18],
    [M.gather4a, 19],
  ]);
  add(5, texture(ONE, false, Descriptors.Texture), [], 54, Trait.SyResult, [[M.getsize, 10]]);
  add(5, texture(undefined, false, Descriptors.Texture), [], 54, Trait.SyResult, [
    [M.getbuf, 11],
    [M.getinfo, 13],
  ]);
  add(5, texture(channelSpan, false, Descriptors.None), [], 54, Trait.SyResult, [
    [M.dsx, 14],
    [M.dsy, 15],
  ]);
  add(5, texture(channelSpan, false, Descriptors.None, false), [], 54, Trait.SyResult, [
    [M.dsxpp_1, 24],
    [M.dsypp_1, 25],
  ]);
  add(5, texture(ONE, false, Descriptors.None), [], 54, Trait.SyResult, [[M.rgetpos, 26]]);
  add(5, texture(undefined, false, Descriptors.None), [], 54, Trait.SyResult, [[M.rgetinfo, 27]]);
  add(5, clusterBroadcast(), [], 54, Trait.SyResult, [[M.brcst_active, 31]]);
  add(5, quadBroadcast(), [53], 54, Trait.SyResult, [[M.quad_shuffle_brcst, 31]]);
  add(5, quadSwap(), [53, 54, 55, 56, 57, 58], 19, Trait.SyResult, [
    [M.quad_shuffle_horiz, 1],
    [M.quad_shuffle_vert, 2],
    [M.quad_shuffle_diag, 3],
  ]);
  add(6, memory.load("g"), [0, 23], 54, Trait.SyResult, [[M.ldg, 0]]);
  add(6, memory.indexedLoad(), [0, 22, 23], 54, Trait.SyResult, [[M.ldg_a, 0]]);
  add(6, memory.globalConstantLoad(), [0, 23, 52], 54, Trait.SyResult, [[M.ldg_k, 0]]);
  add(6, memory.load("l"), [0, 23], 54, Trait.SsResult, [[M.ldl, 1]]);
  add(6, memory.load("p"), [0, 23], 54, Trait.SyResult, [[M.ldp, 2]]);
  add(6, memory.varyingLoad(), [22, 23], 54, Trait.SsResult, [[M.ldlv, 31]]);
  add(6, memory.store("g"), [23, 40], 54, Trait.Stores, [[M.stg, 3]]);
  add(6, memory.indexedStore(), [23, 40, 52], 54, Trait.Stores, [[M.stg_a, 3]]);
  add(6, memory.store("l"), [23, 40], 54, Trait.Stores, [[M.stl, 4]]);
  add(6, memory.store("p"), [23, 40], 54, Trait.Stores, [[M.stp, 5]]);
  add(6, memory.constantStore(), [23], 54, Trait.SsResult, [[M.stc, 28]]);
  add(6, memory.pushConstantStore(), [22, 23], 54, Trait.SsResult, [[M.stsc, 29]]);
  add(6, memory.uniformLoad(), [22, 49, 50, 53], 14, Trait.SyResult, [[M.ldc, 30]]);
  add(6, memory.uniformCopy(), [22, 49, 50, 52, 53], 14, Trait.SyResult, [[M.ldc_k, 30]]);
  add(6, memory.resourceAccess(Slot.Dst), [21, 22, 53], 14, Trait.SyResult, [[M.ldib_b, 6]]);
  add(6, memory.resourceAccess(Slot.Src2), [21, 22, 53], 14, Trait.Stores, [[M.stib_b, 29]]);
  add(6, memory.resourceSize(), [21, 22, 53], 14, Trait.SsResult, [[M.resinfo_b, 15]]);
  add(6, memory.identity(), [22, 53], 14, Trait.SsResult, [[M.getwid, 37]]);
  add(6, memory.identity(), [22, 23, 53], 14, Trait.SsResult, [[M.getfiberid, 38]]);
  add(6, memory.shuffle(), [53], 54, Trait.SsResult, [[M.shfl, 27]]);
  add(6, memory.addressedAtomic("l", 1), [0], 54, Trait.SsResult | Trait.Atomic, [
    [M.atomic_add, 16],
    [M.atomic_sub, 17],
    [M.atomic_xchg, 18],
    [M.atomic_min, 22],
    [M.atomic_max, 23],
    [M.atomic_and, 24],
    [M.atomic_or, 25],
    [M.atomic_xor, 26],
  ]);
  add(6, memory.addressedAtomic("l", 2), [0], 54, Trait.SsResult | Trait.Atomic, [[M.atomic_cmpxchg, 21]]);
  add(6, memory.addressedAtomic("g", 1), [0, 52], 54, Trait.SyResult | Trait.Atomic, [
    [M.atomic_g_add, 16],
    [M.atomic_g_sub, 17],
    [M.atomic_g_xchg, 18],
    [M.atomic_g_min, 22],
    [M.atomic_g_max, 23],
    [M.atomic_g_and, 24],
    [M.atomic_g_or, 25],
    [M.atomic_g_xor, 26],
  ]);
  add(6, memory.addressedAtomic("g", 2), [0, 52], 54, Trait.SyResult | Trait.Atomic, [[M.atomic_g_cmpxchg, 21]]);
  add(6, memory.resourceAtomic(1), [21, 22, 52, 53], 14, Trait.SyResult | Trait.Atomic, [
    [M.atomic_b_add, 16],
    [M.atomic_b_sub, 17],
    [M.atomic_b_xchg, 18],
    [M.atomic_b_min, 22],
    [M.atomic_b_max, 23],
    [M.atomic_b_and, 24],
    [M.atomic_b_or, 25],
    [M.atomic_b_xor, 26],
  ]);
  add(6, memory.resourceAtomic(2), [21, 22, 52, 53], 14, Trait.SyResult | Trait.Atomic, [[M.atomic_b_cmpxchg, 21]]);
  add(7, memory.barrier(), [49], 55, 0, [
    [M.bar, 0],
    [M.fence, 1],
  ]);
  add(7, memory.bare(), [49, 52, 54], 55, 0, [[M.ccinv, 5]]);
  add(7, memory.bare(), [49, 54], 55, 0, [[M.lock, 7]]);
  add(7, memory.bare(), [49, 51, 54], 55, 0, [[M.unlock, 7]]);
  add(7, memory.alias(), [], 55, 0, [[M.alias, 8]]);
}

/** Built on first use, so that other targets do not pay for it. */
export function allRows(): readonly Row[] {
  if (rows.length === 0) build();
  return rows;
}

export function rowOf(mnemonic: Mnemonic): Row {
  return allRows()[mnemonic];
}

export function traitsOf(mnemonic: Mnemonic): number {
  return rowOf(mnemonic).traits;
}
