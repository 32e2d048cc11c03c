import { Mnemonic } from "./mnemonic.ts";
import { Reg } from "./operands.ts";

export enum Modifier {
  /** Waits for texture and memory results. */
  Sy = 1 << 0,
  /** Waits for special functions, local memory and shared registers, and until earlier instructions have read their sources. */
  Ss = 1 << 1,
  /** On every target of a branch: lanes that wait here join in. */
  Jp = 1 << 2,
  Sat = 1 << 3,
  /** On the last use of a0.x. */
  Ul = 1 << 4,
  /** On the last `bary.f` or `flat.b`, it frees the varyings. On an integer `add`, it halves the 33-bit sum. */
  Ei = 1 << 5,
  /** On a `nop`: helper lanes end here. */
  Eq = 1 << 6,
  /** Hints on a `nop`: no more local memory, global memory or `stsc` instructions follow. */
  Eolm = 1 << 7,
  Eogm = 1 << 8,
  Eostsc = 1 << 9,
  /** The sources are half registers: categories 2, 4 and 5, and `shrm` to `andg`. Elsewhere a type or the mnemonic says it. */
  Half = 1 << 10,
  /** The result is a half register: categories 2 to 4. */
  HalfResult = 1 << 11,
  /** `Neg0 << n` negates source n. It inverts a predicate, and the bits of a source of `and.b`, `or.b` or `xor.b`. */
  Neg0 = 1 << 12,
  Neg1 = 1 << 13,
  Neg2 = 1 << 14,
  /** `Abs0 << n` takes the magnitude first: categories 2 and 4. */
  Abs0 = 1 << 15,
  Abs1 = 1 << 16,
  /** `Step0 << n`, listed as `(r)`: source n moves on by one with each repeat. */
  Step0 = 1 << 17,
  Step1 = 1 << 18,
  Step2 = 1 << 19,
  /** `Last0 << n`: a hint that the register is not read again. */
  Last0 = 1 << 20,
  Last1 = 1 << 21,
  Last2 = 1 << 22,
}

/** Suffixes of categories 5 to 7. */
export enum Option {
  /** Three coordinates, for a volume or a cube. */
  ThreeD = 1 << 0,
  Array = 1 << 1,
  Offset = 1 << 2,
  Projective = 1 << 3,
  Shadow = 1 << 4,
  /** A least level of detail ends `src1`. */
  Clamp = 1 << 5,
  /** `isam.v`: consecutive elements of a buffer. It needs `Linear`. */
  Vector = 1 << 6,
  /** `isam` takes one coordinate. Listings show `.1d` where this is not set. */
  Linear = 1 << 7,
  /** `isam`, `ldib.b` and `stib.b` add `imm` elements. */
  AddsImmediate = 1 << 8,
  /** A sampler's set is a1.x & 7 and, unless a register gives it, its index is a1.x >> 3. `stc` and `ldg.k` add a1.x. */
  A1 = 1 << 9,
  /** The register that picks the descriptor may differ between lanes. */
  NonUniform = 1 << 10,
  /** Through an image's format. */
  Typed = 1 << 11,
  /** `ldc.u`, which loads once into shared registers. */
  Uniform = 1 << 12,
  /** What `bar` and `fence` order. */
  Global = 1 << 13,
  Local = 1 << 14,
  Reads = 1 << 15,
  Writes = 1 << 16,
}

/** The 16-bit types and `U8` live in half registers. */
export enum Type {
  F16,
  F32,
  U16,
  U32,
  S16,
  S32,
  /** For an atomic, 64 bits. */
  U8,
  /** A byte in memory and a full register. */
  U8In32,
}

/** As the type of a texture instruction, listed as `.rck`: it gives 0 in x if the texels are resident. */
export const RESIDENCY: Type = Type.U8In32;

export function isHalfType(type: Type): boolean {
  return (type & 1) === 0;
}

export enum Condition {
  Lt,
  Le,
  Gt,
  Ge,
  Eq,
  Ne,
}

export enum Rounding {
  Zero,
  Even,
  Up,
  Down,
}

export enum Shuffle {
  Xor = 1,
  Up = 2,
  Down = 3,
  RotateUp = 6,
  RotateDown = 7,
}

/**
 * One machine instruction. A run of registers is named by its first. `n` marks an operand that may be an immediate.
 *
 * | | `dst` | `src0` | `src1` | `src2` | `imm` | `count` | `mode` |
 * |---|---|---|---|---|---|---|---|
 * | branches, `kill` | | predicate | predicate | | instructions from this one | | |
 * | `mov`, `movs` | result | any but a `Float` | lane (n or a0.x) | | literal | | `Rounding` |
 * | `swz` | result, with `dst1` | register | register | | | | |
 * | categories 2, 4 | result | any but a literal | the same | | | | `Condition` |
 * | `bary.f`, `flat.b` | result | varying (n) | i and j; flat: as `src0` | | | | |
 * | category 3 | result | register or constant | register | as `src0` | | | |
 * | `shrm` to `andg` | result | register or n | register | as `src0` | | | |
 * | category 5 | result | coordinates | offsets, then level | texture and sampler indexes, or none | `isam`: offset | channel mask | `brcst.active`: log2(cluster) - 1 |
 * | `ldg`, `ldl`, `ldp` | result | address | `.a`: byte offset | | byte offset | elements | |
 * | `stg`, `stl`, `stp` | | address | `.a`: byte offset | data | byte offset | elements | |
 * | `ldc`, `ldc.k` | result | vec4 offset (n) | descriptor (n) | | first word in the vec4 | words; `.k`: vec4s | |
 * | `ldib.b`, `stib.b` | result | element or coordinates | descriptor (n) | data | elements | elements | coordinates |
 * | `atomic.b.*` | as `src2` | element or coordinates | descriptor (n) | result, then data | | | coordinates |
 * | other atomics | result | address | | data | | | |
 * | `stc` | | | | data | word | words | |
 * | `shfl` | result | value | distance (n) | | | | `Shuffle` |
 *
 * - `sel` gives `src0` where `src1` holds (`.b`: not zero; `.s`, `.f`: zero or more), and otherwise `src2`.
 * - The data of `cmpxchg` is the new value, then the one to compare with.
 * - Without `src2`, category 5 takes the descriptors `texture` and `sampler`: up to 15, or under `Option.A1` up to 255.
 */
export class Instruction {
  mnemonic: Mnemonic = Mnemonic.nop;
  dst: number = Reg.None;
  dst1: number = Reg.None;
  src0: number = Reg.None;
  src1: number = Reg.None;
  src2: number = Reg.None;
  src3: number = Reg.None;
  imm = 0;
  /** A set of `Modifier` bits. */
  modifiers = 0;
  /** A set of `Option` bits. */
  options = 0;
  /** Further runs, each on the next result register: up to 3, or 5 for a `nop`. */
  repeat = 0;
  /** Delay slots that follow an instruction of category 2 or 3 which does not repeat: up to 3. */
  nops = 0;
  /** Of a move's source, and of the data in categories 5 and 6. */
  type: Type = Type.U32;
  /** Of a move. */
  resultType: Type = Type.U32;
  count = 1;
  mode = 0;
  /** The bindless descriptor set, or -1 for a numbered slot. */
  base = -1;
  texture = 0;
  sampler = 0;

  /** Starts over as another instruction. */
  reset(mnemonic: Mnemonic, dst = -1, src0 = -1, src1 = -1, src2 = -1): this {
    this.mnemonic = mnemonic;
    this.dst = dst;
    this.src0 = src0;
    this.src1 = src1;
    this.src2 = src2;
    this.dst1 = this.src3 = Reg.None;
    this.imm = this.modifiers = this.options = this.repeat = this.nops = this.mode = this.texture = this.sampler = 0;
    this.type = this.resultType = Type.U32;
    this.count = 1;
    this.base = -1;
    return this;
  }

  source(index: number): number {
    if (index === 0) return this.src0;
    return index === 1 ? this.src1 : this.src2;
  }
}
