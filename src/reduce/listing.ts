/** A module as a list of instructions, and the module that some changes to it give. */
import { HEADER_WORDS, resultPosition } from "../spirv/binary.ts";
import { Op } from "../spirv/enums.generated.ts";
import { OperandKind } from "../spirv/grammar.ts";
import { Module } from "../spirv/module.ts";
import { OperandReader } from "../spirv/operands.ts";

export interface Instruction {
  opcode: number;
  words: Uint32Array;
  /** Either is 0 where there is none. */
  type: number;
  result: number;
  /** Where in `words` it uses ids. */
  uses: number[];
  isInFunction: boolean;
}

/** They say something of their first operand, and go when it does. */
const ANNOTATIONS = new Set([
  Op.Name,
  Op.MemberName,
  Op.Decorate,
  Op.DecorateId,
  Op.DecorateString,
  Op.MemberDecorate,
  Op.MemberDecorateString,
]);

const FLOAT_ONES: Record<number, number[]> = { 8: [0x38], 16: [0x3c00], 32: [0x3f800000], 64: [0, 0x3ff00000] };
/** Of a constant. It lists its parts, and an instruction has only so many words. */
const MOST_PARTS = 0xff00;
const MOST_DEPTH = 64;

export class Listing {
  readonly instructions: Instruction[] = [];
  readonly definitions = new Map<number, Instruction>();
  /** The ids that more than annotations and the lists of entry points use. */
  readonly used = new Set<number>();
  readonly module: Module;

  constructor(originalWords: Uint32Array) {
    this.module = new Module(originalWords);
    const { words, definitions, firstFunction } = this.module;
    const reader = new OperandReader(words, (id) => definitions[id] ?? 0);
    for (let at = HEADER_WORDS; at < words.length; at += words[at] >>> 16) {
      const opcode = words[at] & 0xffff;
      const position = resultPosition(opcode);
      const instruction: Instruction = {
        opcode,
        words: words.subarray(at, at + (words[at] >>> 16)),
        type: position === 2 ? words[at + 1] : 0,
        result: position === 0 ? 0 : words[at + position],
        uses: [],
        isInFunction: at >= firstFunction,
      };
      reader.start(at);
      while (reader.next())
        if (reader.kind <= OperandKind.Id && reader.at - at !== position) instruction.uses.push(reader.at - at);
      for (const use of instruction.uses) if (!isWeakUse(opcode, use)) this.used.add(words[at + use]);
      if (position !== 0) this.definitions.set(instruction.result, instruction);
      this.instructions.push(instruction);
    }
  }

  /** The opcode of the instruction that defines the id. */
  opcodeOf(id: number): number | undefined {
    return this.definitions.get(id)?.opcode;
  }

  /** For an id that is known to be defined. */
  at(id: number): Instruction {
    return this.definitions.get(id) as Instruction;
  }

  /** The bits in a scalar type, or in each component of a vector type. */
  widthOf(type: number): number {
    const { opcode, words } = this.at(type);
    return opcode === Op.TypeVector ? this.widthOf(words[2]) : words[2];
  }
}

function isWeakUse(opcode: number, position: number): boolean {
  return opcode === Op.EntryPoint ? position > 2 : position === 1 && ANNOTATIONS.has(opcode);
}

function encode(opcode: number, operands: readonly number[]): number[] {
  return [(((operands.length + 1) << 16) | opcode) >>> 0].concat(operands);
}

export class Changes {
  private readonly removed = new Set<Instruction>();
  private readonly rewritten = new Map<Instruction, { opcode: number; operands: number[] }>();
  private readonly substitutes = new Map<number, number>();
  private readonly constants = new Map<string, number>();
  /** By type. */
  private readonly declarations = new Map<number, number[][]>();
  private readonly insertions = new Map<Instruction, number[][]>();
  private bound: number;

  constructor(private readonly listing: Listing) {
    this.bound = listing.module.bound;
  }

  remove(instruction: Instruction): void {
    this.removed.add(instruction);
  }

  setOperands(instruction: Instruction, operands: number[], opcode = instruction.opcode): void {
    this.rewritten.set(instruction, { opcode, operands });
  }

  /** Removes the instruction, and gives its users another id. */
  replace(instruction: Instruction, id: number): void {
    const substitute = this.resolve(id);
    if (substitute === instruction.result) return;
    this.remove(instruction);
    this.substitutes.set(instruction.result, substitute);
  }

  /** The id of a new result, which is computed just before the instruction. */
  computeBefore(instruction: Instruction, opcode: Op, type: number, ...operands: number[]): number {
    const added = encode(opcode, [type, this.bound, ...operands]);
    this.insertions.set(instruction, [...(this.insertions.get(instruction) ?? []), added]);
    return this.bound++;
  }

  /** The id of a new constant, which goes right after its type. */
  constant(opcode: Op, type: number, literal: readonly number[] = []): number {
    const key = `${opcode} ${type} ${literal}`;
    if (!this.constants.has(key)) {
      const constant = encode(opcode, [type, this.bound, ...literal]);
      this.declarations.set(type, [...(this.declarations.get(type) ?? []), constant]);
      this.constants.set(key, this.bound++);
    }
    return this.constants.get(key) as number;
  }

  /** A constant with `value` in each integer, 1 in each float and true in each boolean; 0 if there can be none. */
  filled(type: number, value: number, depth = 0): number {
    const { opcode, words } = this.listing.at(type);
    if (opcode === Op.TypeBool) return this.constant(Op.ConstantTrue, type);
    if (opcode === Op.TypeInt) return this.constant(Op.Constant, type, words[2] > 32 ? [value, 0] : [value]);
    if (opcode === Op.TypeFloat) return this.constant(Op.Constant, type, FLOAT_ONES[words[2]]);
    const key = `filled ${type} ${value}`;
    if (!this.constants.has(key)) {
      const length = opcode === Op.TypeArray ? this.listing.at(words[3]) : undefined;
      const isVectorLike = opcode === Op.TypeVector || opcode === Op.TypeMatrix;
      const count = isVectorLike ? words[3] : length?.opcode === Op.Constant ? length.words[3] : 0;
      const part = (each: number): number => (depth < MOST_DEPTH ? this.filled(each, value, depth + 1) : 0);
      const isListable = count > 0 && count <= MOST_PARTS;
      const parts: number[] =
        opcode === Op.TypeStruct
          ? Array.from(words.subarray(2), part)
          : isListable
            ? Array(count).fill(part(words[2]))
            : [0];
      this.constants.set(key, parts.includes(0) ? 0 : this.constant(Op.ConstantComposite, type, parts));
    }
    return this.constants.get(key) as number;
  }

  apply(): Uint32Array {
    const { instructions, definitions, module } = this.listing;
    const isGone = (id: number): boolean => this.removed.has(definitions.get(id) as Instruction);
    const output = [[...module.words.subarray(0, HEADER_WORDS)]];
    output[0][3] = this.bound;
    for (const instruction of instructions) {
      const { opcode, words, uses } = instruction;
      output.push(...(this.insertions.get(instruction) ?? []));
      if (this.removed.has(instruction) || (ANNOTATIONS.has(opcode) && isGone(words[1]))) continue;
      const rewritten = this.rewritten.get(instruction);
      let operands = rewritten?.operands ?? [...words.subarray(1)];
      if (opcode === Op.EntryPoint)
        operands = operands.filter((id, i) => i + 1 < (uses[1] ?? words.length) || !isGone(id));
      else if (this.substitutes.size > 0) for (const use of uses) operands[use - 1] = this.resolve(operands[use - 1]);
      output.push(encode(rewritten?.opcode ?? opcode, operands), ...(this.declarations.get(instruction.result) ?? []));
    }
    return Uint32Array.from(output.flat());
  }

  private resolve(id: number): number {
    let last = id;
    while (this.substitutes.has(last)) last = this.substitutes.get(last) as number;
    return last;
  }
}
