// The rows, gathered into columns that a mnemonic indexes.
import { type Chip, Feature, Generation } from "./chip.ts";
import { Format } from "./formats.ts";
import { Mnemonic } from "./mnemonic.ts";
import { NO, OPERAND_LETTERS, OperandType, type Row, Trait } from "./row.ts";
import { VOPC_ROWS } from "./rows-compare.ts";
import { GLOBAL_ROWS, SCRATCH_ROWS } from "./rows-flat.ts";
import { HALF_VOP1_ROWS, HALF_VOP2_ROWS, HALF_VOP3_ROWS, VOP3P_ROWS } from "./rows-half.ts";
import { DS_ROWS, EXP_ROWS, MIMG_ROWS, MTBUF_ROWS, MUBUF_ROWS } from "./rows-memory.ts";
import { SMRD_ROWS, SOP1_ROWS, SOP2_ROWS, SOPC_ROWS, SOPK_ROWS, SOPP_ROWS } from "./rows-scalar.ts";
import { LDSDIR_ROWS, VINTERP_ROWS, VINTRP_ROWS, VOP1_ROWS, VOP2_ROWS, VOP3_ROWS } from "./rows-vector.ts";

export const MNEMONIC_COUNT = Mnemonic.exp + 1;

/** Where an instruction runs. */
export enum Unit {
  ScalarAlu,
  Control,
  ScalarMemory,
  VectorAlu,
  Interpolator,
  Lds,
  VectorMemory,
  Export,
}

/** Dwords, by operand type. */
const SIZES = new Uint8Array([0, 1, 1, 1, 2, 2, 2, 2, 3, 4, 8, 16, 0, 1, 1, 1]);

const formats = new Uint8Array(MNEMONIC_COUNT);
const units = new Uint8Array(MNEMONIC_COUNT);
/** By mnemonic * 4 + generation. */
const opcodes = new Int16Array(4 * MNEMONIC_COUNT);
const traits = new Int32Array(MNEMONIC_COUNT);
/** Four bits for each operand's type: the result lowest, then the sources. */
const signatures = new Int32Array(MNEMONIC_COUNT);

function parseSignature(text: string): number {
  const letters = text.startsWith("=") ? `-${text.slice(1)}` : text.replace("=", "");
  let packed = 0;
  for (let i = 0; i < letters.length; i++) packed |= OPERAND_LETTERS.indexOf(letters[i]) << (4 * i);
  return packed;
}

function addRows(rows: Row[], format: Format, unit: Unit, sharedTraits: number): void {
  let text = "";
  let signature = 0;
  for (let i = 0; i < rows.length; i++) {
    const row = rows[i];
    const mnemonic = row[0];
    if (row[1] !== text) signature = parseSignature(row[1]);
    text = row[1];
    formats[mnemonic] = format;
    units[mnemonic] = unit;
    signatures[mnemonic] = signature;
    traits[mnemonic] = row[2] | (row[2] & Trait.OneLane ? Trait.ShortOnly : sharedTraits);
    opcodes[4 * mnemonic] = row[3];
    opcodes[4 * mnemonic + 1] = row[4];
    opcodes[4 * mnemonic + 2] = row[5];
    opcodes[4 * mnemonic + 3] = row[6];
  }
}

addRows(SOP1_ROWS, Format.SOP1, Unit.ScalarAlu, 0);
addRows(SOP2_ROWS, Format.SOP2, Unit.ScalarAlu, 0);
addRows(SOPC_ROWS, Format.SOPC, Unit.ScalarAlu, 0);
addRows(SOPK_ROWS, Format.SOPK, Unit.ScalarAlu, 0);
addRows(SOPP_ROWS, Format.SOPP, Unit.Control, 0);
addRows(SMRD_ROWS, Format.SMRD, Unit.ScalarMemory, 0);
addRows(VOP1_ROWS, Format.VOP1, Unit.VectorAlu, Trait.ReadsExec);
addRows(VOP2_ROWS, Format.VOP2, Unit.VectorAlu, Trait.ReadsExec);
addRows(VOPC_ROWS, Format.VOPC, Unit.VectorAlu, Trait.ReadsExec | Trait.ScalarResult);
addRows(VOP3_ROWS, Format.VOP3, Unit.VectorAlu, Trait.ReadsExec);
addRows(HALF_VOP1_ROWS, Format.VOP1, Unit.VectorAlu, Trait.ReadsExec);
addRows(HALF_VOP2_ROWS, Format.VOP2, Unit.VectorAlu, Trait.ReadsExec);
addRows(HALF_VOP3_ROWS, Format.VOP3, Unit.VectorAlu, Trait.ReadsExec);
addRows(VOP3P_ROWS, Format.VOP3P, Unit.VectorAlu, Trait.ReadsExec);
addRows(VINTERP_ROWS, Format.VINTERP, Unit.VectorAlu, Trait.ReadsExec);
addRows(LDSDIR_ROWS, Format.LDSDIR, Unit.Interpolator, Trait.ReadsExec | Trait.ReadsM0);
addRows(VINTRP_ROWS, Format.VINTRP, Unit.Interpolator, Trait.ReadsExec | Trait.ReadsM0);
addRows(DS_ROWS, Format.DS, Unit.Lds, Trait.ReadsExec | Trait.ReadsM0);
addRows(MUBUF_ROWS, Format.MUBUF, Unit.VectorMemory, Trait.ReadsExec);
addRows(MTBUF_ROWS, Format.MTBUF, Unit.VectorMemory, Trait.ReadsExec);
addRows(GLOBAL_ROWS, Format.GLOBAL, Unit.VectorMemory, Trait.ReadsExec);
addRows(SCRATCH_ROWS, Format.SCRATCH, Unit.VectorMemory, Trait.ReadsExec);
addRows(MIMG_ROWS, Format.MIMG, Unit.VectorMemory, Trait.ReadsExec);
addRows(EXP_ROWS, Format.EXP, Unit.Export, Trait.ReadsExec);
// It touches no LDS memory, so the limit in M0 does not concern it.
traits[Mnemonic.ds_swizzle_b32] &= ~Trait.ReadsM0;

/** A VOP2 row with an opcode from here up has only its VOP3 form in that generation. */
const FIRST_LONG_OPCODE = 0x100;

/** The short format, where any generation has a choice. */
export function formatOf(mnemonic: Mnemonic): Format {
  return formats[mnemonic];
}

export function unitOf(mnemonic: Mnemonic): Unit {
  return units[mnemonic];
}

export function formatOn(chip: Chip, mnemonic: Mnemonic): Format {
  const format = formats[mnemonic];
  return format === Format.VOP2 && opcodeOn(chip, mnemonic) >= FIRST_LONG_OPCODE ? Format.VOP3 : format;
}

export function opcodeOn(chip: Chip, mnemonic: Mnemonic): number {
  return opcodes[4 * mnemonic + chip.generation];
}

export function hasInstruction(chip: Chip, mnemonic: Mnemonic): boolean {
  return opcodeOn(chip, mnemonic) !== NO;
}

/** The outcomes for which a vector comparison passes: 1 less, 2 equal, 4 greater and, for floats, 8 unordered. */
export function passingOutcomes(mnemonic: Mnemonic): number {
  return opcodes[4 * mnemonic + Generation.Gfx9] & (isFloatSource(mnemonic, 0) ? 15 : 7);
}

export function traitsOn(chip: Chip, mnemonic: Mnemonic): number {
  const isUnlimited = units[mnemonic] === Unit.Lds && !(chip.features & Feature.LdsLimit);
  return isUnlimited ? traits[mnemonic] & ~Trait.ReadsM0 : traits[mnemonic];
}

/** A set of `Trait` bits. */
export function traitsOf(mnemonic: Mnemonic): number {
  return traits[mnemonic];
}

export function resultType(mnemonic: Mnemonic): OperandType {
  return signatures[mnemonic] & 15;
}

export function sourceType(mnemonic: Mnemonic, index: number): OperandType {
  return (signatures[mnemonic] >> (4 * index + 4)) & 15;
}

/** In dwords; 0 where there is none, or where the size varies. */
export function resultSize(mnemonic: Mnemonic): number {
  return SIZES[resultType(mnemonic)];
}

/** In dwords; 0 where there is none, or where the size varies. */
export function sourceSize(mnemonic: Mnemonic, index: number): number {
  return SIZES[sourceType(mnemonic, index)];
}

export function sourceCount(mnemonic: Mnemonic): number {
  return (31 - Math.clz32(signatures[mnemonic] | 1)) >> 2;
}

export function isFloat(type: OperandType): boolean {
  return type === OperandType.Float32 || type === OperandType.Float64 || type === OperandType.Float16;
}

export function is16Bit(type: OperandType): boolean {
  return type === OperandType.Float16 || type === OperandType.Bits16;
}

/** `v_mad_mix*` and `v_fma_mix*`, each of whose sources may be a float or a half. */
export function isMix(mnemonic: Mnemonic): boolean {
  return formats[mnemonic] === Format.VOP3P && sourceType(mnemonic, 0) === OperandType.Float32;
}

/** Whether the source takes the `neg` and `abs` modifiers. */
export function isFloatSource(mnemonic: Mnemonic, index: number): boolean {
  return isFloat(sourceType(mnemonic, index));
}
