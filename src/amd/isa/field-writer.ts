import { InternalError } from "../../base/errors.ts";
import { type Chip, Feature, Generation, GFX600 } from "./chip.ts";
import { type Field, NONE } from "./formats.ts";
import { Instruction, type Modifier } from "./instruction.ts";
import { Mnemonic } from "./mnemonic.ts";
import { Reg } from "./registers.ts";
import { OperandType } from "./row.ts";
import { resultType, sourceType } from "./table.ts";

/** Gathers the first two words of one instruction, and refuses whatever does not fit them. */
export class FieldWriter {
  chip: Chip = GFX600;
  inst = new Instruction();
  first = 0;
  second = 0;

  start(chip: Chip, inst: Instruction): void {
    this.chip = chip;
    this.inst = inst;
    this.first = 0;
    this.second = 0;
  }

  fail(cause: string): never {
    const { inst, chip } = this;
    throw new InternalError(
      `cannot encode ${Mnemonic[inst.mnemonic]} for ${chip.name}: ${cause} in ${JSON.stringify(inst)}`,
    );
  }

  put(field: Field, value: number): void {
    if (value >>> (field >> 8) !== 0) this.fail(`${value} does not fit ${field >> 8} bits`);
    if (field & 32) this.second |= value << field;
    else this.first |= value << field;
  }

  signed(field: Field, value: number): void {
    const spare = 32 - (field >> 8);
    if ((value << spare) >> spare !== value) this.fail(`${value} does not fit ${field >> 8} signed bits`);
    this.put(field, (value << spare) >>> spare);
  }

  flag(field: Field, modifier: Modifier): void {
    if (!(this.inst.modifiers & modifier)) return;
    if (field === NONE) this.fail("the chip lacks a modifier");
    this.put(field, 1);
  }

  vgpr(field: Field, code: number): void {
    if (code < Reg.V0) this.fail(`operand ${code} is not a VGPR`);
    this.put(field, code - Reg.V0);
  }

  /** The chip's code for an operand of so many words. Pairs of SGPRs start at even numbers, and longer runs at fours. */
  code(operand: number, words: number): number {
    if (operand < Reg.M0) {
      if (operand < 0 || (words > 1 && operand & (words > 2 ? 3 : 1)))
        this.fail(`operand ${operand} is absent or misaligned`);
      return operand;
    }
    if (operand > Reg.Null) {
      if (operand === Reg.InverseTwoPi && this.chip.generation === Generation.Gfx6)
        this.fail("the chip lacks a constant");
      return operand;
    }
    if (operand === Reg.Null && !(this.chip.features & Feature.NullRegister))
      this.fail("the chip has no null register");
    return this.chip.generation === Generation.Gfx11 ? operand ^ 1 : operand;
  }

  sourceCode(index: number): number {
    const { inst } = this;
    const operand = inst.source(index);
    if (operand >= Reg.Literal) return operand;
    return this.code(operand, operand & 3 ? inst.sourceWords(index, this.chip.maskWords) : 1);
  }

  /** Nothing, if the row has no such source. */
  source(field: Field, index: number): void {
    if (sourceType(this.inst.mnemonic, index) !== OperandType.None) this.put(field, this.sourceCode(index));
  }

  scalarResult(field: Field): void {
    const { inst } = this;
    if (resultType(inst.mnemonic) !== OperandType.None)
      this.put(field, this.code(inst.dst, inst.resultWords(this.chip.maskWords)));
  }
}
