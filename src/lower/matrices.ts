// Linear algebra on flat lists of floats. A matrix is its columns, one after another.
import type { Value } from "../ir/code.ts";
import type { LaneBuilder } from "../lane/builder.ts";
import { FloatRule } from "../lane/ops.ts";
import { Op } from "../spirv/enums.generated.ts";
import { Kind } from "../spirv/type-kind.ts";
import type { Lowering, Operand } from "./context.ts";
import { defineFloats, floatsOf } from "./numbers.ts";

/** OpVectorTimesScalar to OpDot. */
export function lowerProduct(cx: Lowering, opcode: Op): void {
  const { b } = cx;
  const first = floatOperand(cx, 3);
  const second = floatOperand(cx, 4);
  const x = floatsOf(cx, first);
  const y = floatsOf(cx, second);
  if (opcode === Op.VectorTimesScalar || opcode === Op.MatrixTimesScalar) {
    if (y.length !== 1) cx.wrongType(cx.word(4));
    defineFloats(cx, scale(b, x, y[0]));
    return;
  }
  // The other five are one product, with a vector on the left as a row, except in an outer product.
  const inner = opcode === Op.OuterProduct ? 1 : first.type.length;
  if (opcode !== Op.OuterProduct && rowsOf(second) !== inner) cx.wrongType(cx.word(4));
  const result: Value[] = [];
  for (let column = 0; column < y.length; column += inner) appendProduct(b, x, y, column, inner, result);
  defineFloats(cx, result);
}

export function lowerTranspose(cx: Lowering): void {
  const matrix = floatOperand(cx, 3);
  const rows = rowsOf(matrix);
  const size = matrix.type.scalar.parts;
  const parts: Value[] = [];
  for (let row = 0; row < rows; row++) {
    for (let at = row * size; at < matrix.parts.length; at += rows * size) {
      for (let i = 0; i < size; i++) parts.push(matrix.parts[at + i]);
    }
  }
  cx.define(parts);
}

/** A scalar, vector or matrix with the floats of the result type. */
export function floatOperand(cx: Lowering, index: number): Operand {
  const operand = cx.operandAt(index);
  const result = cx.resultType.scalar;
  if (result.kind !== Kind.Float) cx.wrongResultType();
  if (operand.type.scalar.kind !== Kind.Float || operand.type.width !== result.width) cx.wrongType(cx.word(index));
  return operand;
}

function rowsOf({ type }: Operand): number {
  return type.kind === Kind.Matrix ? type.element.length : type.length;
}

/**
 * Appends the product of the matrix `x` and a column of `y`. The sums of its rows take turns, so that no multiply-add
 * waits for the one before it.
 */
function appendProduct(
  b: LaneBuilder,
  x: readonly Value[],
  y: readonly Value[],
  column: number,
  count: number,
  result: Value[],
): Value[] {
  const rows = x.length / count;
  const start = result.length;
  const last = count - 1;
  for (let term = 0; term < count; term++) {
    for (let row = 0; row < rows; row++) {
      // A last factor of 1, as in a transformed point, is the addend that the chain of multiply-adds starts from.
      const startsAtEnd =
        b.floatRule === FloatRule.None && (b.isConstant(y[column + last]) || b.isConstant(x[row + last * rows]));
      const i = startsAtEnd ? (term + last) % count : term;
      const product = b.fmul(x[row + i * rows], y[column + i]);
      result[start + row] = term === 0 ? product : b.fadd(result[start + row], product);
    }
  }
  return result;
}

export function dot(b: LaneBuilder, x: readonly Value[], y: readonly Value[]): Value {
  return appendProduct(b, x, y, 0, x.length, [])[0];
}

export function scale(b: LaneBuilder, x: readonly Value[], factor: Value): Value[] {
  return x.map((component) => b.fmul(component, factor));
}

/** Expands along the first column. Value numbering shares the minors that recur. */
function minor(b: LaneBuilder, m: readonly Value[], size: number, columns: number[], rows: number[]): Value {
  const at = (row: number): Value => m[columns[0] * size + row];
  if (rows.length === 1) return at(rows[0]);
  const rest = columns.slice(1);
  const terms = rows.map((row, i) => b.fmul(at(row), minor(b, m, size, rest, rows.toSpliced(i, 1))));
  return terms.reduce((sum, term, i) => (i % 2 ? b.fsub(sum, term) : b.fadd(sum, term)));
}

function indices(size: number): number[] {
  return Array.from({ length: size }, (_, i) => i);
}

export function determinant(b: LaneBuilder, m: readonly Value[], size: number): Value {
  return minor(b, m, size, indices(size), indices(size));
}

export function inverse(b: LaneBuilder, m: readonly Value[], size: number): Value[] {
  const all = indices(size);
  const factor = b.fdiv(b.float(1, m[0]), determinant(b, m, size));
  return all.flatMap((column) =>
    all.map((row) => {
      const cofactor = minor(b, m, size, all.toSpliced(row, 1), all.toSpliced(column, 1));
      return b.fmul((row + column) % 2 ? b.fneg(cofactor) : cofactor, factor);
    }),
  );
}
