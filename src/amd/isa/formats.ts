// The encodings, as named bit fields. Bits 32 and up lie in the second word. An array has one for each generation.
import { type Chip, Generation } from "./chip.ts";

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
  VOP3P,
  VINTERP,
  VINTRP,
  LDSDIR,
  DS,
  MUBUF,
  MTBUF,
  GLOBAL,
  SCRATCH,
  MIMG,
  EXP,
}

/** A field's lowest bit in the low byte, and its width above that. */
export type Field = number;

function bits(high: number, low = high): Field {
  return low | ((high - low + 1) << 8);
}

/** A field that a generation lacks. It reads as 0, and nothing else fits it. */
export const NONE: Field = 0;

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
const SMRD_6 = {
  prefix: 0xc0000000 | 0,
  op: bits(26, 22),
  dst: bits(21, 15),
  base: bits(14, 9),
  isImmediate: bits(8),
  offset: bits(7, 0),
  hasRegister: NONE,
  register: NONE,
  glc: NONE,
  dlc: NONE,
};
const SMRD_9 = {
  ...SMRD_6,
  op: bits(25, 18),
  dst: bits(12, 6),
  base: bits(5, 0),
  isImmediate: bits(17),
  offset: bits(52, 32),
  hasRegister: bits(14),
  register: bits(63, 57),
  glc: bits(16),
};
const SMRD_10 = { ...SMRD_9, prefix: 0xf4000000 | 0, isImmediate: NONE, hasRegister: NONE, dlc: bits(14) };
export const SMRD = [SMRD_6, SMRD_9, SMRD_10, { ...SMRD_10, glc: bits(14), dlc: bits(13) }];
export const VOP1 = { prefix: 0x7e000000, dst: bits(24, 17), op: bits(16, 9), src0: bits(8, 0) };
export const VOP2 = { prefix: 0, op: bits(30, 25), dst: bits(24, 17), src1: bits(16, 9), src0: bits(8, 0) };
export const VOPC = { prefix: 0x7c000000, op: bits(24, 17), src1: bits(16, 9), src0: bits(8, 0) };
/** An instruction that carries has `sdst` in place of `abs` and `opSel` and, on GFX6, `clamp`. */
const VOP3_6 = {
  prefix: 0xd0000000 | 0,
  op: bits(25, 17),
  sdst: bits(14, 8),
  clamp: bits(11),
  opSel: NONE,
  abs: bits(10, 8),
  dst: bits(7, 0),
  neg: bits(63, 61),
  omod: bits(60, 59),
  src2: bits(58, 50),
  src1: bits(49, 41),
  src0: bits(40, 32),
};
const VOP3_9 = { ...VOP3_6, op: bits(25, 16), clamp: bits(15), opSel: bits(14, 11) };
const VOP3_10 = { ...VOP3_9, prefix: 0xd4000000 | 0 };
export const VOP3 = [VOP3_6, VOP3_9, VOP3_10, VOP3_10];
/** The other fields of these two are those of VOP3. */
export const VOP3P = {
  prefixes: [0, 0xd3800000 | 0, 0xcc000000 | 0, 0xcc000000 | 0],
  op: bits(22, 16),
  opSel: bits(13, 11),
  opSelHigh: bits(60, 59),
  opSelHigh2: bits(14),
};
export const VINTERP = { prefix: 0xcd000000 | 0, op: bits(22, 16), wait: bits(10, 8) };

/** These stand in `src0` to announce one more word, which has the real source in its low byte. */
export enum Extension {
  Dpp8 = 233,
  Sdwa = 249,
  Dpp = 250,
}
export const EXTENDED_SOURCE = bits(7, 0);
export const DPP = {
  control: bits(16, 8),
  fetchInactive: bits(18),
  zeroFill: bits(19),
  neg: [bits(20), bits(22)],
  abs: [bits(21), bits(23)],
  bankMask: bits(27, 24),
  rowMask: bits(31, 28),
};
export const DPP8 = { lanes: bits(31, 8) };
/** A comparison has `sdst` and `hasSdst` in place of the four fields before them. */
export const SDWA = {
  dstSelect: bits(10, 8),
  dstUnused: bits(12, 11),
  clamp: bits(13),
  omod: bits(15, 14),
  sdst: bits(14, 8),
  hasSdst: bits(15),
  select: [bits(18, 16), bits(26, 24)],
  signExtend: [bits(19), bits(27)],
  neg: [bits(20), bits(28)],
  abs: [bits(21), bits(29)],
  isScalar: [bits(23), bits(31)],
};

export const VINTRP = {
  prefixes: [0xc8000000 | 0, 0xd4000000 | 0, 0xc8000000 | 0, 0],
  dst: bits(25, 18),
  op: bits(17, 16),
  attribute: bits(15, 8),
  src0: bits(7, 0),
};
export const LDSDIR = {
  prefix: 0xce000000 | 0,
  op: bits(21, 20),
  wait: bits(19, 16),
  attribute: bits(15, 8),
  dst: bits(7, 0),
};
const DS_6 = {
  prefix: 0xd8000000 | 0,
  op: bits(25, 18),
  gds: bits(17),
  offset: bits(15, 0),
  dst: bits(63, 56),
  data1: bits(55, 48),
  data0: bits(47, 40),
  address: bits(39, 32),
};
export const DS = [DS_6, { ...DS_6, op: bits(24, 17), gds: bits(16) }, DS_6, DS_6];
const MUBUF_6 = {
  prefix: 0xe0000000 | 0,
  op: bits(24, 18),
  format: NONE,
  lds: bits(16),
  addr64: bits(15),
  glc: bits(14),
  dlc: NONE,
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
const MUBUF_10 = { ...MUBUF_6, op: bits(25, 18), addr64: NONE, dlc: bits(15) };
const MUBUF_11 = {
  ...MUBUF_10,
  lds: NONE,
  dlc: bits(13),
  slc: bits(12),
  idxen: bits(55),
  offen: bits(54),
  tfe: bits(53),
};
export const MUBUF = [MUBUF_6, { ...MUBUF_6, addr64: NONE, slc: bits(17) }, MUBUF_10, MUBUF_11];
const TYPED = { prefix: 0xe8000000 | 0, format: bits(25, 19), lds: NONE };
export const MTBUF = [
  { ...MUBUF_6, ...TYPED, op: bits(18, 16) },
  { ...MUBUF_6, ...TYPED, op: bits(18, 15), addr64: NONE },
  // Bit 53 is the top of the opcode. No row sets it, so it is refused as a load into LDS is.
  { ...MUBUF_10, ...TYPED, op: bits(18, 16), lds: bits(53) },
  { ...MUBUF_11, ...TYPED, op: bits(18, 15) },
];
/** For both GLOBAL and SCRATCH, which `segment` tells apart. GFX6 has neither. */
const FLAT_9 = {
  prefix: 0xdc000000 | 0,
  op: bits(24, 18),
  slc: bits(17),
  glc: bits(16),
  dlc: NONE,
  segment: bits(15, 14),
  lds: bits(13),
  offset: bits(12, 0),
  dst: bits(63, 56),
  hasAddress: NONE,
  base: bits(54, 48),
  data: bits(47, 40),
  address: bits(39, 32),
  /** In `base`, for none. */
  noBase: 0x7f,
};
export const FLAT = [
  FLAT_9,
  FLAT_9,
  { ...FLAT_9, dlc: bits(12), offset: bits(11, 0), noBase: 0x7d },
  {
    ...FLAT_9,
    slc: bits(15),
    glc: bits(14),
    dlc: bits(13),
    segment: bits(17, 16),
    lds: NONE,
    hasAddress: bits(55),
    noBase: 0x7c,
  },
];
export enum Segment {
  Scratch = 1,
  Global = 2,
}
/** In `base` on GFX10: the scratch address is the offset alone. */
export const NO_SCRATCH_REGISTERS = 0x7f;
const MIMG_6 = {
  prefix: 0xf0000000 | 0,
  slc: bits(25),
  op: bits(24, 18),
  opHigh: NONE,
  lwe: bits(17),
  tfe: bits(16),
  r128: bits(15),
  da: bits(14),
  glc: bits(13),
  dlc: NONE,
  unorm: bits(12),
  mask: bits(11, 8),
  dimension: NONE,
  /** How many more words hold scattered address registers, a byte each. */
  nsa: NONE,
  a16: NONE,
  d16: NONE,
  sampler: bits(57, 53),
  resource: bits(52, 48),
  data: bits(47, 40),
  address: bits(39, 32),
};
export const MIMG = [
  MIMG_6,
  { ...MIMG_6, r128: NONE, a16: bits(15), d16: bits(63) },
  {
    ...MIMG_6,
    opHigh: bits(0),
    da: NONE,
    dlc: bits(7),
    dimension: bits(5, 3),
    nsa: bits(2, 1),
    a16: bits(62),
    d16: bits(63),
  },
  {
    ...MIMG_6,
    slc: bits(12),
    op: bits(25, 18),
    lwe: bits(54),
    tfe: bits(53),
    da: NONE,
    glc: bits(14),
    dlc: bits(13),
    unorm: bits(7),
    dimension: bits(4, 2),
    nsa: bits(0),
    a16: bits(16),
    d16: bits(17),
    sampler: bits(62, 58),
  },
];
const EXP_6 = {
  prefix: 0xf8000000 | 0,
  row: NONE,
  vm: bits(12),
  done: bits(11),
  compr: bits(10),
  target: bits(9, 4),
  mask: bits(3, 0),
  sources: [bits(39, 32), bits(47, 40), bits(55, 48), bits(63, 56)],
};
export const EXP = [
  EXP_6,
  { ...EXP_6, prefix: 0xc4000000 | 0 },
  EXP_6,
  { ...EXP_6, row: bits(13), vm: NONE, compr: NONE },
];

/** What a short opcode gains in the VOP3 form. */
export function longOpcodeOffset(chip: Chip, format: Format): number {
  if (format === Format.VOP1) return chip.generation === Generation.Gfx9 ? 0x140 : 0x180;
  return format === Format.VOP2 ? 0x100 : 0;
}

/** The first of each kind of export target. */
export enum ExportTarget {
  Color = 0,
  Depth = 8,
  Null = 9,
  Position = 12,
  /** The vertex indices of a primitive, from the primitive stage. */
  Primitive = 20,
  /** This and the next: the two sources of dual-source blending, on GFX11. */
  DualSource = 21,
  Parameter = 32,
}

/** What `v_interp_mov_f32` copies. */
export enum InterpolationParameter {
  P10,
  P20,
  P0,
}

/** The immediates of `s_sendmsg`. */
export enum Message {
  /** GFX11, just before the end. */
  ReleaseVgprs = 3,
  /** M0 holds the group's vertex count, and its primitive count from bit 12. */
  AllocateExports = 9,
}

/** For `s_setreg_b32` on GFX10: all of the low word of `flat_scratch`. The next one is the high word. */
export const FLAT_SCRATCH_REGISTER = (31 << 11) | 20;

export function isDualSource(target: number): boolean {
  return target === ExportTarget.DualSource || target === ExportTarget.DualSource + 1;
}
