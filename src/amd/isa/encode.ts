import { type Chip, Generation } from "./chip.ts";
import { encodeMemory, scatteredWord } from "./encode-memory.ts";
import { encodeLongVector, encodeShortVector, extensionWord } from "./encode-vector.ts";
import { FieldWriter } from "./field-writer.ts";
import { Format, NONE, SMRD, SOP1, SOP2, SOPC, SOPK, SOPP } from "./formats.ts";
import { type Instruction, Modifier } from "./instruction.ts";
import { Mnemonic } from "./mnemonic.ts";
import { Reg } from "./registers.ts";
import { NO, Trait } from "./row.ts";
import { formatOn, opcodeOn, sourceSize, traitsOf } from "./table.ts";

export type Words = Int32Array | Uint32Array;

/** The length of an image instruction with the longest scattered address. */
export const MAX_INSTRUCTION_WORDS = 5;

const write = new FieldWriter();

/** In words, without a literal, a DPP or SDWA word, or scattered addresses. */
export function baseSize(chip: Chip, inst: Instruction, format: Format): number {
  if (format < Format.SMRD || format === Format.VINTRP || format === Format.LDSDIR) return 1;
  if (format === Format.SMRD) return chip.generation === Generation.Gfx6 ? 1 : 2;
  return format >= Format.VOP3 || inst.modifiers & Modifier.E64 ? 2 : 1;
}

function extraSize(inst: Instruction): number {
  if (inst.addresses) return (inst.addresses.length + 3) >> 2;
  return inst.modifiers & Modifier.AnyExtension || inst.hasLiteral() ? 1 : 0;
}

/** In words. */
export function sizeOf(chip: Chip, inst: Instruction): number {
  return baseSize(chip, inst, formatOn(chip, inst.mnemonic)) + extraSize(inst);
}

/** Writes the instruction at word `at`, and returns the index of the word after it. */
export function encode(chip: Chip, inst: Instruction, out: Words, at: number): number {
  const format = formatOn(chip, inst.mnemonic);
  const op = opcodeOn(chip, inst.mnemonic);
  const base = baseSize(chip, inst, format);
  const end = at + base + extraSize(inst);
  write.start(chip, inst);
  if (op === NO) write.fail("the chip lacks it");
  if (end > out.length) write.fail("the output is full");
  if (format < Format.VOP1) encodeScalar(inst, format, op);
  else if (format >= Format.VINTRP) encodeMemory(write, format, op);
  else if (base === 1) encodeShortVector(write, format, op);
  else encodeLongVector(write, format, op);
  out[at] = write.first;
  if (base > 1) out[at + 1] = write.second;
  for (let next = at + base; next < end; next++) {
    if (inst.addresses) out[next] = scatteredWord(write, next - at - base);
    else if (format === Format.SMRD || format >= Format.VINTERP) write.fail("the format takes no literal");
    else out[next] = inst.modifiers & Modifier.AnyExtension ? extensionWord(write, format, base === 1) : inst.literal;
  }
  return end;
}

function encodeScalar(inst: Instruction, format: Format, op: number): void {
  if (format === Format.SMRD) encodeScalarLoad(inst, op);
  else if (format <= Format.SOPC) {
    // SOP1 and SOPC keep the operands that they have where SOP2 does.
    if (format === Format.SOP2) write.first = SOP2.prefix | (op << SOP2.op);
    else write.first = format === Format.SOP1 ? SOP1.prefix | (op << SOP1.op) : SOPC.prefix | (op << SOPC.op);
    write.scalarResult(SOP2.dst);
    write.source(SOP2.src0, 0);
    write.source(SOP2.src1, 1);
  } else {
    write.first = format === Format.SOPK ? SOPK.prefix | (op << SOPK.op) : SOPP.prefix | (op << SOPP.op);
    const takesLiteral = inst.mnemonic === Mnemonic.s_setreg_imm32_b32;
    if (takesLiteral !== inst.hasLiteral()) write.fail("a literal is missing or misplaced");
    write.scalarResult(SOPK.register);
    if (!takesLiteral) write.source(SOPK.register, 0);
    if (traitsOf(inst.mnemonic) & Trait.UnsignedImmediate) write.put(SOPK.imm, inst.imm);
    else write.signed(SOPK.imm, inst.imm);
  }
}

function encodeScalarLoad(inst: Instruction, op: number): void {
  const { generation } = write.chip;
  const fields = SMRD[generation];
  const hasRegister = inst.src1 !== Reg.None;
  write.first = fields.prefix | (op << fields.op);
  write.scalarResult(fields.dst);
  const baseWords = sourceSize(inst.mnemonic, 0);
  if (baseWords === 0) return;
  write.put(fields.base, write.sourceCode(0) >> 1);
  write.flag(fields.glc, Modifier.Glc);
  write.flag(fields.dlc, Modifier.Dlc);
  if (inst.src1 >= Reg.Zero) write.fail("the offset is either a register or an immediate");
  if (fields.isImmediate === NONE) write.put(fields.register, write.code(hasRegister ? inst.src1 : Reg.Null, 1));
  else if (hasRegister && inst.imm === 0) {
    write.source(fields.offset, 1);
    return;
  } else {
    write.put(fields.isImmediate, 1);
    if (hasRegister) {
      if (fields.hasRegister === NONE) write.fail("the offset is either a register or an immediate");
      write.put(fields.hasRegister, 1);
      write.source(fields.register, 1);
    }
  }
  if (inst.imm < 0 && baseWords === 4) write.fail("a buffer takes no negative offset");
  if (generation !== Generation.Gfx6) write.signed(fields.offset, inst.imm);
  else if (inst.imm & 3) write.fail("the offset is not a whole number of words");
  else write.put(fields.offset, inst.imm >> 2);
}
