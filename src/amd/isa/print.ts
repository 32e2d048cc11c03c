// Instructions as text, in the syntax of LLVM's assembler.
import { type Chip, Feature, Generation } from "./chip.ts";
import { ExportTarget, Format, InterpolationParameter } from "./formats.ts";
import { imageAddressWords, imageVariant } from "./image-variant.ts";
import { type Instruction, Modifier } from "./instruction.ts";
import { Mnemonic } from "./mnemonic.ts";
import { flags, hex, named, printPlain, printResult, printSource, registerName } from "./print-operands.ts";
import { printVectorModifiers } from "./print-vector.ts";
import { Reg } from "./registers.ts";
import { Trait } from "./row.ts";
import { spelling } from "./spelling.ts";
import { formatOn, sourceCount, traitsOf } from "./table.ts";
import { MAX_EXPCNT, waitCounts, waitImmediate } from "./wait-counts.ts";

const DIMENSION_NAMES = ["1D", "2D", "3D", "CUBE", "1D_ARRAY", "2D_ARRAY", "2D_MSAA", "2D_MSAA_ARRAY"];

/** `target` names where a branch goes; without it, the distance is printed. */
export function printInstruction(chip: Chip, inst: Instruction, target?: string): string {
  const { mnemonic, modifiers } = inst;
  const format = formatOn(chip, mnemonic);
  const isShort = format < Format.VOP3 && !(modifiers & Modifier.E64);
  let name = spelling(mnemonic, chip.generation);
  if (modifiers & Modifier.AnyExtension) name += modifiers & Modifier.Sdwa ? "_sdwa" : isShort ? "_dpp" : "_e64_dpp";
  else if (format >= Format.VOP1 && format < Format.VOP3 && !(traitsOf(mnemonic) & Trait.ShortOnly)) {
    name += isShort ? "_e32" : "_e64";
  }
  const operands = target ?? printOperands(chip, inst, format, isShort);
  return operands ? `${name} ${operands}` : name;
}

function printOperands(chip: Chip, inst: Instruction, format: Format, isShort: boolean): string {
  const { mnemonic, imm } = inst;
  if (format >= Format.MUBUF) return sourceCount(mnemonic) === 0 ? "" : printMemory(chip, inst, format);
  const plain = printPlain(chip, inst);
  switch (format) {
    case Format.SOPP:
      if (mnemonic === Mnemonic.s_waitcnt) return printWait(chip, imm);
      if (mnemonic === Mnemonic.s_waitcnt_depctr || mnemonic === Mnemonic.s_delay_alu) return hex(imm);
      return traitsOf(mnemonic) & (Trait.Branch | Trait.UnsignedImmediate) ? `${imm}` : "";
    case Format.SOPK: {
      const setsMode = mnemonic === Mnemonic.s_setreg_b32 || mnemonic === Mnemonic.s_setreg_imm32_b32;
      return setsMode ? `${hex(imm)}, ${plain}` : `${plain}, ${hex(imm & 0xffff)}`;
    }
    case Format.SMRD:
      return inst.src0 === Reg.None ? plain : plain + printScalarOffset(chip, inst) + printCachePolicy(inst);
    case Format.VINTRP: {
      const parameter = inst.src0 === Reg.None ? `, ${InterpolationParameter[inst.format]?.toLowerCase()}` : "";
      return `${plain}${parameter}, ${printAttribute(imm)}`;
    }
    case Format.LDSDIR:
      return `${plain}, ${printAttribute(imm)} wait_vdst:${inst.format}`;
    case Format.DS:
      if (!(traitsOf(mnemonic) & Trait.TwoOffsets)) return plain + named("offset", imm);
      return plain + named("offset0", imm & 255) + named("offset1", imm >> 8);
    default:
      return plain + printVectorModifiers(inst, !isShort);
  }
}

function printAttribute(imm: number): string {
  return `attr${imm >> 2}.${"xyzw"[imm & 3]}`;
}

function printCachePolicy(inst: Instruction): string {
  return flags(inst, Modifier.Glc, Modifier.Slc, Modifier.Dlc);
}

function printScalarOffset(chip: Chip, { src1, imm }: Instruction): string {
  const offset = imm < 0 ? `-${hex(-imm)}` : hex(chip.generation === Generation.Gfx6 ? imm >> 2 : imm);
  if (src1 === Reg.None) return `, ${offset}`;
  return imm === 0 ? "" : ` offset:${offset}`;
}

function printWait(chip: Chip, imm: number): string {
  const [vm, exp, lgkm] = waitCounts(chip, imm);
  const counts: string[] = [];
  if (vm < chip.maxVmcnt) counts.push(`vmcnt(${vm})`);
  if (exp < MAX_EXPCNT) counts.push(`expcnt(${exp})`);
  if (lgkm < chip.maxLgkmcnt) counts.push(`lgkmcnt(${lgkm})`);
  return counts.length > 0 && waitImmediate(chip, vm, exp, lgkm) === imm ? counts.join(" ") : hex(imm);
}

function printMemory(chip: Chip, inst: Instruction, format: Format): string {
  const source = (index: number): string => printSource(chip, inst, index);
  if (format === Format.EXP) {
    const sources = (inst.modifiers & Modifier.Compr ? [0, 0, 1, 1] : [0, 1, 2, 3]).map(source).join(", ");
    return `${exportTargetName(inst.imm)} ${sources}${flags(inst, Modifier.Done, Modifier.Compr, Modifier.Vm)}`;
  }
  const data = inst.src3 === Reg.None ? printResult(chip, inst) : source(3);
  if (format === Format.MIMG) {
    const sampler = inst.src2 === Reg.None ? "" : `, ${source(2)}`;
    return `${data}, ${printImageAddress(chip, inst)}, ${source(1)}${sampler}${printImageModifiers(chip, inst)}`;
  }
  const suffix = named("offset", inst.imm) + printCachePolicy(inst);
  if (format >= Format.GLOBAL) {
    const result = inst.dst === Reg.None ? "" : `${printResult(chip, inst)}, `;
    return `${result}${source(0)}, ${inst.src3 === Reg.None ? "" : `${data}, `}${source(1)}${suffix}`;
  }
  const layout = format === Format.MTBUF ? ` format:${inst.format}` : "";
  const addressing = flags(inst, Modifier.Idxen, Modifier.Offen, Modifier.Addr64);
  return [data, source(0), source(1), source(2)].join(", ") + layout + addressing + suffix;
}

function printImageAddress(chip: Chip, inst: Instruction): string {
  if (inst.addresses) return `[${[inst.src0, ...inst.addresses].map((code) => registerName(code)).join(", ")}]`;
  if (chip.features & Feature.ImageDimension) return registerName(inst.src0, inst.imm);
  // The words do not say how long the address is, so this is the least that the instruction can read.
  return registerName(inst.src0, imageAddressWords(imageVariant(inst.mnemonic), 1, 1));
}

function printImageModifiers(chip: Chip, inst: Instruction): string {
  const dimension = chip.features & Feature.ImageDimension ? ` dim:SQ_RSRC_IMG_${DIMENSION_NAMES[inst.format]}` : "";
  const last = flags(inst, Modifier.A16, Modifier.Tfe, Modifier.Da, Modifier.D16);
  return ` dmask:${hex(inst.mask)}${dimension}${flags(inst, Modifier.Unorm)}${printCachePolicy(inst)}${last}`;
}

function exportTargetName(target: number): string {
  if (target >= ExportTarget.Parameter) return `param${target - ExportTarget.Parameter}`;
  if (target >= ExportTarget.DualSource) return `dual_src_blend${target - ExportTarget.DualSource}`;
  if (target === ExportTarget.Primitive) return "prim";
  if (target >= ExportTarget.Position) return `pos${target - ExportTarget.Position}`;
  if (target === ExportTarget.Null) return "null";
  return target === ExportTarget.Depth ? "mrtz" : `mrt${target}`;
}
