/** Turns an instruction's words into a row, and finds the ids that words outside the grammar pin. */
import { NONE, type Value } from "../../ir/code.ts";
import { resultPosition } from "../../spirv/binary.ts";
import { Op } from "../../spirv/enums.generated.ts";
import { coreInstructions, OperandKind } from "../../spirv/grammar.ts";
import { OperandReader } from "../../spirv/operands.ts";
import { OPCODE_LIMIT } from "../../spirv/shapes.generated.ts";
import { type Program, Trait } from "./program.ts";

/**
 * By opcode, for instructions that start with ids: the first word past those ids, or `ALL_IDS`, times two, plus one
 * if any number of plain literals may follow. 0 until first asked.
 */
const layouts = new Uint8Array(OPCODE_LIMIT + 1);
const ALL_IDS = 127;

function layoutOf(opcode: number): number {
  const operands = coreInstructions().byValue(opcode)?.operands;
  if (operands === undefined) return 1;
  const others = operands.findIndex(({ kind }) => kind > OperandKind.Id);
  if (others < 0) return (operands.some(({ repeats }) => repeats) ? ALL_IDS : operands.length + 1) * 2;
  const next = operands[others];
  const takesLiterals = next.kind === OperandKind.Integer && next.repeats && next.partner === undefined;
  return (others + 1) * 2 + +takesLiterals;
}

export class Decoder {
  /** The operands of the instruction last decoded, less its type and result. */
  readonly operands: number[] = [];
  count = 0;
  private readonly reader: OperandReader;

  constructor(private readonly p: Program) {
    const { definitions } = p.module;
    this.reader = new OperandReader(p.words, (id) => definitions[id] ?? 0);
  }

  /** Fills `operands`. Returns false if the instruction has words outside the grammar. */
  decode(at: number): boolean {
    const { p, operands } = this;
    const { words } = p;
    const opcode = words[at] & 0xffff;
    if (opcode >= OPCODE_LIMIT) return false;
    const length = words[at] >>> 16;
    layouts[opcode] ||= layoutOf(opcode);
    const layout = layouts[opcode];
    const ids = layout >> 1 === ALL_IDS ? length : layout >> 1;
    if (ids === 0) return false;
    if (length > ids && (layout & 1) === 0) return this.decodeByGrammar(at);
    let count = 0;
    for (let i = resultPosition(opcode) + 1; i < length; i++) {
      operands[count++] = i < ids ? this.id(words[at + i], at) : p.literal(words[at + i]);
    }
    this.count = count;
    return true;
  }

  /** The row for an id that the instruction at `at` uses. */
  id(id: number, at: number): Value {
    if (id === 0 || id >= this.p.module.bound) this.p.fail("invalid/id", `the id ${id} is not within the id bound`, at);
    return id;
  }

  /** Makes the row of the instruction last decoded. */
  row(at: number, block: number): Value {
    const { p } = this;
    const { code, words } = p;
    const opcode = words[at] & 0xffff;
    const position = resultPosition(opcode);
    const type = position === 2 ? this.id(words[at + 1], at) : NONE;
    const row = position === 0 ? p.start(opcode, NONE) : words[at + position];
    code.define(row, opcode, type, 0, code.flags(row), at, block);
    for (let i = 0; i < this.count; i++) code.addOperandTo(row, this.operands[i]);
    p.setLocation(row, p.location);
    return row;
  }

  /** Pins every word of the instruction that could be an id. */
  pinWords(at: number): void {
    const { p } = this;
    p.hasOpaque = true;
    for (let i = at + 1, end = at + (p.words[at] >>> 16); i < end; i++) {
      if (p.words[i] < p.module.bound) p.traits[p.words[i]] |= Trait.Pinned;
    }
  }

  private decodeByGrammar(at: number): boolean {
    const { p, operands, reader } = this;
    const { words } = p;
    const opcode = words[at] & 0xffff;
    const end = at + (words[at] >>> 16);
    let count = 0;
    const isExtended = opcode === Op.ExtInst || opcode === Op.ExtInstWithForwardRefsKHR;
    if (isExtended && p.has(words[at + 3], Trait.NonSemanticSet)) {
      for (let i = at + 3; i < end; i++) operands[count++] = i === at + 4 ? p.literal(words[i]) : this.id(words[i], at);
      this.count = count;
      return true;
    }
    reader.start(at);
    while (reader.next()) {
      if (reader.kind === OperandKind.Id) operands[count++] = this.id(words[reader.at], at);
      else if (reader.kind === OperandKind.ExtendedInstruction && reader.row === undefined) return false;
      else if (reader.kind > OperandKind.Id) {
        for (let i = reader.at; i < reader.end; i++) operands[count++] = p.literal(words[i]);
      }
    }
    this.count = count;
    if (reader.complete()) return true;
    if (reader.metUnknownValue() || p.hasOpaque) return false;
    return p.fail("invalid/operands", "the instruction's words do not match its operands", at);
  }
}
