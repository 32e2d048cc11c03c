/** Says what an instruction of a random program says in other words, so that it goes round a driver's fault. */
import { Changes, type Instruction, Listing } from "../../src/reduce/listing.ts";
import { bytesOf, wordsOf } from "../../src/spirv/binary.ts";
import { Decoration, FunctionControl, Glsl, LoopControl, Op } from "../../src/spirv/enums.generated.ts";

/** Writes instructions of the type of the one that they replace. */
class Writer {
  readonly width: number;

  constructor(
    readonly listing: Listing,
    readonly changes: Changes,
    readonly instruction: Instruction,
  ) {
    this.width = instruction.type && listing.widthOf(instruction.type);
  }

  op(opcode: Op, ...operands: number[]): number {
    return this.changes.computeBefore(this.instruction, opcode, this.instruction.type, ...operands);
  }

  constant(value: number): number {
    return this.changes.filled(this.instruction.type, value);
  }

  /** The operand of this instruction of GLSL.std.450, if it is one. */
  operandOf(name: Glsl): number | false {
    const { opcode, words } = this.instruction;
    return opcode === Op.ExtInst && words[4] === name && words[5];
  }

  glsl(name: Glsl, ...operands: number[]): number {
    return this.op(Op.ExtInst, this.instruction.words[3], name, ...operands);
  }

  /** A scalar in each component of a vector like the result. */
  spread(scalar: number): number {
    const { opcode, words } = this.listing.at(this.instruction.type);
    const copy = this.changes.computeBefore(
      this.instruction,
      Op.Bitcast,
      opcode === Op.TypeVector ? words[2] : words[1],
      scalar,
    );
    return opcode === Op.TypeVector ? this.op(Op.CompositeConstruct, ...Array(words[3]).fill(copy)) : copy;
  }
}

/** Gives the id that takes the instruction's place, or changes the instruction itself, or leaves it alone. */
export type Detour = (w: Writer) => number | false | undefined;

/** The module with every such instruction rewritten, if it has any. */
export function withDetour(module: Uint8Array, detour: Detour): Uint8Array | undefined {
  const listing = new Listing(wordsOf(module));
  const changes = new Changes(listing);
  const before = changes.apply().join();
  for (const instruction of listing.instructions) {
    if (!instruction.isInFunction) continue;
    const id = detour(new Writer(listing, changes, instruction));
    if (id) changes.setOperands(instruction, [instruction.type, instruction.result, id], Op.CopyObject);
  }
  const words = changes.apply();
  return words.join() === before ? undefined : bytesOf(words);
}

export const signByShifts: Detour = (w) => {
  const x = w.operandOf(Glsl.SSign);
  const top = (opcode: Op, value: number): number => w.op(opcode, value, w.constant(w.width - 1));
  return x && w.op(Op.BitwiseOr, top(Op.ShiftRightArithmetic, x), top(Op.ShiftRightLogical, w.op(Op.SNegate, x)));
};

/** The floats are whole numbers. */
export const anySignWithoutSign: Detour = (w) => {
  const x = w.operandOf(Glsl.FSign);
  return x ? w.glsl(Glsl.FClamp, x, w.op(Op.FNegate, w.constant(1)), w.constant(1)) : signByShifts(w);
};

/** Where two neighbouring bits first differ from the top is the highest bit that is not the sign. */
export const signedTopBitAsUnsigned: Detour = (w) => {
  const x = w.operandOf(Glsl.FindSMsb);
  if (!x) return false;
  const edges = w.op(Op.BitwiseXor, x, w.op(Op.ShiftLeftLogical, x, w.constant(1)));
  return w.glsl(Glsl.FindUMsb, w.op(Op.ShiftRightLogical, edges, w.constant(1)));
};

/** Buffer n of the generator's array has 8 + n words. */
export const lengthFromIndex: Detour = (w) => {
  const { listing, instruction } = w;
  if (instruction.opcode !== Op.ArrayLength) return false;
  const chain = listing.at(instruction.words[3]);
  const isNonUniform = listing.instructions.some(
    ({ opcode, words }) => opcode === Op.Decorate && words[1] === chain.result && words[2] === Decoration.NonUniform,
  );
  return isNonUniform && chain.opcode === Op.AccessChain && w.op(Op.IAdd, chain.words[4], w.constant(8));
};

/** The generator's fields lie within 30 bits. */
export const fieldByShifts: Detour = (w) => {
  const { opcode, words } = w.instruction;
  if (opcode !== Op.BitFieldUExtract && opcode !== Op.BitFieldSExtract) return false;
  const [, , , base, offset, count] = words;
  if (![offset, count].some((id) => w.listing.at(id).isInFunction)) return false;
  const limit = w.op(Op.ShiftLeftLogical, w.constant(1), w.spread(count));
  const mask = w.op(Op.ISub, limit, w.constant(1));
  const field = w.op(Op.BitwiseAnd, w.op(Op.ShiftRightLogical, base, w.spread(offset)), mask);
  if (opcode === Op.BitFieldUExtract) return field;
  const sign = w.op(Op.ShiftRightLogical, limit, w.constant(1));
  return w.op(Op.ISub, w.op(Op.BitwiseXor, field, sign), sign);
};

/** Negating all but the sign bit cannot overflow. */
export const negationWithoutOverflow: Detour = (w) => {
  const { opcode, words } = w.instruction;
  if (opcode !== Op.SNegate || w.width > 16) return false;
  const low = w.op(Op.BitwiseAnd, words[3], w.constant(2 ** (w.width - 1) - 1));
  return w.op(Op.BitwiseXor, w.op(Op.SNegate, low), w.op(Op.BitwiseXor, words[3], low));
};

export const withoutDontInline: Detour = ({ changes, instruction }) => {
  const [, type, result, control, signature] = instruction.words;
  if (instruction.opcode === Op.Function)
    changes.setOperands(instruction, [type, result, control & ~FunctionControl.DontInline, signature]);
  return undefined;
};

export const withoutDontUnroll: Detour = ({ changes, instruction }) => {
  const [, merge, next, control] = instruction.words;
  if (instruction.opcode === Op.LoopMerge)
    changes.setOperands(instruction, [merge, next, control & ~LoopControl.DontUnroll]);
  return undefined;
};

/** Swaps the targets of a branch on `!(a && b)`. */
export const withoutNegatedExit: Detour = ({ listing, changes, instruction }) => {
  const [, condition, yes, no] = instruction.words;
  if (instruction.opcode !== Op.BranchConditional || listing.opcodeOf(condition) !== Op.LogicalNot) return undefined;
  const negated = listing.at(condition).words[3];
  if (listing.opcodeOf(negated) === Op.LogicalAnd) changes.setOperands(instruction, [negated, no, yes]);
  return undefined;
};
