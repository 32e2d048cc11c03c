// Works out the integer constants that must be known now, such as array lengths.
import { Kind } from "../lower/types.ts";
import { joinWords } from "../semantics/bits.ts";
import { Op } from "../spirv/enums.generated.ts";
import { givenBits } from "./constants.ts";
import type { Translation } from "./context.ts";

const MAX_DEPTH = 256;

/** The constituent that the OpSpecConstantOp CompositeExtract at `at` picks, or 0 if its source is no plain list. */
export function extractedConstant(cx: Translation, at: number): number {
  const { words } = cx;
  let id = words[at + 4];
  for (let i = at + 5; i < at + (words[at] >>> 16); i++) {
    const opcode = cx.opcodeOf(id);
    if (opcode !== Op.ConstantComposite && opcode !== Op.SpecConstantComposite) return 0;
    const list = cx.module.definitions[id];
    if (3 + words[i] >= words[list] >>> 16) return 0;
    id = words[list + 3 + words[i]];
  }
  return id;
}

/** The bits of an integer or Boolean constant, with each specialization constant at its given or default value. */
export function foldedConstant(cx: Translation, id: number, depth: number): bigint {
  const known = cx.numbers.get(id);
  if (known !== undefined) return known;
  if (depth > MAX_DEPTH) cx.fail("limit/nesting", `constants form a cycle, or a chain of more than ${MAX_DEPTH}`);
  const { words } = cx;
  const opcode = cx.opcodeOf(id);
  const at = cx.module.definitions[id];
  const type = opcode >= Op.ConstantTrue && opcode <= Op.SpecConstantOp ? cx.type(words[at + 1]) : undefined;
  if (type?.kind !== Kind.Int && type?.kind !== Kind.Bool)
    return cx.invalid(`${cx.name(id)} must be an integer constant`);
  let bits = opcode >= Op.SpecConstantTrue ? givenBits(cx, id, type) : undefined;
  if (opcode === Op.SpecConstantOp) bits = folded(cx, at, depth + 1);
  else if (opcode === Op.Constant || opcode === Op.SpecConstant) bits ??= joinWords(words[at + 3], words[at + 4] ?? 0);
  else bits ??= opcode === Op.ConstantTrue || opcode === Op.SpecConstantTrue ? 1n : 0n;
  bits = BigInt.asUintN(type.width, bits);
  cx.numbers.set(id, bits);
  return bits;
}

function folded(cx: Translation, at: number, depth: number): bigint {
  const { words } = cx;
  const opcode = words[at + 3];
  const part = opcode === Op.CompositeExtract ? extractedConstant(cx, at) : 0;
  if (part !== 0) return foldedConstant(cx, part, depth);
  const refuse = (): never =>
    cx.fail("unsupported/specialization", `the value of ${cx.name(words[at + 2])} is needed, but cannot be worked out`);
  if (opcode < Op.UConvert) refuse();
  const a = foldedConstant(cx, words[at + 4], depth);
  const b = words[at] >>> 16 > 5 ? foldedConstant(cx, words[at + 5], depth) : 0n;
  if (opcode === Op.Select) return a ? b : foldedConstant(cx, words[at + 6], depth);
  const { width } = cx.type(words[cx.module.definitions[words[at + 4]] + 1]);
  if (b === 0n && opcode >= Op.UDiv && opcode <= Op.SMod) refuse();
  return BigInt(operate(opcode, a, b, BigInt.asIntN(width, a), BigInt.asIntN(width, b)) ?? refuse());
}

function operate(opcode: Op, a: bigint, b: bigint, signedA: bigint, signedB: bigint): bigint | boolean | undefined {
  switch (opcode) {
    case Op.UConvert:
      return a;
    case Op.SConvert:
      return signedA;
    case Op.SNegate:
      return -a;
    case Op.Not:
    case Op.LogicalNot:
      return ~a;
    case Op.IAdd:
      return a + b;
    case Op.ISub:
      return a - b;
    case Op.IMul:
      return a * b;
    case Op.UDiv:
      return a / b;
    case Op.SDiv:
      return signedA / signedB;
    case Op.UMod:
      return a % b;
    case Op.SRem:
      return signedA % signedB;
    case Op.SMod:
      return ((signedA % signedB) + signedB) % signedB;
    case Op.ShiftRightLogical:
      return a >> (b & 63n);
    case Op.ShiftRightArithmetic:
      return signedA >> (b & 63n);
    case Op.ShiftLeftLogical:
      return a << (b & 63n);
    case Op.BitwiseOr:
    case Op.LogicalOr:
      return a | b;
    case Op.BitwiseAnd:
    case Op.LogicalAnd:
      return a & b;
    case Op.BitwiseXor:
    case Op.LogicalNotEqual:
      return a ^ b;
    case Op.IEqual:
    case Op.LogicalEqual:
      return a === b;
    case Op.INotEqual:
      return a !== b;
  }
  if (opcode < Op.UGreaterThan || opcode > Op.SLessThanEqual) return undefined;
  // The comparisons come in pairs, unsigned first.
  const [x, y] = opcode & 1 ? [signedA, signedB] : [a, b];
  return [x > y, x >= y, x < y, x <= y][(opcode - Op.UGreaterThan) >> 1];
}
