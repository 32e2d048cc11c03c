// Instructions as text, in the syntax of LLVM's assembler.
import {
  ExportTarget,
  Format,
  InterpolationParameter,
  MAX_EXPCNT,
  MAX_LGKMCNT,
  MAX_VMCNT,
  readField,
  WAITCNT,
  waitImmediate,
} from "./formats.ts";
import { imageAddressWords, imageVariant } from "./image-variant.ts";
import { type Instruction, Modifier, OMOD_SHIFT } from "./instruction.ts";
import { Mnemonic } from "./mnemonic.ts";
import { inlineValue, isInlineConstant, Reg } from "./registers.ts";
import { Trait } from "./row.ts";
import { formatOf, sourceCount, traitsOf } from "./table.ts";

const SPECIAL_NAMES: Record<number, string> = {
  [Reg.Vcc]: "vcc_lo",
  [Reg.VccHigh]: "vcc_hi",
  [Reg.M0]: "m0",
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

/** `target` names where a branch goes; without it, the distance is printed. */
export function printInstruction(inst: Instruction, target?: string): string {
  const format = formatOf(inst.mnemonic);
  let name = Mnemonic[inst.mnemonic];
  if (format >= Format.VOP1 && format < Format.VOP3 && !(traitsOf(inst.mnemonic) & Trait.ShortOnly)) {
    name += inst.modifiers & Modifier.E64 ? "_e64" : "_e32";
  }
  const operands = target ?? printOperands(inst, format);
  return operands ? `${name} ${operands}` : name;
}

function printOperands(inst: Instruction, format: Format): string {
  switch (format) {
    case Format.SOPP:
      if (inst.mnemonic === Mnemonic.s_waitcnt) return printWait(inst.imm);
      return traitsOf(inst.mnemonic) & (Trait.Branch | Trait.UnsignedImmediate) ? `${inst.imm}` : "";
    case Format.SOPK: {
      const setsMode = inst.mnemonic === Mnemonic.s_setreg_b32 || inst.mnemonic === Mnemonic.s_setreg_imm32_b32;
      const constant = hex(inst.imm & 0xffff);
      return setsMode ? `${constant}, ${printPlain(inst)}` : `${printPlain(inst)}, ${constant}`;
    }
    case Format.SMRD:
      return printPlain(inst) + (inst.src0 !== Reg.None && inst.src1 === Reg.None ? `, ${hex(inst.imm >> 2)}` : "");
    case Format.VINTRP: {
      const parameter = inst.src0 === Reg.None ? `, ${InterpolationParameter[inst.format]?.toLowerCase()}` : "";
      return `${printPlain(inst)}${parameter}, attr${inst.imm >> 2}.${"xyzw"[inst.imm & 3]}`;
    }
    case Format.DS:
      if (!(traitsOf(inst.mnemonic) & Trait.TwoOffsets)) return printPlain(inst) + named("offset", inst.imm);
      return printPlain(inst) + named("offset0", inst.imm & 255) + named("offset1", inst.imm >> 8);
    case Format.MUBUF:
    case Format.MTBUF:
      return sourceCount(inst.mnemonic) === 0 ? "" : printBuffer(inst, format);
    case Format.MIMG:
      return printImage(inst);
    case Format.EXP:
      return printExport(inst);
    default: {
      const scale = ["", " mul:2", " mul:4", " div:2"][(inst.modifiers >> OMOD_SHIFT) & 3];
      return printPlain(inst) + flags(inst, Modifier.Clamp) + scale;
    }
  }
}

function named(name: string, value: number): string {
  return value === 0 ? "" : ` ${name}:${value}`;
}

function flags(inst: Instruction, ...modifiers: Modifier[]): string {
  return modifiers.map((flag) => (inst.modifiers & flag ? ` ${Modifier[flag].toLowerCase()}` : "")).join("");
}

/** The results, then the sources. */
function printPlain(inst: Instruction): string {
  const operands: string[] = [];
  if (inst.dst !== Reg.None) operands.push(registerName(inst.dst, inst.resultWords()));
  if (inst.sdst !== Reg.None) operands.push(registerName(inst.sdst, 2));
  for (let index = 0; index < sourceCount(inst.mnemonic); index++) {
    if (inst.source(index) !== Reg.None) operands.push(printSource(inst, index));
  }
  return operands.join(", ");
}

function printSource(inst: Instruction, index: number): string {
  const code = inst.source(index);
  if (code === Reg.None) return "off";
  if (code === Reg.Literal) return hex(inst.literal);
  const isConstant = isInlineConstant(code);
  let text = isConstant
    ? inlineValue(code).toFixed(code < Reg.Half ? 0 : 1)
    : registerName(code, inst.sourceWords(index));
  if (index === 3) return text;
  if (inst.modifiers & (Modifier.Abs0 << index)) text = `|${text}|`;
  if (!(inst.modifiers & (Modifier.Neg0 << index))) return text;
  return isConstant ? `neg(${text})` : `-${text}`;
}

function printWait(imm: number): string {
  const [vm, exp, lgkm] = [WAITCNT.vm, WAITCNT.exp, WAITCNT.lgkm].map((field) => readField(field, imm));
  const counts: string[] = [];
  if (vm < MAX_VMCNT) counts.push(`vmcnt(${vm})`);
  if (exp < MAX_EXPCNT) counts.push(`expcnt(${exp})`);
  if (lgkm < MAX_LGKMCNT) counts.push(`lgkmcnt(${lgkm})`);
  return counts.length > 0 && waitImmediate(vm, exp, lgkm) === imm ? counts.join(" ") : hex(imm);
}

function printData(inst: Instruction): string {
  return inst.src3 === Reg.None ? registerName(inst.dst, inst.resultWords()) : printSource(inst, 3);
}

function printBuffer(inst: Instruction, format: Format): string {
  const operands = [printData(inst), printSource(inst, 0), printSource(inst, 1), printSource(inst, 2)].join(", ");
  const layout = format === Format.MTBUF ? ` format:${inst.format}` : "";
  const addressing = flags(inst, Modifier.Idxen, Modifier.Offen, Modifier.Addr64);
  return operands + layout + addressing + named("offset", inst.imm) + flags(inst, Modifier.Glc, Modifier.Slc);
}

function printImage(inst: Instruction): string {
  // The words do not say how long the address is, so this is the least that the instruction can read.
  const address = registerName(inst.src0, imageAddressWords(imageVariant(inst.mnemonic), 1, 1));
  const sampler = inst.src2 === Reg.None ? "" : `, ${printSource(inst, 2)}`;
  const suffix = flags(inst, Modifier.Unorm, Modifier.Glc, Modifier.Slc, Modifier.Tfe, Modifier.Da);
  return `${printData(inst)}, ${address}, ${printSource(inst, 1)}${sampler} dmask:${hex(inst.mask)}${suffix}`;
}

function exportTargetName(target: number): string {
  if (target >= ExportTarget.Parameter) return `param${target - ExportTarget.Parameter}`;
  if (target >= ExportTarget.Position) return `pos${target - ExportTarget.Position}`;
  if (target === ExportTarget.Null) return "null";
  return target === ExportTarget.Depth ? "mrtz" : `mrt${target}`;
}

function printExport(inst: Instruction): string {
  const order = inst.modifiers & Modifier.Compr ? [0, 0, 1, 1] : [0, 1, 2, 3];
  const sources = order.map((index) => printSource(inst, index)).join(", ");
  return `${exportTargetName(inst.imm)} ${sources}${flags(inst, Modifier.Done, Modifier.Compr, Modifier.Vm)}`;
}
