import { type Chip, Generation } from "./chip.ts";
import { type Field, Format, readField } from "./formats.ts";
import type { Instruction, Modifier } from "./instruction.ts";
import { Reg } from "./registers.ts";
import { OperandType, Trait } from "./row.ts";
import { formatOf, resultType, sourceCount, traitsOf } from "./table.ts";

/** Takes the fields of one instruction out of its first two words. */
export class FieldReader {
  hasUnknownBits = false;

  constructor(
    readonly chip: Chip,
    readonly inst: Instruction,
    private readonly first: number,
    private readonly second: number,
  ) {}

  get(field: Field): number {
    return readField(field, this.first, this.second);
  }

  signed(field: Field): number {
    const spare = 32 - (field >> 8);
    return (this.get(field) << spare) >> spare;
  }

  vgpr(field: Field): number {
    return Reg.V0 + this.get(field);
  }

  /** The `Reg` code of a field that can name scalar registers. */
  operand(field: Field): number {
    const code = this.get(field);
    return this.chip.generation === Generation.Gfx11 && (code | 1) === Reg.Null ? code ^ 1 : code;
  }

  source(field: Field, index: number, isVgpr = false): number {
    if (index >= sourceCount(this.inst.mnemonic)) return Reg.None;
    return isVgpr ? this.vgpr(field) : this.operand(field);
  }

  result(field: Field): number {
    const { mnemonic } = this.inst;
    if (resultType(mnemonic) === OperandType.None) return Reg.None;
    const isScalar = formatOf(mnemonic) < Format.VOP1 || traitsOf(mnemonic) & Trait.ScalarResult;
    return isScalar ? this.operand(field) : this.vgpr(field);
  }

  flag(field: Field, modifier: Modifier): void {
    if (this.get(field)) this.inst.modifiers |= modifier;
  }

  refuse(...fields: Field[]): void {
    this.hasUnknownBits ||= fields.some((field) => this.get(field) !== 0);
  }
}
