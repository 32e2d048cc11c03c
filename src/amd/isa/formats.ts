// The GFX6 encodings, as named bit fields. Bits 32 and up lie in the second word.

export enum Format {
  SOP1,
  SOP2,
  SOPC,
  SOPK,
  SOPP,
  SMRD,
  VOP1,
  VOP2,
  VOPC,
  VOP3,
  VINTRP,
  DS,
  MUBUF,
  MTBUF,
  MIMG,
  EXP,
}

/** A field's lowest bit in the low byte, and its width above that. */
export type Field = number;

function bits(high: number, low = high): Field {
  return low | ((high - low + 1) << 8);
}

export function readField(field: Field, first: number, second = 0): number {
  return ((field & 32 ? second : first) >>> field) & ~(-1 << (field >> 8));
}

export const SOP1 = { prefix: 0xbe800000 | 0, dst: bits(22, 16), op: bits(15, 8), src0: bits(7, 0) };
export const SOP2 = {
  prefix: 0x80000000 | 0,
  op: bits(29, 23),
  dst: bits(22, 16),
  src1: bits(15, 8),
  src0: bits(7, 0),
};
export const SOPC = { prefix: 0xbf000000 | 0, op: bits(22, 16), src1: bits(15, 8), src0: bits(7, 0) };
export const SOPK = { prefix: 0xb0000000 | 0, op: bits(27, 23), register: bits(22, 16), imm: bits(15, 0) };
export const SOPP = { prefix: 0xbf800000 | 0, op: bits(22, 16), imm: bits(15, 0) };
export const SMRD = {
  prefix: 0xc0000000 | 0,
  op: bits(26, 22),
  dst: bits(21, 15),
  base: bits(14, 9),
  isImmediate: bits(8),
  offset: bits(7, 0),
};
export const VOP1 = { prefix: 0x7e000000, dst: bits(24, 17), op: bits(16, 9), src0: bits(8, 0) };
export const VOP2 = { prefix: 0, op: bits(30, 25), dst: bits(24, 17), src1: bits(16, 9), src0: bits(8, 0) };
export const VOPC = { prefix: 0x7c000000, op: bits(24, 17), src1: bits(16, 9), src0: bits(8, 0) };
/** An instruction that carries has `sdst` in place of `abs` and `clamp`. */
export const VOP3 = {
  prefix: 0xd0000000 | 0,
  op: bits(25, 17),
  sdst: bits(14, 8),
  clamp: bits(11),
  abs: bits(10, 8),
  dst: bits(7, 0),
  neg: bits(63, 61),
  omod: bits(60, 59),
  src2: bits(58, 50),
  src1: bits(49, 41),
  src0: bits(40, 32),
};
export const VINTRP = {
  prefix: 0xc8000000 | 0,
  dst: bits(25, 18),
  op: bits(17, 16),
  attribute: bits(15, 8),
  src0: bits(7, 0),
};
export const DS = {
  prefix: 0xd8000000 | 0,
  op: bits(25, 18),
  gds: bits(17),
  offset: bits(15, 0),
  dst: bits(63, 56),
  data1: bits(55, 48),
  data0: bits(47, 40),
  address: bits(39, 32),
};
export const MUBUF = {
  prefix: 0xe0000000 | 0,
  op: bits(24, 18),
  lds: bits(16),
  addr64: bits(15),
  glc: bits(14),
  idxen: bits(13),
  offen: bits(12),
  offset: bits(11, 0),
  soffset: bits(63, 56),
  tfe: bits(55),
  slc: bits(54),
  resource: bits(52, 48),
  data: bits(47, 40),
  address: bits(39, 32),
};
/** The other fields are those of MUBUF. */
export const MTBUF = { prefix: 0xe8000000 | 0, format: bits(25, 19), op: bits(18, 16) };
export const MIMG = {
  prefix: 0xf0000000 | 0,
  slc: bits(25),
  op: bits(24, 18),
  lwe: bits(17),
  tfe: bits(16),
  r128: bits(15),
  da: bits(14),
  glc: bits(13),
  unorm: bits(12),
  mask: bits(11, 8),
  sampler: bits(57, 53),
  resource: bits(52, 48),
  data: bits(47, 40),
  address: bits(39, 32),
};
export const EXP = {
  prefix: 0xf8000000 | 0,
  vm: bits(12),
  done: bits(11),
  compr: bits(10),
  target: bits(9, 4),
  mask: bits(3, 0),
  src3: bits(63, 56),
  src2: bits(55, 48),
  src1: bits(47, 40),
  src0: bits(39, 32),
};

/** What a short opcode gains in the VOP3 form. Compares gain nothing. */
export const VOP2_AS_VOP3 = 0x100;
export const VOP1_AS_VOP3 = 0x180;

/** The immediate of `s_waitcnt`. */
export const WAITCNT = { lgkm: bits(11, 8), exp: bits(6, 4), vm: bits(3, 0) };
export const MAX_VMCNT = 15;
export const MAX_EXPCNT = 7;
export const MAX_LGKMCNT = 15;

/** A count at or above its maximum means no wait. */
export function waitImmediate(vm: number, exp: number, lgkm: number): number {
  return (
    (Math.min(vm, MAX_VMCNT) << WAITCNT.vm) |
    (Math.min(exp, MAX_EXPCNT) << WAITCNT.exp) |
    (Math.min(lgkm, MAX_LGKMCNT) << WAITCNT.lgkm)
  );
}

/** The first of each kind of export target. */
export enum ExportTarget {
  Color = 0,
  Depth = 8,
  Null = 9,
  Position = 12,
  Parameter = 32,
}

/** What `v_interp_mov_f32` copies. */
export enum InterpolationParameter {
  P10,
  P20,
  P0,
}
