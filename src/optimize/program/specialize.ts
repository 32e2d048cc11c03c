import { NONE, type Value } from "../../ir/code.ts";
import { specializedBits } from "../../pipeline/specialization.ts";
import { highWord, lowWord } from "../../semantics/bits.ts";
import { Decoration, Op } from "../../spirv/enums.generated.ts";
import { constantPart, isConstant, partCount, widthOf } from "./constants.ts";
import { foldOperation } from "./fold.ts";
import { type Program, Trait } from "./program.ts";

/**
 * Gives a specialization constant its new default, and makes it a plain constant if asked to or if all that it is
 * made of is plain. Returns the row, or the constant that takes its place.
 */
export function specialize(p: Program, row: Value): Value {
  const { code, options } = p;
  const opcode = code.opcode(row);
  if (opcode <= Op.SpecConstant) {
    setDefault(p, row);
    if (options.freezeSpecConstants) code.setOpcode(row, code.opcode(row) - (Op.SpecConstantTrue - Op.ConstantTrue));
    return row;
  }
  if (!options.freezeSpecConstants && !p.passes.has("fold")) return row;
  const operands = p.operands(row);
  if (!operands.every((operand) => operand < 0 || isConstant(p, operand))) return row;
  if (opcode === Op.SpecConstantComposite) {
    code.setOpcode(row, Op.ConstantComposite);
    return row;
  }
  const result = foldSpecOperation(p, ~operands[0], code.type(row), operands.slice(1));
  if (result === NONE || code.type(result) !== code.type(row)) return row;
  if (!p.has(row, Trait.Pinned | Trait.Kept) && code.flags(row) === 0) return result;
  code.setOpcode(row, code.opcode(result));
  code.setImmediate(row, code.immediate(result));
  p.setOperands(row, p.operands(result));
  return row;
}

function foldSpecOperation(p: Program, opcode: Op, type: Value, operands: readonly number[]): Value {
  const [first, second] = operands;
  if (opcode === Op.CompositeExtract)
    return operands.slice(1).reduce((value, index) => constantPart(p, value, ~index), first);
  if (opcode !== Op.VectorShuffle) return foldOperation(p, opcode, type, operands);
  const count = partCount(p, p.code.type(first));
  const parts = operands
    .slice(2)
    .map((index) => (~index < count ? constantPart(p, first, ~index) : constantPart(p, second, ~index - count)));
  return parts.includes(NONE) ? NONE : p.global(Op.ConstantComposite, type, parts);
}

function setDefault(p: Program, row: Value): void {
  const { code, words } = p;
  const at = p.decorations.get(row)?.find((each) => words[each + 2] === Decoration.SpecId);
  const given = at === undefined ? undefined : p.options.specialization?.[words[at + 3]];
  if (at === undefined || given === undefined) return;
  const type = code.type(row);
  const width = widthOf(p, type);
  if (width === 0) p.fail("unsupported/specialization", "a value cannot be given for a constant of this type");
  const isFloat = code.opcode(type) === Op.TypeFloat;
  const kind = width === 1 ? "boolean" : isFloat ? "float" : "integer";
  const bits = specializedBits(words[at + 3], given, kind, width === 1 ? 32 : width, (cause, message) =>
    p.fail(cause, message),
  );
  if (width === 1) {
    code.setOpcode(row, bits === 0n ? Op.SpecConstantFalse : Op.SpecConstantTrue);
    code.setImmediate(row, +(bits !== 0n));
    return;
  }
  const isSigned = !isFloat && code.operand(type, 1) !== ~0;
  const extended = (isSigned ? BigInt.asIntN : BigInt.asUintN)(width, bits);
  code.setImmediate(row, lowWord(extended));
  if (width > 32) p.setOperands(row, [p.literal(highWord(extended) >>> 0)]);
}
