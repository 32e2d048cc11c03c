import { ABSENT, File, isVirtual, type Operand, Pseudo, runAt, unitOf, wordsIn } from "../../machine/program.ts";
import { type Chip, Feature, Generation, hasFeature } from "../isa/chip.ts";
import { Format } from "../isa/formats.ts";
import type { Instruction } from "../isa/instruction.ts";
import { onLaneMasks } from "../isa/lane-masks.ts";
import { Mnemonic } from "../isa/mnemonic.ts";
import { isInlineConstant, Reg } from "../isa/registers.ts";
import { Trait } from "../isa/row.ts";
import { formatOf, formatOn, hasInstruction, passingOutcomes, resultSize, sourceSize, traitsOf } from "../isa/table.ts";
import { AmdMachineProgram, isLiteral, newInstruction, Reserved } from "../machine.ts";

/** A copy of a scalar in a VGPR, or of a literal in an SGPR, serves again if it was last used this recently. */
const COPY_REACH = 64;
const MAKER_REACH = 16;
const INVERSE_TWO_PI = 0x3e22f983;

/** After GFX6 a vector shift always takes its count first. */
const COUNT_FIRST = new Map<Mnemonic, Mnemonic>([
  [Mnemonic.v_lshl_b32, Mnemonic.v_lshlrev_b32],
  [Mnemonic.v_lshr_b32, Mnemonic.v_lshrrev_b32],
  [Mnemonic.v_ashr_i32, Mnemonic.v_ashrrev_i32],
  [Mnemonic.v_lshl_b64, Mnemonic.v_lshlrev_b64],
  [Mnemonic.v_lshr_b64, Mnemonic.v_lshrrev_b64],
  [Mnemonic.v_ashr_i64, Mnemonic.v_ashrrev_i64],
]);

/** The instruction that does the same with its first two sources exchanged, or -1. */
function reversed(mnemonic: Mnemonic): number {
  if (traitsOf(mnemonic) & Trait.Commutes) return mnemonic;
  if (formatOf(mnemonic) === Format.VOPC) {
    // The low three bits of a comparison stand for less, equal and greater.
    const condition = passingOutcomes(mnemonic) & 7;
    return mnemonic - condition + ((condition & 2) | (condition >> 2) | ((condition & 1) << 2));
  }
  switch (mnemonic) {
    case Mnemonic.v_sub_f32:
    case Mnemonic.v_sub_f16:
    case Mnemonic.v_sub_i32:
    case Mnemonic.v_sub_nc_u32:
    case Mnemonic.v_lshl_b32:
    case Mnemonic.v_lshr_b32:
    case Mnemonic.v_ashr_i32:
      return mnemonic + 1;
    default:
      return -1;
  }
}

/** Appends instructions, moving operands between files until the encoding's rules hold. */
export class Emitter {
  readonly program = new AmdMachineProgram();
  /** Counts the stretches of code in which each instruction dominates the rest. */
  stretch = 1;
  /** Of the instructions to come. */
  origin = 0;
  private readonly vectorCopies = new Map<Operand, { copy: Operand; usedAt: number }>();
  private readonly scalarCopies = new Map<Operand, { copy: Operand; usedAt: number }>();

  /** 32-bit sums and differences whose carry nothing reads. */
  readonly add: Mnemonic;
  readonly subtract: Mnemonic;

  readonly takesLongLiterals: boolean;

  constructor(readonly chip: Chip) {
    this.takesLongLiterals = hasFeature(chip, Feature.Vop3Literal);
    const isCarryless = hasInstruction(chip, Mnemonic.v_add_nc_u32);
    this.add = isCarryless ? Mnemonic.v_add_nc_u32 : Mnemonic.v_add_i32;
    this.subtract = isCarryless ? Mnemonic.v_sub_nc_u32 : Mnemonic.v_sub_i32;
  }

  /** What was made so far may no longer be there, or not in all lanes. */
  newStretch(): void {
    this.stretch++;
    if (this.vectorCopies.size > 0) this.vectorCopies.clear();
    if (this.scalarCopies.size > 0) this.scalarCopies.clear();
  }

  constant(bits: number): Operand {
    if (bits === INVERSE_TWO_PI && this.chip.generation > Generation.Gfx6) return Reg.InverseTwoPi;
    return this.program.constant(bits);
  }

  newScalar(words = 1): Operand {
    return this.program.newRun(File.Scalar, words);
  }

  newMask(): Operand {
    return this.newScalar(this.chip.maskWords);
  }

  /** One of the VGPRs whose inactive lanes hold nothing. */
  waveVgpr(index: number): Operand {
    this.program.waveVgprs = Math.max(this.program.waveVgprs, index + 1);
    return Reserved.FirstWaveVgpr + index;
  }

  newVector(words = 1): Operand {
    return this.program.newRun(File.Vector, words);
  }

  isVector(operand: Operand): boolean {
    return isVirtual(operand) && this.program.fileOf(operand) === File.Vector;
  }

  /** Takes the operands as they are. */
  emit(opcode: number, dst = ABSENT, a = ABSENT, b = ABSENT, c = ABSENT, d = ABSENT): Instruction {
    const inst = newInstruction(opcode, dst, a, b, c, d);
    inst.origin = this.origin;
    this.program.instructions.push(inst);
    return inst;
  }

  /** A scalar ALU instruction. Returns its result, if it has one. */
  scalar(mnemonic: Mnemonic, a: Operand, b = ABSENT): Operand {
    const first = isLiteral(a) && isLiteral(b) && a !== b ? this.toScalar(a) : a;
    const dst = resultSize(mnemonic) === 0 ? ABSENT : this.newScalar(resultSize(mnemonic));
    this.emit(mnemonic, dst, first, b);
    return dst;
  }

  /** These two take the 64-bit form of a scalar instruction, and emit the one that fits the chip's lane masks. */
  onMasks(wide: Mnemonic, a: Operand, b = ABSENT): Operand {
    return this.scalar(onLaneMasks(this.chip, wide), a, b);
  }

  emitOnMasks(wide: Mnemonic, dst: Operand, a: Operand, b = ABSENT): void {
    this.emit(onLaneMasks(this.chip, wide), dst, a, b);
  }

  /** A vector ALU instruction that takes no lane mask. Returns its result. */
  vector(opcode: Mnemonic, first: Operand, second = ABSENT, third = ABSENT, modifiers = 0): Operand {
    const countFirst = hasInstruction(this.chip, opcode) ? undefined : COUNT_FIRST.get(opcode);
    if (countFirst !== undefined) return this.vector(countFirst, second, first);
    let mnemonic = opcode;
    let a = first;
    let b = second;
    let c = third;
    const isLong = modifiers !== 0 || formatOn(this.chip, mnemonic) >= Format.VOP3;
    const bus = mnemonic >= Mnemonic.v_lshlrev_b64 && mnemonic <= Mnemonic.v_ashrrev_i64 ? 1 : this.chip.constantBus;
    // The first source keeps its place on the constant bus, unless a later one has no copy to fall back on.
    if (c !== ABSENT && (!this.sharesBus(bus, a, c) || !this.sharesBus(bus, b, c) || this.busLoad(a, b, c) > 2))
      c = this.toVector(c);
    if (!this.sharesBus(bus, a, b)) {
      if (this.hasCopy(a) || (isLiteral(b) && !isLong && !this.hasCopy(b))) a = this.toVector(a);
      else b = this.toVector(b);
    }
    if (isLong && !this.takesLongLiterals) {
      if (isLiteral(a)) a = this.toScalar(a);
      if (isLiteral(b)) b = this.toScalar(b);
      if (isLiteral(c)) c = this.toScalar(c);
    } else if (!isLong && b !== ABSENT && !this.isVector(b)) {
      const reverse = reversed(mnemonic);
      if (reverse >= 0 && (this.isVector(a) || (isLiteral(b) && !isLiteral(a)) || this.hasCopy(a))) {
        mnemonic = reverse;
        const moved = a;
        a = b;
        b = moved;
      }
      // An inline constant may stand for a pair, and its copy is of one word.
      const isCopied = this.hasCopy(b) && sourceSize(mnemonic, 1) === 1;
      if (((isLiteral(a) || isLiteral(b)) && !this.takesLongLiterals) || isCopied) b = this.toVector(b);
    }
    const traits = traitsOf(mnemonic);
    const words = formatOf(mnemonic) === Format.VOPC ? this.chip.maskWords : resultSize(mnemonic);
    const dst = this.program.newRun(traits & Trait.ScalarResult ? File.Scalar : File.Vector, words);
    const inst = this.emit(mnemonic, dst, a, b, c);
    inst.modifiers = modifiers;
    if (traits & Trait.Carries) inst.sdst = Reg.Vcc;
    return dst;
  }

  /** The instruction that defined `result`, if it is among the last few. */
  recentMaker(result: Operand): Instruction | undefined {
    const { instructions } = this.program;
    for (let i = instructions.length - 1; i >= 0 && instructions.length - i <= MAKER_REACH; i--) {
      if (instructions[i].dst === result) return instructions[i];
    }
    return undefined;
  }

  usesBus(operand: Operand): boolean {
    if (isVirtual(operand)) return this.program.fileOf(operand) === File.Scalar;
    return operand !== ABSENT && !isInlineConstant(operand);
  }

  /** Whether a long vector instruction can take these sources as they are. */
  fitsLongForm(a: Operand, b: Operand, c: Operand): boolean {
    if (!this.takesLongLiterals) return this.busLoad(a, b, c) <= 1 && !isLiteral(Math.min(a, b, c));
    return this.busLoad(a, b, c) <= 2 && this.sharesBus(2, a, b) && this.sharesBus(2, a, c) && this.sharesBus(2, b, c);
  }

  private busLoad(a: Operand, b: Operand, c: Operand): number {
    return +this.usesBus(a) + +(b !== a && this.usesBus(b)) + +(c !== a && c !== b && this.usesBus(c));
  }

  /** Whether two sources fit a constant bus of this width. There is never room for two literals. */
  private sharesBus(width: number, a: Operand, b: Operand): boolean {
    return a === b || (width > 1 ? !isLiteral(a) || !isLiteral(b) : !this.usesBus(a) || !this.usesBus(b));
  }

  /** For an instruction whose constant bus is taken. */
  offBus(operand: Operand): Operand {
    return this.usesBus(operand) ? this.toVector(operand) : operand;
  }

  toVector(operand: Operand): Operand {
    if (this.isVector(operand)) return operand;
    if (isVirtual(operand) && wordsIn(operand) > 1) return this.join(File.Vector, this.split(operand));
    return this.copyOf(operand, this.vectorCopies, Mnemonic.v_mov_b32);
  }

  /** The operand must be uniform. */
  toScalar(operand: Operand): Operand {
    if (this.isVector(operand)) return this.copyOf(operand, this.scalarCopies, Mnemonic.v_readfirstlane_b32);
    return isVirtual(operand) ? operand : this.copyOf(operand, this.scalarCopies, Mnemonic.s_mov_b32);
  }

  /** A vector instruction cannot take a constant for a lane mask. */
  toMaskRegister(mask: Operand): Operand {
    return isVirtual(mask) ? mask : this.onMasks(Mnemonic.s_mov_b64, mask);
  }

  split(run: Operand): Operand[] {
    const words: Operand[] = new Array(wordsIn(run));
    for (let n = 0; n < words.length; n++) words[n] = runAt(unitOf(run) + n, 1);
    return words;
  }

  /** The words as one run of `file`: themselves if they already are one. */
  join(file: File, words: Operand[]): Operand {
    if (words.length === 1 && file === File.Vector) return this.toVector(words[0]);
    return this.isRun(file, words) ? runAt(unitOf(words[0]), words.length) : this.copy(file, words);
  }

  isRun(file: File, words: readonly Operand[]): boolean {
    const first = words[0];
    if (!isVirtual(first) || this.program.fileOf(first) !== file) return false;
    const run = this.program.runs[unitOf(first)];
    const offset = unitOf(first) - unitOf(run);
    if (offset + words.length > wordsIn(run)) return false;
    for (let n = 1; n < words.length; n++) if (words[n] !== runAt(unitOf(first) + n, 1)) return false;
    return file === File.Vector || offset % Math.min(words.length, 4) === 0;
  }

  /** A new run with these words. One that is ABSENT stays unwritten. */
  copy(file: File, words: Operand[]): Operand {
    const dst = this.program.newRun(file, words.length);
    this.emit(Pseudo.Copy, dst).imm = this.program.copies.push(words) - 1;
    return dst;
  }

  private hasCopy(operand: Operand): boolean {
    const known = this.vectorCopies.get(operand);
    return known !== undefined && this.program.instructions.length - known.usedAt <= COPY_REACH;
  }

  private copyOf(operand: Operand, copies: Emitter["vectorCopies"], move: Mnemonic): Operand {
    const now = this.program.instructions.length;
    let known = copies.get(operand);
    if (!known || now - known.usedAt > COPY_REACH) {
      known = { copy: move === Mnemonic.v_mov_b32 ? this.newVector() : this.newScalar(), usedAt: now };
      copies.set(operand, known);
      this.emit(move, known.copy, operand);
    }
    known.usedAt = now;
    return known.copy;
  }
}
