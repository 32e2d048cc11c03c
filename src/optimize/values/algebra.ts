/**
 * Identities of scalar and component-wise operations. Those on floats hold for every operand, signed zeros,
 * infinities and NaNs included, so `precise` code may use them too. Nothing is reassociated or fused.
 */
import { NONE, type Value } from "../../ir/code.ts";
import { SIGN_BIT } from "../../semantics/bits.ts";
import { Op } from "../../spirv/enums.generated.ts";
import { isConstant, isVector, scalarConstant, scalarType, widthOf, zeroOf } from "../program/constants.ts";
import { foldOperation } from "../program/fold.ts";
import type { Program } from "../program/program.ts";
import type { Builder } from "./builder.ts";

const FLOAT_ONE = 0x3f800000;

const OPPOSITES: Partial<Record<Op, Op>> = {
  [Op.IEqual]: Op.INotEqual,
  [Op.INotEqual]: Op.IEqual,
  [Op.ULessThan]: Op.UGreaterThanEqual,
  [Op.UGreaterThanEqual]: Op.ULessThan,
  [Op.UGreaterThan]: Op.ULessThanEqual,
  [Op.ULessThanEqual]: Op.UGreaterThan,
  [Op.SLessThan]: Op.SGreaterThanEqual,
  [Op.SGreaterThanEqual]: Op.SLessThan,
  [Op.SGreaterThan]: Op.SLessThanEqual,
  [Op.SLessThanEqual]: Op.SGreaterThan,
};

/** The bits of a 32-bit or boolean constant, or of every component of a vector of them. */
function uniformBits(p: Program, value: Value): number | undefined {
  const { code } = p;
  if (!isConstant(p, value)) return undefined;
  const width = widthOf(p, scalarType(p, code.type(value)));
  if (width !== 32 && width !== 1) return undefined;
  if (code.opcode(value) !== Op.ConstantComposite) return code.immediate(value);
  const first = code.operand(value, 0);
  for (let i = 1; i < code.operandCount(value); i++) if (code.operand(value, i) !== first) return undefined;
  return isConstant(p, first) ? code.immediate(first) : undefined;
}

/** A simpler value that equals the row, or NONE. Its type may differ, which the builder checks. */
export function simplifyArithmetic(b: Builder, row: Value): Value {
  const { p } = b;
  const { code } = p;
  const opcode: Op = code.opcode(row);
  const type = code.type(row);
  const count = code.operandCount(row);
  const last = code.operand(row, count - 1);
  if (last > 0 && isConstant(p, last)) {
    const folded = foldOperation(p, opcode, type, p.operands(row));
    if (folded !== NONE) return folded;
  }
  if (opcode === Op.ExtInst) return NONE;
  const x = code.operand(row, 0);
  if (count === 1) return simplifyUnary(b, opcode, type, x);
  if (opcode === Op.Select) return simplifySelect(b, type, x, code.operand(row, 1), last);
  if (count !== 2 || last < 0) return NONE;
  if (x === last) return simplifyTwice(p, opcode, type, x);
  if (!isCommutative(opcode)) return withConstant(b, row, x, last);
  if (!isConstant(p, x)) return withConstant(b, row, x, last);
  code.setOperand(row, 0, last);
  code.setOperand(row, 1, x);
  return withConstant(b, row, last, x);
}

function isCommutative(opcode: Op): boolean {
  switch (opcode) {
    case Op.IAdd:
    case Op.IMul:
    case Op.FAdd:
    case Op.FMul:
    case Op.BitwiseAnd:
    case Op.BitwiseOr:
    case Op.BitwiseXor:
    case Op.LogicalAnd:
    case Op.LogicalOr:
    case Op.LogicalEqual:
    case Op.LogicalNotEqual:
    case Op.IEqual:
    case Op.INotEqual:
      return true;
    default:
      return false;
  }
}

function simplifyUnary(b: Builder, opcode: Op, type: Value, x: Value): Value {
  const { code } = b.p;
  const inner: Op = code.opcode(x);
  switch (opcode) {
    case Op.Bitcast: {
      if (code.type(x) === type) return x;
      if (inner !== opcode) return NONE;
      // Not every pair of pointers and numbers can be cast directly.
      const original = code.operand(x, 0);
      const areNumbers =
        widthOf(b.p, scalarType(b.p, type)) === 32 && widthOf(b.p, scalarType(b.p, code.type(original))) === 32;
      return areNumbers ? b.make(opcode, type, [original]) : original;
    }
    case Op.LogicalNot: {
      const opposite = OPPOSITES[inner];
      if (opposite !== undefined) return b.make(opposite, type, b.p.operands(x), code.flags(x));
      return inner === opcode ? code.operand(x, 0) : NONE;
    }
    case Op.FNegate:
      return inner === opcode && !b.p.hasFloatModes ? code.operand(x, 0) : NONE;
    case Op.Not:
    case Op.SNegate:
    case Op.Transpose:
    case Op.CopyLogical:
      return inner === opcode ? code.operand(x, 0) : NONE;
    default:
      return NONE;
  }
}

function simplifySelect(b: Builder, type: Value, condition: Value, x: Value, y: Value): Value {
  const { p } = b;
  const { code } = p;
  const known = uniformBits(p, condition);
  if (known !== undefined || x === y) return known === 0 ? y : x;
  if (code.opcode(condition) === Op.LogicalNot) return b.make(Op.Select, type, [code.operand(condition, 0), y, x]);
  if (code.type(condition) !== type) return NONE;
  if (x === condition || uniformBits(p, x) === 1) return b.make(Op.LogicalOr, type, [condition, y]);
  if (y === condition || uniformBits(p, y) === 0) return b.make(Op.LogicalAnd, type, [condition, x]);
  return uniformBits(p, x) === 0 && uniformBits(p, y) === 1 ? b.make(Op.LogicalNot, type, [condition]) : NONE;
}

function simplifyTwice(p: Program, opcode: Op, type: Value, x: Value): Value {
  switch (opcode) {
    case Op.BitwiseAnd:
    case Op.BitwiseOr:
    case Op.LogicalAnd:
    case Op.LogicalOr:
      return x;
    case Op.ISub:
    case Op.BitwiseXor:
    case Op.LogicalNotEqual:
    case Op.INotEqual:
    case Op.ULessThan:
    case Op.UGreaterThan:
    case Op.SLessThan:
    case Op.SGreaterThan:
      return zeroOf(p, type);
    default:
      return OPPOSITES[opcode] !== undefined && widthOf(p, type) === 1 ? scalarConstant(p, type, 1) : NONE;
  }
}

function withConstant(b: Builder, row: Value, x: Value, constant: Value): Value {
  const { p } = b;
  const { code } = p;
  const bits = uniformBits(p, constant);
  if (bits === undefined) return NONE;
  const opcode: Op = code.opcode(row);
  const type = code.type(row);
  switch (opcode) {
    case Op.IAdd:
    case Op.BitwiseXor:
      return bits === 0 ? x : combineConstants(b, row, x, constant);
    case Op.ISub:
    case Op.ShiftLeftLogical:
    case Op.ShiftRightLogical:
    case Op.ShiftRightArithmetic:
      return bits === 0 ? x : NONE;
    case Op.IMul:
      return bits === 1 ? x : bits === 0 ? constant : combineConstants(b, row, x, constant);
    case Op.UDiv:
    case Op.SDiv:
      return bits === 1 ? x : NONE;
    case Op.BitwiseAnd:
      return bits === -1 ? x : bits === 0 ? constant : combineConstants(b, row, x, constant);
    case Op.BitwiseOr:
      return bits === 0 ? x : bits === -1 ? constant : combineConstants(b, row, x, constant);
    case Op.LogicalAnd:
      return bits ? x : constant;
    case Op.LogicalOr:
      return bits ? constant : x;
    case Op.LogicalEqual:
    case Op.LogicalNotEqual:
      return (bits !== 0) === (opcode === Op.LogicalEqual) ? x : b.make(Op.LogicalNot, type, [x]);
    case Op.IEqual:
    case Op.INotEqual:
      return isVector(p, type) ? NONE : compareChoice(b, opcode === Op.IEqual, type, x, bits);
    case Op.FMul:
    case Op.FDiv:
    case Op.VectorTimesScalar:
    case Op.MatrixTimesScalar:
      return bits === FLOAT_ONE && !p.hasFloatModes ? x : NONE;
    case Op.FAdd:
    case Op.FSub:
      return bits === (opcode === Op.FAdd ? SIGN_BIT : 0) && !p.hasFloatModes ? x : NONE;
    default:
      return NONE;
  }
}

/** `(x + a) + b` is `x + (a + b)`, and likewise for the other associative operations on integers. */
function combineConstants(b: Builder, row: Value, inner: Value, constant: Value): Value {
  const { p } = b;
  const { code } = p;
  const opcode = code.opcode(row);
  if (code.opcode(inner) !== opcode) return NONE;
  const both = foldOperation(p, opcode, code.type(row), [code.operand(inner, 1), constant]);
  return both === NONE ? NONE : b.make(opcode, code.type(row), [code.operand(inner, 0), both], code.flags(row));
}

/** A boolean that was turned into a number, and is now compared to turn it back. */
function compareChoice(b: Builder, isEqual: boolean, type: Value, choice: Value, bits: number): Value {
  const { p } = b;
  const { code } = p;
  if (code.opcode(choice) !== Op.Select) return NONE;
  const [condition, onTrue, onFalse] = p.operands(choice);
  const [x, y] = [uniformBits(p, onTrue), uniformBits(p, onFalse)];
  if (x === undefined || y === undefined) return NONE;
  const outcomes = [x, y].map((value) => scalarConstant(p, type, +((value === bits) === isEqual)));
  return b.make(Op.Select, type, [condition, ...outcomes]);
}
