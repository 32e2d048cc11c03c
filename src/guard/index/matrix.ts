// A cooperative matrix is loaded or stored from a pointer to its first element, and reaches far past that.
import type { Builder } from "../../spirv/edit/builder.ts";
import type { Editor, Id, Inst } from "../../spirv/edit/editor.ts";
import { CooperativeMatrixLayout, Op } from "../../spirv/enums.generated.ts";
import type { GuardContext } from "../context.ts";
import { isBelow, isZero, saturatedWord } from "../origin/integers.ts";
import { pointeeOf } from "../origin/path.ts";
import type { Span } from "./guard.ts";

export function isMatrixAccess(opcode: Op): boolean {
  return (
    opcode === Op.CooperativeMatrixLoadKHR ||
    opcode === Op.CooperativeMatrixStoreKHR ||
    opcode === Op.CooperativeMatrixLoadNV ||
    opcode === Op.CooperativeMatrixStoreNV
  );
}

/** Whether the matrix lies within the array, and the index of the last element that it touches. */
export function matrixFootprint(cx: GuardContext, b: Builder, inst: Inst, span: Span): { fits: Id; last: Id } {
  const { editor } = cx;
  const opcode = editor.opcode(inst);
  const isLoad = editor.resultType(inst) !== 0;
  const isKhr = opcode === Op.CooperativeMatrixLoadKHR || opcode === Op.CooperativeMatrixStoreKHR;
  const matrix = isLoad ? editor.word(inst, 1) : editor.typeOf(editor.word(inst, 2));
  const operands = editor.wordsFrom(inst, isLoad ? 4 : 3);
  const [layout, givenStride] = isKhr ? operands : [operands[1], operands[0]];
  const elementBytes = bytesOf(editor, pointeeOf(editor, editor.word(inst, isLoad ? 3 : 1)));
  const isBlocked = isKhr && (editor.constantValue(layout) ?? 0n) > CooperativeMatrixLayout.ColumnMajorKHR;
  if (givenStride === undefined || isBlocked || elementBytes === undefined) {
    return cx.refuse(inst, "matrix-layout", "a cooperative matrix must lie by rows or columns in an array of numbers");
  }
  const byColumns = isKhr ? b.not(isZero(b, saturatedWord(b, layout))) : layout;
  const [rows, columns] = [4, 5].map((word) => saturatedWord(b, editor.wordOf(matrix, word)));
  const stride = saturatedWord(b, givenStride);
  const one = b.word(1);
  const steps = b.binary(Op.ISub, b.select(byColumns, columns, rows), one);
  const componentBytes = b.word(bytesOf(editor, editor.wordOf(matrix, 2)) ?? 0);
  const lineBytes = b.binary(Op.IMul, b.select(byColumns, rows, columns), componentBytes);
  const endOfFirst = b.binary(
    Op.IAdd,
    span.position,
    b.binary(Op.UDiv, b.binary(Op.ISub, lineBytes, one), b.word(elementBytes)),
  );
  // Dividing the room left avoids a product that could wrap.
  const room = b.binary(Op.ISub, b.binary(Op.ISub, span.length, endOfFirst), one);
  const longestStride = b.binary(Op.UDiv, room, b.select(isZero(b, steps), one, steps));
  const fits = b.and(
    isBelow(b, span.position, span.length),
    isBelow(b, endOfFirst, span.length),
    b.or(isZero(b, steps), b.test(Op.ULessThanEqual, stride, longestStride)),
  );
  return { fits, last: b.binary(Op.IAdd, endOfFirst, b.binary(Op.IMul, stride, steps)) };
}

function bytesOf(editor: Editor, type: Id): number | undefined {
  const isVector = editor.opcodeOf(type) === Op.TypeVector;
  const scalar = isVector ? editor.wordOf(type, 2) : type;
  if (editor.opcodeOf(scalar) !== Op.TypeInt && editor.opcodeOf(scalar) !== Op.TypeFloat) return undefined;
  return (editor.wordOf(scalar, 2) / 8) * (isVector ? editor.wordOf(type, 3) : 1);
}
