// Gives each instruction its registers and its shortest form. Fences remain.

import { Expansion } from "../../machine/expand.ts";
import type { Location, Mover } from "../../machine/parallel-copy.ts";
import { ABSENT, type Edge, type Operand, Pseudo, wordsIn } from "../../machine/program.ts";
import type { Assignment } from "../../machine/registers.ts";
import { type Chip, Feature, Generation } from "../isa/chip.ts";
import { FLAT_SCRATCH_REGISTER, Format } from "../isa/formats.ts";
import { type Instruction, Modifier, needsE64, writesOnlyExec } from "../isa/instruction.ts";
import { onLaneMasks } from "../isa/lane-masks.ts";
import { Mnemonic as M } from "../isa/mnemonic.ts";
import { isScalarRegister, Reg } from "../isa/registers.ts";
import { Trait } from "../isa/row.ts";
import { formatOf, formatOn, traitsOf } from "../isa/table.ts";
import { type AmdMachineProgram, AmdPseudo, EdgeFlag, isLiteral, newInstruction, Reserved } from "../machine.ts";
import type { Frame } from "./frame.ts";
import { FILE_STARTS, Moves } from "./moves.ts";
import { shortenComparison, shortenMultiplyAdd } from "./shorten.ts";

/** Word 3 of the scratch descriptor: words of 64 lanes interleaved. */
const SCRATCH_FORMAT = 0x00ea7000;

/** Turns the top of a descriptor's second word, where swizzling is on, into the top of an address in the upper half. */
const SCRATCH_ADDRESS_FIX = 0x7fff0000;

/** In the `format` of the addition whose literal is to be the distance to the constant data. */
export const TABLE_DISTANCE = 1;

export function invertedBranch(branch: M): M {
  // Each condition and its opposite are neighbours.
  return M.s_cbranch_scc0 + ((branch - M.s_cbranch_scc0) ^ 1);
}

export class Expander extends Expansion<Instruction, AmdMachineProgram> {
  hasFences = false;
  private readonly chip: Chip;
  private readonly moves: Moves;

  constructor(
    program: AmdMachineProgram,
    assignment: Assignment,
    private readonly frame: Frame,
  ) {
    super(program, assignment, FILE_STARTS);
    this.chip = frame.chip;
    this.moves = new Moves(program, frame, this.output);
  }

  /** @param base The SGPR pair that holds the descriptor's first two words or, if `isIndirect`, their address. */
  setUpScratch(base: number, isIndirect: boolean): void {
    const { scratchDescriptor, scratchOffset, scratchOffsetArgument } = this.frame;
    if (scratchDescriptor === Reg.None) {
      this.setUpFlatScratch(base, isIndirect);
      return;
    }
    this.emit(isIndirect ? M.s_load_dwordx2 : M.s_mov_b64, scratchDescriptor, base);
    this.moves.move(scratchDescriptor + 2, Reg.MinusOne);
    this.moves.move(scratchDescriptor + 3, this.program.constant(SCRATCH_FORMAT));
    this.moves.move(scratchOffset, scratchOffsetArgument);
  }

  private setUpFlatScratch(base: number, isIndirect: boolean): void {
    const isRegister = this.chip.generation === Generation.Gfx9;
    const pair = isRegister ? Reg.FlatScratch : Reg.Vcc;
    const from = isIndirect ? Reg.Vcc : base;
    if (isIndirect) this.emit(M.s_load_dwordx2, from, base);
    this.emit(M.s_add_u32, pair, from, this.frame.scratchOffsetArgument);
    this.emit(M.s_addc_u32, pair + 1, from + 1, Reg.Literal).literal = SCRATCH_ADDRESS_FIX;
    if (isRegister) this.moves.move(this.frame.scratchOffset, Reg.Zero);
    else for (let n = 0; n < 2; n++) this.emit(M.s_setreg_b32, ABSENT, pair + n).imm = FLAT_SCRATCH_REGISTER + n;
  }

  protected expand(inst: Instruction): void {
    const opcode: number = inst.mnemonic;
    if (opcode === AmdPseudo.Fence) this.hasFences = true;
    if (opcode >= 0) this.real(inst);
    else if (opcode === Pseudo.Label || opcode === AmdPseudo.Fence) this.output.push(inst);
    else if (opcode === AmdPseudo.TableAddress) this.tableAddress(this.locate(inst.dst));
  }

  private emit(opcode: number, dst = ABSENT, a = ABSENT, b = ABSENT): Instruction {
    const inst = newInstruction(opcode, dst, a, b);
    this.output.push(inst);
    return inst;
  }

  private emitOnMasks(wide: M, dst: number, a: number, b = ABSENT): void {
    this.emit(onLaneMasks(this.chip, wide), dst, a, b);
  }

  protected override locateFixed(operand: Operand): Location {
    if (operand < Reserved.ScratchDescriptor) return operand;
    if (operand >= Reserved.FirstWaveVgpr) return this.frame.firstWaveVgpr + operand - Reserved.FirstWaveVgpr;
    return operand === Reserved.ScratchDescriptor ? this.frame.scratchDescriptor : this.frame.scratchOffset;
  }

  private source(inst: Instruction, operand: Operand): number {
    if (!isLiteral(operand)) return this.locate(operand);
    inst.literal = this.program.literalBits(operand);
    return Reg.Literal;
  }

  private real(inst: Instruction): void {
    inst.dst = this.locate(inst.dst);
    if (inst.mnemonic === M.s_mov_b32 || (inst.mnemonic === M.v_mov_b32 && inst.modifiers === 0)) {
      this.moves.move(inst.dst, this.locate(inst.src0));
      return;
    }
    const format = formatOf(inst.mnemonic);
    if (format === Format.MIMG && inst.src3 !== ABSENT && !(traitsOf(inst.mnemonic) & Trait.Stores))
      this.scatterAddress(inst);
    inst.src0 = this.source(inst, inst.src0);
    inst.src1 = this.source(inst, inst.src1);
    inst.src2 = this.source(inst, inst.src2);
    inst.src3 = this.locate(inst.src3);
    this.output.push(inst);
    if (format === Format.SOPC) shortenComparison(inst);
    else if (format >= Format.VOP1 && format <= Format.VOP3) this.chooseVectorForm(inst, format);
  }

  /** An image read may hold the second part of its address in place of data. The two parts may have met after all. */
  private scatterAddress(inst: Instruction): void {
    const first = this.locate(inst.src0);
    const firstWords = wordsIn(inst.src0);
    const second = this.locate(inst.src3);
    inst.src3 = ABSENT;
    if (second === first + firstWords) return;
    const addresses: number[] = [];
    for (let n = 1; n < inst.imm; n++) addresses.push(n < firstWords ? first + n : second + n - firstWords);
    inst.addresses = addresses;
  }

  private chooseVectorForm(inst: Instruction, format: Format): void {
    const { chip } = this;
    if (format === Format.VOP3) shortenMultiplyAdd(chip, inst);
    if (traitsOf(inst.mnemonic) & Trait.Carries) inst.sdst = inst.sdst === ABSENT ? Reg.Vcc : this.locate(inst.sdst);
    if (format === Format.VOPC) {
      if (writesOnlyExec(chip, inst.mnemonic)) inst.dst = Reg.Exec;
      else if (inst.src0 === Reg.Literal && inst.dst !== Reg.Vcc && !(chip.features & Feature.Vop3Literal)) {
        this.emitOnMasks(M.s_mov_b64, inst.dst, Reg.Vcc);
        inst.dst = Reg.Vcc;
      }
    }
    const hasChoice = formatOn(chip, inst.mnemonic) < Format.VOP3 && !(inst.modifiers & Modifier.Sdwa);
    if (hasChoice && needsE64(chip, inst)) inst.modifiers |= Modifier.E64;
  }

  protected moverFor(): Mover {
    return this.moves;
  }

  /** A swap of two SGPRs changes SCC. */
  protected override changesCondition(to: readonly Location[], from: readonly Location[]): boolean {
    const written = new Set(to);
    return from.some((source) => isScalarRegister(source) && written.has(source));
  }

  /** Gives the label that a wave which stays goes to or, where only lanes leave, the register that keeps EXEC. */
  protected guard(inst: Instruction, { wave }: Edge): number {
    if (wave) {
      this.emit(invertedBranch(inst.format)).imm = this.labelCount;
      return this.labelCount++;
    }
    const spare = this.locate(inst.src1);
    this.emitOnMasks(M.s_and_saveexec_b64, spare, this.locate(inst.src0));
    if (inst.mask & EdgeFlag.MaskStays) this.emitOnMasks(M.s_andn2_b64, Reg.Exec, spare, Reg.Exec);
    return spare;
  }

  protected leave(inst: Instruction, { wave }: Edge, guard: number): void {
    const isGuarded = guard !== ABSENT;
    if (!wave) {
      if (isGuarded) this.emitOnMasks(M.s_mov_b64, Reg.Exec, guard);
      return;
    }
    if (inst.mask & EdgeFlag.ClearsExec) this.emitOnMasks(M.s_mov_b64, Reg.Exec, Reg.Zero);
    const branch = this.emit(isGuarded ? M.s_branch : inst.format);
    branch.imm = wave.id;
    branch.mask = inst.mask & EdgeFlag.OptionalSkip;
    if (isGuarded) this.emit(Pseudo.Label).imm = guard;
  }

  private tableAddress(pair: Location): void {
    this.emit(M.s_getpc_b64, pair);
    this.emit(M.s_add_u32, pair, pair, Reg.Literal).format = TABLE_DISTANCE;
    this.emit(M.s_addc_u32, pair + 1, pair + 1, Reg.Zero);
  }
}
