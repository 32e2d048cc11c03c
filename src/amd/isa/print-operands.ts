// Operands and modifiers as text, in the syntax of LLVM's assembler.

import { type Chip, Generation } from "./chip.ts";
import { Format, readField, SDWA } from "./formats.ts";
import { type Instruction, Modifier, writesOnlyExec } from "./instruction.ts";
import { Mnemonic } from "./mnemonic.ts";
import { inlineValue, isInlineConstant, Reg } from "./registers.ts";
import { formatOf, is16Bit, isMix, resultType, sourceCount, sourceType } from "./table.ts";

const SPECIAL_NAMES: Record<number, string> = {
  [Reg.Vcc]: "vcc_lo",
  [Reg.VccHigh]: "vcc_hi",
  [Reg.M0]: "m0",
  [Reg.Null]: "null",
  [Reg.Exec]: "exec_lo",
  [Reg.ExecHigh]: "exec_hi",
  [Reg.Vccz]: "src_vccz",
  [Reg.Execz]: "src_execz",
  [Reg.Scc]: "src_scc",
};

export function registerName(code: number, words = 1): string {
  if (words === 2 && (code === Reg.Vcc || code === Reg.Exec)) return code === Reg.Vcc ? "vcc" : "exec";
  if (code in SPECIAL_NAMES) return SPECIAL_NAMES[code];
  const file = code >= Reg.V0 ? "v" : "s";
  const first = code & 255;
  return words > 1 ? `${file}[${first}:${first + words - 1}]` : `${file}${first}`;
}

export function hex(value: number): string {
  return `0x${(value >>> 0).toString(16)}`;
}

export function named(name: string, value: number): string {
  return value === 0 ? "" : ` ${name}:${value}`;
}

export function flags(inst: Instruction, ...modifiers: Modifier[]): string {
  return modifiers.map((flag) => (inst.modifiers & flag ? ` ${Modifier[flag].toLowerCase()}` : "")).join("");
}

/** Index 3 is the result, as in `OpSel`. */
function printRegister(chip: Chip, inst: Instruction, index: number, code: number, words: number): string {
  if (chip.generation === Generation.Gfx9 && (code & ~1) === Reg.FlatScratch) {
    return words === 2 ? "flat_scratch" : `flat_scratch_${code & 1 ? "hi" : "lo"}`;
  }
  const type = index === 3 ? resultType(inst.mnemonic) : sourceType(inst.mnemonic, index);
  const hasHalves = inst.mask !== 0 || inst.mnemonic === Mnemonic.v_mov_b16;
  const namesHalves = chip.generation === Generation.Gfx11 && hasHalves && formatOf(inst.mnemonic) <= Format.VOP3;
  const half = namesHalves && code >= Reg.V0 && is16Bit(type) ? ((inst.mask >> index) & 1 ? ".h" : ".l") : "";
  return registerName(code, words) + half;
}

export function printResult(chip: Chip, inst: Instruction): string {
  return printRegister(chip, inst, 3, inst.dst, inst.resultWords(chip.maskWords));
}

function printConstant(code: number, words: number): string {
  if (code === Reg.InverseTwoPi) return words === 2 ? `${inlineValue(code)}` : "0.15915494";
  return inlineValue(code).toFixed(code < Reg.Half ? 0 : 1);
}

export function printSource(chip: Chip, inst: Instruction, index: number): string {
  const { mnemonic, modifiers } = inst;
  const code = inst.source(index);
  if (code === Reg.None) return "off";
  const words = inst.sourceWords(index, chip.maskWords);
  if (index === 3) return registerName(code, words);
  const isConstant = code === Reg.Literal || isInlineConstant(code);
  let text =
    code === Reg.Literal
      ? hex(inst.literal)
      : isConstant
        ? printConstant(code, words)
        : printRegister(chip, inst, index, code, words);
  if (formatOf(mnemonic) === Format.VOP3P && !isMix(mnemonic)) return text;
  if (modifiers & Modifier.Sdwa && index < 2 && readField(SDWA.signExtend[index], inst.imm)) text = `sext(${text})`;
  if (modifiers & (Modifier.Abs0 << index)) text = `|${text}|`;
  if (!(modifiers & (Modifier.Neg0 << index))) return text;
  return isConstant ? `neg(${text})` : `-${text}`;
}

/** The results, then the sources. */
export function printPlain(chip: Chip, inst: Instruction): string {
  const operands: string[] = [];
  if (inst.dst !== Reg.None && !writesOnlyExec(chip, inst.mnemonic)) operands.push(printResult(chip, inst));
  if (inst.sdst !== Reg.None) operands.push(registerName(inst.sdst, chip.maskWords));
  for (let index = 0; index < sourceCount(inst.mnemonic); index++) {
    if (inst.source(index) !== Reg.None) operands.push(printSource(chip, inst, index));
  }
  return operands.join(", ");
}
