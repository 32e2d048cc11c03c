/** Cooperative matrices and vectors. */
import {
  Capability,
  CooperativeMatrixLayout,
  CooperativeMatrixUse,
  Op,
  StorageClass,
} from "../spirv/enums.generated.ts";
import type { Rules, Validation } from "./context.ts";
import {
  BOOL,
  CONSTANT_INT32,
  constantsAgree,
  expectOperand,
  expectResult,
  INT,
  like,
  pointerAt,
  UINT32,
} from "./expectations.ts";
import { Access, checkMemoryOperands } from "./memory.ts";
import { Is } from "./traits.ts";

/** The words of a cooperative matrix type. */
enum Field {
  Scope = 3,
  Rows,
  Columns,
  Use,
}

const COLUMN_MAJOR = like(BOOL, { constant: true });

function needMatrix(v: Validation, type: number, nv: boolean): number {
  v.need(
    v.op(type) === (nv ? Op.TypeCooperativeMatrixNV : Op.TypeCooperativeMatrixKHR),
    "a cooperative matrix of the instruction's own extension is needed",
  );
  return type;
}

export function checkSameUse(v: Validation, result: number, operand: number, converts: boolean): void {
  if (v.op(result) !== Op.TypeCooperativeMatrixKHR) return;
  const fromAccumulator = v.constantValue(v.field(operand, Field.Use)) === CooperativeMatrixUse.MatrixAccumulatorKHR;
  if (converts && fromAccumulator && v.has(Capability.CooperativeMatrixConversionsNV)) return;
  v.need(
    constantsAgree(v, v.field(result, Field.Use), v.field(operand, Field.Use)),
    "the two matrices must have one use",
  );
}

/** `index` is the word of the matrix type. */
export function checkLength(v: Validation, index = 3, opcode: Op = v.opcode): void {
  expectResult(v, UINT32);
  needMatrix(v, v.word(index), opcode === Op.CooperativeMatrixLengthNV);
}

function checkTransfer(v: Validation): void {
  const nv = v.opcode >= Op.CooperativeMatrixLoadNV;
  const loads = v.opcode === Op.CooperativeMatrixLoadKHR || v.opcode === Op.CooperativeMatrixLoadNV;
  needMatrix(v, loads ? v.word(1) : v.typeAt(2), nv);
  const pointer = pointerAt(v, loads ? 3 : 1);
  const storage = v.storageOf(pointer);
  const shared =
    storage === StorageClass.Workgroup ||
    storage === StorageClass.StorageBuffer ||
    storage === StorageClass.PhysicalStorageBuffer;
  v.need(
    shared || !(nv || v.vulkan),
    "the pointer must be into Workgroup, StorageBuffer or PhysicalStorageBuffer storage",
    nv ? undefined : "OpCooperativeMatrixLoadKHR-08973",
  );
  v.need(
    v.pointee(pointer) === 0 || v.fits(v.pointee(pointer), Is.Scalar | Is.Vector, Is.Number),
    "the pointer must point to a number or a vector",
  );
  const next = loads ? 4 : 3;
  if (nv) {
    expectOperand(v, next, INT, "the stride");
    expectOperand(v, next + 1, COLUMN_MAJOR, "the order");
  } else {
    expectOperand(v, next, CONSTANT_INT32, "the layout");
    const layout = v.constantValue(v.word(next));
    if (v.length > next + 1) expectOperand(v, next + 1, INT, "the stride");
    else
      v.need(
        layout !== CooperativeMatrixLayout.RowMajorKHR && layout !== CooperativeMatrixLayout.ColumnMajorKHR,
        "this layout needs a stride",
      );
  }
  if (v.length > next + 2) checkMemoryOperands(v, next + 2, pointer, loads ? Access.Read : Access.Write);
}

function checkMultiply(v: Validation): void {
  const nv = v.opcode === Op.CooperativeMatrixMulAddNV;
  const [a, b, c, d] = [v.typeAt(3), v.typeAt(4), v.typeAt(5), v.word(1)].map((type) => needMatrix(v, type, nv));
  const agree = (...ids: number[]): boolean => ids.every((id) => ids.every((other) => constantsAgree(v, id, other)));
  const all = (field: Field, ...types: number[]): number[] => types.map((type) => v.field(type, field));
  v.need(agree(...all(Field.Scope, a, b, c, d)), "the matrices must have one scope");
  v.need(
    agree(...all(Field.Rows, a, c, d)) &&
      agree(...all(Field.Columns, b, c, d)) &&
      agree(v.field(a, Field.Columns), v.field(b, Field.Rows)),
    "the sizes of the matrices do not fit each other",
  );
  if (nv) return;
  const uses = all(Field.Use, a, b, c, d).map((id) => v.constantValue(id));
  v.need(
    uses.every((use, i) => use < 0 || use === Math.min(i, CooperativeMatrixUse.MatrixAccumulatorKHR)),
    "the uses must be MatrixA, MatrixB and accumulators, in that order",
  );
}

export function cooperativeRules(): Rules {
  return [
    [[Op.CooperativeMatrixLengthKHR, Op.CooperativeMatrixLengthNV], checkLength],
    [
      [
        Op.CooperativeMatrixLoadKHR,
        Op.CooperativeMatrixStoreKHR,
        Op.CooperativeMatrixLoadNV,
        Op.CooperativeMatrixStoreNV,
      ],
      checkTransfer,
    ],
    [[Op.CooperativeVectorLoadNV], (v) => checkMemoryOperands(v, 5, v.typeAt(3), Access.Read)],
    [[Op.CooperativeVectorStoreNV], (v) => checkMemoryOperands(v, 4, v.typeAt(1), Access.Write)],
    [[Op.CooperativeMatrixLoadTensorNV], (v) => checkMemoryOperands(v, 6, v.typeAt(3), Access.Read)],
    [[Op.CooperativeMatrixStoreTensorNV], (v) => checkMemoryOperands(v, 4, v.typeAt(1), Access.Write)],
    [[Op.CooperativeMatrixMulAddKHR, Op.CooperativeMatrixMulAddNV], checkMultiply],
  ];
}
