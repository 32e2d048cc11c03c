import type { Id } from "../spirv/edit/editor.ts";
import { Glsl, Op } from "../spirv/enums.generated.ts";
import { floatType, I1, intType, shapedLike, type Type, TypeKind, vectorType } from "./bitcode/types.ts";
import type { Lifter } from "./lift/lifter.ts";
import type { Value } from "./lift/values.ts";

/** A constant takes the type of the other operand. */
export type Operand = Num | number | bigint;

/** A scalar or a short vector, with methods that write SPIR-V. Integers are unsigned unless a method says otherwise. */
export class Num {
  constructor(
    readonly lifter: Lifter,
    readonly type: Type,
    readonly id: Id,
  ) {}

  static constant(lifter: Lifter, type: Type, value: number | bigint): Num {
    const isFloat = type.scalar.kind === TypeKind.Float;
    return new Num(lifter, type, isFloat ? lifter.float(type, Number(value)) : lifter.int(type, value));
  }

  static vector(lanes: readonly Num[]): Num {
    const [first] = lanes;
    if (lanes.length === 1) return first;
    return first.make(Op.CompositeConstruct, vectorType(first.type, lanes.length), ...lanes.map(({ id }) => id));
  }

  get value(): Value {
    return this.lifter.value(this.type, this.id);
  }

  get isFloat(): boolean {
    return this.type.scalar.kind === TypeKind.Float;
  }

  get width(): number {
    return this.type.scalar.bits;
  }

  get lanes(): Num[] {
    return Array.from({ length: this.type.lanes }, (_, lane) => this.lane(lane));
  }

  lane(index: number): Num {
    return this.type.lanes === 1 ? this : this.make(Op.CompositeExtract, this.type.element, this.id, index);
  }

  map(each: (lane: Num, index: number) => Num): Num {
    return Num.vector(this.lanes.map(each));
  }

  splat(lanes: number): Num {
    return Num.vector(new Array(lanes).fill(this));
  }

  /** Another value of this type. */
  withId(id: Id): Num {
    return new Num(this.lifter, this.type, id);
  }

  like(operand: Operand): Num {
    return operand instanceof Num ? operand : Num.constant(this.lifter, this.type, operand);
  }

  make(opcode: Op, type: Type, ...operands: number[]): Num {
    return new Num(this.lifter, type, this.lifter.op(opcode, type, ...operands));
  }

  /** An instruction on this and the others, with a result of the same type. */
  op(opcode: Op, ...others: Operand[]): Num {
    return this.make(opcode, this.type, this.id, ...others.map((other) => this.like(other).id));
  }

  glsl(instruction: Glsl, ...others: Operand[]): Num {
    const ids = others.map((other) => this.like(other).id);
    return new Num(this.lifter, this.type, this.lifter.glsl(instruction, this.type, this.id, ...ids));
  }

  llvm(name: string, ...others: Operand[]): Num {
    const values = others.map((other) => this.like(other).value);
    return new Num(this.lifter, this.type, this.lifter.llvm(name, this.type, this.value, ...values).id);
  }

  test(opcode: Op, ...others: Operand[]): Num {
    return this.make(opcode, shapedLike(this.type, I1), this.id, ...others.map((other) => this.like(other).id));
  }

  add(other: Operand): Num {
    return this.op(this.isFloat ? Op.FAdd : Op.IAdd, other);
  }

  sub(other: Operand): Num {
    return this.op(this.isFloat ? Op.FSub : Op.ISub, other);
  }

  mul(other: Operand): Num {
    return this.op(this.isFloat ? Op.FMul : Op.IMul, other);
  }

  div(other: Operand): Num {
    return this.op(this.isFloat ? Op.FDiv : Op.UDiv, other);
  }

  /** `other` minus this. */
  from(other: Operand): Num {
    return this.like(other).sub(this);
  }

  /** `other` divided by this. */
  into(other: Operand): Num {
    return this.like(other).div(this);
  }

  neg(): Num {
    return this.op(this.isFloat ? Op.FNegate : Op.SNegate);
  }

  abs(): Num {
    return this.glsl(this.isFloat ? Glsl.FAbs : Glsl.SAbs);
  }

  /** Of floats, the one that is a number if the other is not. */
  min(other: Operand, signed = false): Num {
    return this.glsl(this.isFloat ? Glsl.NMin : signed ? Glsl.SMin : Glsl.UMin, other);
  }

  max(other: Operand, signed = false): Num {
    return this.glsl(this.isFloat ? Glsl.NMax : signed ? Glsl.SMax : Glsl.UMax, other);
  }

  clamp(low: Operand, high: Operand, signed = false): Num {
    return this.max(low, signed).min(high, signed);
  }

  and(other: Operand): Num {
    return this.op(this.width === 1 ? Op.LogicalAnd : Op.BitwiseAnd, other);
  }

  or(other: Operand): Num {
    return this.op(this.width === 1 ? Op.LogicalOr : Op.BitwiseOr, other);
  }

  xor(other: Operand): Num {
    return this.op(this.width === 1 ? Op.LogicalNotEqual : Op.BitwiseXor, other);
  }

  not(): Num {
    return this.op(this.width === 1 ? Op.LogicalNot : Op.Not);
  }

  shl(count: Operand): Num {
    return this.op(Op.ShiftLeftLogical, count);
  }

  shr(count: Operand, signed = false): Num {
    return this.op(signed ? Op.ShiftRightArithmetic : Op.ShiftRightLogical, count);
  }

  eq(other: Operand): Num {
    return this.test(this.isFloat ? Op.FOrdEqual : this.width === 1 ? Op.LogicalEqual : Op.IEqual, other);
  }

  ne(other: Operand): Num {
    return this.test(this.isFloat ? Op.FUnordNotEqual : this.width === 1 ? Op.LogicalNotEqual : Op.INotEqual, other);
  }

  lt(other: Operand, signed = false): Num {
    return this.test(this.isFloat ? Op.FOrdLessThan : signed ? Op.SLessThan : Op.ULessThan, other);
  }

  gt(other: Operand): Num {
    return this.like(other).lt(this);
  }

  isNan(): Num {
    return this.test(Op.IsNan);
  }

  isInf(): Num {
    return this.test(Op.IsInf);
  }

  /** `other` where the condition holds, and this elsewhere. */
  unless(condition: Num, other: Operand): Num {
    return this.make(Op.Select, this.type, condition.id, this.like(other).id, this.id);
  }

  /** The same bits, as integers. */
  bits(): Num {
    return this.isFloat ? this.make(Op.Bitcast, shapedLike(this.type, intType(this.width)), this.id) : this;
  }

  /** The same bits, as floats. */
  asFloat(): Num {
    return this.make(Op.Bitcast, shapedLike(this.type, floatType(this.width)), this.id);
  }

  /** The same kind of number in another width. A boolean is 0 or 1, and is true of all but 0. */
  resize(width: number, signed = false): Num {
    if (width === this.width) return this;
    if (width === 1) return this.ne(0);
    const type = shapedLike(this.type, this.isFloat ? floatType(width) : intType(width));
    if (this.width === 1) return Num.constant(this.lifter, type, 0).unless(this, signed ? -1 : 1);
    return this.make(this.isFloat ? Op.FConvert : signed ? Op.SConvert : Op.UConvert, type, this.id);
  }

  toFloat(signed = false, width = 32): Num {
    return this.make(signed ? Op.ConvertSToF : Op.ConvertUToF, shapedLike(this.type, floatType(width)), this.id);
  }

  /** Toward zero. */
  toInt(signed = false, width = 32): Num {
    return this.make(signed ? Op.ConvertFToS : Op.ConvertFToU, shapedLike(this.type, intType(width)), this.id);
  }

  /** Horner's rule, from the constant term up. */
  polynomial(coefficients: readonly number[]): Num {
    const [first, ...rest] = coefficients.toReversed();
    return rest.reduce((sum, coefficient) => sum.mul(this).add(coefficient), this.like(first));
  }
}
