import {
  ABSENT,
  Edge,
  type File,
  isVirtual,
  type MachineLabel,
  type Operand,
  Pseudo,
  partOf,
  runAt,
  unitOf,
  wordsIn,
} from "../../machine/program.ts";
import { floatBits, SIGN_BIT } from "../../semantics/bits.ts";
import type { ConstantFile } from "../constants/file.ts";
import { type Condition, isHalfType, Modifier, Type } from "../isa/instruction.ts";
import { Mnemonic as M } from "../isa/mnemonic.ts";
import { constant, FLOATS, isPredicate, Kind, kindOf, operandOf, Reg } from "../isa/operands.ts";
import { Trait, traitsOf } from "../isa/table.ts";
import { AdrenoMachineProgram, FULL, HALF, isNumber, newStep, State, type Step } from "../machine.ts";

/** A register that holds a constant serves again if it was last used this recently. */
const COPY_REACH = 64;
/** Once this many are known, those out of reach are forgotten. */
const MOST_COPIES = 16 * COPY_REACH;
/** A value that was made longer ago than this is moved into a run, rather than holding the whole run meanwhile. */
const CLAIM_REACH = 256;

const FLOAT_BITS = FLOATS.map(floatBits);

/** Appends instructions, moving operands into registers or the literal pool until the encoding's rules hold. */
export class Emitter {
  readonly program = new AdrenoMachineProgram();
  /** By unit: the part of a run that has taken its place. */
  readonly renamed = new Map<number, Operand>();
  /** The runs whose words are written one by one. */
  readonly gathered = new Set<Operand>();
  /** Counts the blocks. Within one, each instruction dominates the rest. */
  block = 1;
  /** Of the instructions to come. */
  origin = 0;
  /** The first unit of this block. */
  private firstUnit = 0;
  /** Results that cannot move into a run, since something else decides their register. */
  private readonly placed = new Set<Operand>();
  private readonly copies = new Map<number, { copy: Operand; usedAt: number }>();

  constructor(private readonly constants: ConstantFile) {}

  newBlock(): void {
    this.block++;
    this.firstUnit = this.program.unitCount;
    if (this.copies.size > 0) this.copies.clear();
  }

  number(bits: number): Operand {
    return this.program.number(bits);
  }

  newRun(words = 1): Operand {
    return this.program.newRun(FULL, words);
  }

  /** A run that keeps its own registers. */
  newPlacedRun(file: File, words: number): Operand {
    const run = this.program.newRun(file, words);
    this.placed.add(run);
    return run;
  }

  /** Takes the operands as they are. */
  emit(opcode: number, dst = ABSENT, a = ABSENT, b = ABSENT, c = ABSENT): Step {
    const step = newStep(opcode, dst, a, b, c);
    step.origin = this.origin;
    this.program.instructions.push(step);
    return step;
  }

  move(dst: Operand, source: Operand, type = Type.U32): Step {
    const step = this.program.move(dst, source, type);
    step.origin = this.origin;
    this.program.instructions.push(step);
    return step;
  }

  convert(source: Operand, from: Type, to: Type, rounding = 0): Operand {
    const input = isNumber(source) ? this.register(source) : source;
    const step = this.move(this.program.newRun(isHalfType(to) ? HALF : FULL, 1), input, from);
    step.resultType = to;
    step.mode = rounding;
    return step.dst;
  }

  /** An instruction of category 2. Returns its result. */
  alu(mnemonic: M, a: Operand, b = ABSENT, modifiers = 0): Operand {
    return this.aluInto(this.resultFor(modifiers), mnemonic, a, b, modifiers).dst;
  }

  /** With a number as its second source. */
  aluWith(mnemonic: M, a: Operand, bits: number, modifiers = 0): Operand {
    return this.alu(mnemonic, a, this.number(bits), modifiers);
  }

  /** Gives 0 or 1, or sets the predicate if that is `dst`. */
  compare(mnemonic: M, condition: Condition, a: Operand, b: Operand, modifiers = 0, dst = this.newRun()): Operand {
    this.aluInto(dst, mnemonic, a, b, modifiers).mode = condition;
    return dst;
  }

  aluInto(dst: Operand, mnemonic: M, first: Operand, second: Operand, given: number): Step {
    const isFloat = (traitsOf(mnemonic) & Trait.Float) !== 0;
    let a = this.fit(first, isFloat);
    const b = this.fit(second, isFloat);
    let modifiers = given;
    if (isFloat) modifiers ^= this.tableSign(first, a, given, 0) | this.tableSign(second, b, given, 1);
    // There is one port for constants and shared registers, and one for immediates.
    if (b !== ABSENT && !isVirtual(a) && !isVirtual(b) && isInline(a) === isInline(b)) {
      modifiers ^= this.tableSign(first, a, given, 0);
      a = this.register(first);
    }
    const step = this.emit(mnemonic, dst, a, b);
    step.modifiers = modifiers;
    if (isPredicate(dst)) step.writes = State.Predicate;
    return step;
  }

  /** An instruction of category 3, whose second source must be a register. */
  ternary(mnemonic: M, a: Operand, b: Operand, c: Operand, modifiers = 0): Operand {
    const swaps = !isVirtual(b) && isVirtual(a) && (traitsOf(mnemonic) & Trait.Commutes) !== 0;
    const step = this.emitAfter(mnemonic, this.pooled(swaps ? b : a), this.register(swaps ? a : b), this.pooled(c));
    // A product's sign may sit on either factor, so the modifiers need no exchange.
    step.modifiers = modifiers;
    return step.dst;
  }

  select(condition: Operand, ifTrue: Operand, ifFalse: Operand): Operand {
    return this.ternary(M.sel_b32, ifTrue, condition, ifFalse);
  }

  /** With a new result of one word. */
  emitAfter(mnemonic: M, a: Operand, b = ABSENT, c = ABSENT): Step {
    return this.emit(mnemonic, this.newRun(), a, b, c);
  }

  register(operand: Operand): Operand {
    if (isVirtual(operand)) return operand;
    const now = this.program.instructions.length;
    // Numbers are told by their bits, which are kept apart from all operands.
    const key = isNumber(operand) ? this.program.bitsOf(operand) + 0.5 : operand;
    let known = this.copies.get(key);
    if (!known || now - known.usedAt > COPY_REACH) {
      if (this.copies.size >= MOST_COPIES) this.forgetCopiesBefore(now - COPY_REACH);
      known = { copy: this.move(this.newRun(), operand).dst, usedAt: now };
      this.copies.set(key, known);
    }
    known.usedAt = now;
    return known.copy;
  }

  /** The operand, with a number in the literal pool, or in a register if that is full. */
  pooled(operand: Operand): Operand {
    if (!isNumber(operand)) return operand;
    const word = this.constants.literal(this.program.bitsOf(operand));
    return word < 0 ? this.register(operand) : constant(word);
  }

  /**
   * The words in consecutive registers, of which the ABSENT ones stay unwritten.
   * Where it can, a word's own instruction writes it there, so that no move is needed.
   */
  gather(given: readonly Operand[]): Operand {
    if (given.length === 1) return this.register(given[0]);
    const words = given.map((word) => this.current(word));
    if (this.areConsecutive(words)) return runAt(unitOf(words[0]), words.length);
    const run = this.newGatheredRun(words.length);
    for (let n = 0; n < words.length; n++) {
      const word = this.current(words[n]);
      const claimed = this.claimable(words, n);
      for (let k = 0; k < claimed; k++) this.renamed.set(unitOf(word) + k, partOf(run, n + k));
      if (claimed > 0) n += claimed - 1;
      else if (word !== ABSENT) this.move(partOf(run, n), word);
    }
    return run;
  }

  /** Whether this block has made the word, in a register that is free to choose. */
  isInBlock(word: Operand): boolean {
    return unitOf(word) >= this.firstUnit && !this.placed.has(this.program.runs[unitOf(word)]);
  }

  /** Like `gather`, in a run that may be overwritten. */
  gatherCopies(words: readonly Operand[]): Operand {
    const run = this.newGatheredRun(words.length);
    for (let n = 0; n < words.length; n++) if (words[n] !== ABSENT) this.move(partOf(run, n), words[n]);
    return run;
  }

  /** `branch` is what takes lanes to the label, testing the predicate if it is `br`. */
  edge(label: MachineLabel, branch: M, isNegated = false, sources: Operand[] = [], predicate: Operand = Reg.P0): void {
    const edge = new Edge(label, label, branch !== M.jump);
    edge.sources = sources;
    label.incoming.push(edge);
    const step = this.emit(Pseudo.Edge, ABSENT, branch === M.br ? predicate : ABSENT);
    step.imm = this.program.edges.push(edge) - 1;
    step.mode = branch;
    if (branch === M.br) step.reads = State.Predicate;
    if (isNegated) step.modifiers = Modifier.Neg0;
  }

  label(label: MachineLabel): void {
    this.emit(Pseudo.Label).imm = label.id;
  }

  private forgetCopiesBefore(position: number): void {
    for (const [key, { usedAt }] of this.copies) if (usedAt < position) this.copies.delete(key);
  }

  private newGatheredRun(words: number): Operand {
    const run = this.newRun(words);
    this.gathered.add(run);
    return run;
  }

  private resultFor(modifiers: number): Operand {
    return this.program.newRun(modifiers & Modifier.HalfResult ? HALF : FULL, 1);
  }

  private current(word: Operand): Operand {
    return (isVirtual(word) && this.renamed.get(unitOf(word))) || word;
  }

  private areConsecutive(words: readonly Operand[]): boolean {
    if (!isVirtual(words[0])) return false;
    const first = unitOf(words[0]);
    const run = this.program.runs[first];
    if (first + words.length > unitOf(run) + wordsIn(run)) return false;
    for (let n = 1; n < words.length; n++) if (words[n] !== runAt(first + n, 1)) return false;
    return true;
  }

  /** The length of the result that starts at word `n`, if all of it follows there and it can move; otherwise 0. */
  private claimable(words: readonly Operand[], n: number): number {
    const { program } = this;
    const unit = unitOf(words[n]);
    if (!isVirtual(words[n]) || !this.isInBlock(words[n]) || program.unitCount - unit > CLAIM_REACH) return 0;
    const result = program.runs[unit];
    if (this.renamed.has(unit) || this.gathered.has(result)) return 0;
    for (let k = 0; k < wordsIn(result); k++) if (words[n + k] !== partOf(result, k)) return 0;
    return wordsIn(result);
  }

  private fit(operand: Operand, isFloat: boolean): Operand {
    if (!isNumber(operand)) return operand;
    if (!isFloat) return kindOf(operand) === Kind.Immediate ? operand : this.pooled(operand);
    const index = FLOAT_BITS.indexOf(this.program.bitsOf(operand) & ~SIGN_BIT);
    return index < 0 ? this.pooled(operand) : operandOf(Kind.Float, index);
  }

  /** The modifier that gives an entry of the float table the sign of the number that it stands for. */
  private tableSign(number: Operand, fitted: Operand, modifiers: number, index: number): number {
    if (kindOf(fitted) !== Kind.Float || modifiers & (Modifier.Abs0 << index)) return 0;
    return this.program.bitsOf(number) < 0 ? Modifier.Neg0 << index : 0;
  }
}

function isInline(operand: Operand): boolean {
  return kindOf(operand) === Kind.Immediate || kindOf(operand) === Kind.Float;
}
