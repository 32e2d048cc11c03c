// Operands that an encoding can hold but that Mesa never gives the chip.
import type { Instruction } from "../isa/instruction.ts";
import { Mnemonic } from "../isa/mnemonic.ts";
import { isShared, Kind, kindOf, Reg } from "../isa/operands.ts";

/** Whether it runs once for the whole wave, on the scalar unit. */
export function isScalar({ mnemonic, dst, src0 }: Instruction, category: number): boolean {
  if (category === 2 && dst >> 2 === Reg.A0 >> 2) return true;
  if (category < 1 || category > 3 || !isShared(dst) || mnemonic === Mnemonic.movmsk || mnemonic === Mnemonic.movs)
    return false;
  return mnemonic !== Mnemonic.mov || src0 < 0 || isShared(src0);
}

const isConstant = (operand: number): boolean =>
  kindOf(operand) === Kind.Constant || kindOf(operand) === Kind.RelativeConstant;
const isImmediate = (operand: number): boolean => kindOf(operand) === Kind.Immediate || kindOf(operand) === Kind.Float;

/** What is wrong, as the end of a sentence that starts with the shader. */
export function operandFault(inst: Instruction, category: number): string | undefined {
  const { mnemonic, src0, src1, src2 } = inst;
  if (mnemonic === Mnemonic.ldc && inst.imm + inst.count > 4) return "loads across the end of a vec4";
  if (category !== 2 && category !== 3) return undefined;
  const scalar = isScalar(inst, category);
  if (scalar && [src0, src1, src2].some((source) => source >= 0 && !isShared(source)))
    return "gives the scalar unit a register that is not shared";
  if (category === 3)
    return !scalar && isShared(src1) ? "has a shared register as the second of three sources" : undefined;
  const isForWave = (source: number): boolean => isConstant(source) || isShared(source);
  if (!scalar && isForWave(src0) && isForWave(src1)) return "has two sources that are constants or shared registers";
  return isImmediate(src0) && isImmediate(src1) && mnemonic !== Mnemonic.flat_b ? "has two immediates" : undefined;
}
