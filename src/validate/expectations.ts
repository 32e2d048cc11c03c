/** Operand types as data: what an operand must be, how to test that, and how to say it. */
import { Op, type StorageClass } from "../spirv/enums.generated.ts";
import { enumerantName, opcodeName } from "../spirv/grammar.ts";
import type { Validation } from "./context.ts";
import { anyOf, type StageRule } from "./stages.ts";
import { Is } from "./traits.ts";

/** How an operand's type is tied to the result type, or to the first operand's. */
export enum Tie {
  Result = 1 << 0,
  /** The shape and the number of components. */
  ResultCount = 1 << 1,
  ResultWidth = 1 << 2,
  /** It is the result's scalar type. */
  ResultScalar = 1 << 3,
  First = 1 << 4,
  FirstWidth = 1 << 5,
}

/** A field that is 0 or empty asks nothing. */
export interface Expectation {
  readonly shapes: number;
  readonly components: number;
  readonly width: number;
  readonly count: number;
  readonly ties: number;
  /** The opcode of the type, or with `pointer` of the pointee. */
  readonly opcode: Op;
  readonly pointer: boolean;
  /** It is a variable of one of these classes. */
  readonly storage: readonly StorageClass[];
  /** What the elements of an array or the columns of a matrix must be. */
  readonly element: Expectation | undefined;
  readonly constant: boolean;
}

export const ANY: Expectation = {
  shapes: 0,
  components: 0,
  width: 0,
  count: 0,
  ties: 0,
  opcode: Op.Nop,
  pointer: false,
  storage: [],
  element: undefined,
  constant: false,
};

export function like(base: Expectation, changes: Partial<Expectation>): Expectation {
  return Object.assign({}, base, changes);
}

export function tied(base: Expectation, ties: number): Expectation {
  return like(base, { ties });
}

export function vectorOf(scalar: Expectation, count = 0): Expectation {
  return like(scalar, { shapes: Is.Vector, count });
}

export function orShapes(base: Expectation, shapes: number): Expectation {
  return like(base, { shapes: base.shapes | shapes });
}

export const BOOL = like(ANY, { shapes: Is.Scalar, components: Is.Bool });
export const INT = like(BOOL, { components: Is.Int });
export const UINT = like(BOOL, { components: Is.Unsigned });
export const FLOAT = like(BOOL, { components: Is.Float });
export const INT32 = like(INT, { width: 32 });
export const UINT32 = like(UINT, { width: 32 });
export const FLOAT32 = like(FLOAT, { width: 32 });
export const CONSTANT_INT = like(INT, { constant: true });
export const CONSTANT_INT32 = like(INT32, { constant: true });
// A plural is a scalar or a vector.
export const BOOLS = orShapes(BOOL, Is.Vector);
export const INTS = orShapes(INT, Is.Vector);
export const UINTS = orShapes(UINT, Is.Vector);
export const FLOATS = orShapes(FLOAT, Is.Vector);
export const INTS32 = orShapes(INT32, Is.Vector);
export const FLOATS32 = orShapes(FLOAT32, Is.Vector);
export const NUMBERS = like(INTS, { components: Is.Number });
export const VALUES = like(INTS, { components: Is.Number | Is.Bool });
export const POINTER = like(ANY, { shapes: Is.Pointer });
export const SAME = tied(ANY, Tie.Result);

export interface Signature {
  readonly result: Expectation | undefined;
  /** Of the words after the result. Those that the instruction leaves out are not asked for. */
  readonly operands: readonly Expectation[];
  readonly stages: StageRule | undefined;
  /** Whether bfloat16 and 8-bit floats are refused. */
  readonly ieeeOnly: boolean;
}

/** A row of a table: the opcodes, the result (undefined if there is none), then the operands. */
export type SignatureRow = readonly [readonly number[], Expectation | undefined, ...Expectation[]];

/** Whether two counts can be equal. Specialization may decide one. */
export function countsAgree(a: number, b: number): boolean {
  return a === b || a === 0 || b === 0;
}

/** Whether two types have the same form and size, whatever their scalars. */
export function sameShape(v: Validation, a: number, b: number): boolean {
  const shapes = Is.Scalar | Is.Vector | Is.CooperativeMatrix;
  if ((v.is[a] & shapes) !== (v.is[b] & shapes)) return false;
  if ((v.is[a] & Is.CooperativeMatrix) === 0) return countsAgree(v.counts[a], v.counts[b]);
  if (v.op(a) !== v.op(b)) return false;
  for (let index = 3; index < 6; index++) if (!constantsAgree(v, v.field(a, index), v.field(b, index))) return false;
  return true;
}

export function constantsAgree(v: Validation, a: number, b: number): boolean {
  const first = v.constantValue(a);
  const second = v.constantValue(b);
  return first === second || first < 0 || second < 0;
}

export function meets(v: Validation, expected: Expectation, type: number): boolean {
  const is = v.is[type];
  if (expected.shapes !== 0 && (is & expected.shapes) === 0) return false;
  if (expected.components !== 0 && (is & expected.components) === 0) return false;
  if (expected.width !== 0 && v.width(type) !== expected.width) return false;
  if (expected.count !== 0 && !countsAgree(v.counts[type], expected.count)) return false;
  if (expected.opcode !== Op.Nop && v.op(expected.pointer ? v.pointee(type) : type) !== expected.opcode) return false;
  return expected.element === undefined || meets(v, expected.element, v.field(type, 2));
}

function meetsTies(v: Validation, ties: number, type: number, first: number): boolean {
  const result = v.word(1);
  if (ties === Tie.Result) return type === result;
  if (ties & Tie.ResultCount && !sameShape(v, type, result)) return false;
  if (ties & Tie.ResultWidth && v.width(type) !== v.width(result)) return false;
  if (ties & Tie.ResultScalar && type !== v.scalars[result]) return false;
  if (ties & Tie.First && type !== first) return false;
  return (ties & Tie.FirstWidth) === 0 || v.width(type) === v.width(first);
}

/** Such as `vec3<float32>`, or the type's name. */
export function describeType(v: Validation, type: number): string {
  const is = v.is[type];
  if ((is & (Is.Scalar | Is.Vector)) === 0)
    return type === 0 ? "no value" : `${v.name(type)} (${opcodeName(v.op(type))})`;
  const integer = is & Is.Unsigned ? "uint" : "int";
  const scalar = is & Is.Bool ? "bool" : `${is & Is.Float ? "float" : integer}${v.width(type)}`;
  return is & Is.Vector ? `vec${v.counts[type] || ""}<${scalar}>` : scalar;
}

const TRAIT_NAMES: readonly (readonly [Is, string])[] = [
  [Is.Scalar, "scalar"],
  [Is.Vector, "vector"],
  [Is.Matrix, "matrix"],
  [Is.CooperativeMatrix, "cooperative matrix"],
  [Is.Array, "array"],
  [Is.Pointer, "pointer"],
  [Is.Bool, "boolean"],
  [Is.Int, "integer"],
  [Is.Unsigned, "unsigned integer"],
  [Is.Float, "float"],
];

export function describe(v: Validation, expected: Expectation, first = 0): string {
  const { ties, width, count, element, storage, shapes } = expected;
  if (ties & Tie.Result) return `of the result type, ${describeType(v, v.word(1))}`;
  if (ties & Tie.ResultScalar) return describeType(v, v.scalars[v.word(1)]);
  if (ties & Tie.First) return `of the first operand's type, ${describeType(v, first)}`;
  if (storage.length > 0) return `a ${anyOf(storage.map((value) => enumerantName("StorageClass", value)))} variable`;
  if (expected.opcode !== Op.Nop)
    return `${expected.pointer ? "a pointer to" : "of"} an ${opcodeName(expected.opcode)}`;
  const names = (bits: number): string => anyOf(TRAIT_NAMES.filter(([bit]) => bits & bit).map(([, name]) => name));
  const forms = names(shapes & Is.Scalar ? shapes & ~Is.Cooperative : shapes);
  const noun = [expected.constant && "constant", width && `${width}-bit`, names(expected.components), forms]
    .filter(Boolean)
    .join(" ");
  return [
    `${/^[aiu8]/.test(noun) ? "an" : "a"} ${noun}`,
    count ? ` of ${count}` : "",
    element ? `, each ${describe(v, element, first)}` : "",
    ties & Tie.ResultCount ? ", as long as the result" : "",
    ties & Tie.ResultWidth ? ", as wide as the result" : "",
    ties & Tie.FirstWidth ? ", as wide as the first operand" : "",
  ].join("");
}

export function expectResult(v: Validation, expected: Expectation, type: number = v.word(1), vuid?: string): void {
  if (!meets(v, expected, type))
    v.reject(`the result must be ${describe(v, expected)}, and is ${describeType(v, type)}`, vuid);
}

/** Holds the id in a word of the instruction to an expectation. `first` is the type of the first operand. */
export function expectOperand(
  v: Validation,
  index: number,
  expected: Expectation,
  what = "the operand",
  first = 0,
): void {
  const id = v.word(index);
  const type = v.types[id];
  if (
    meets(v, expected, type) &&
    (expected.ties === 0 || meetsTies(v, expected.ties, type, first)) &&
    (!expected.constant || v.isConstant(id)) &&
    (expected.storage.length === 0 || (v.isVariable(id) && expected.storage.includes(v.storageOf(type))))
  ) {
    return;
  }
  v.reject(`${what} ${v.name(id)} must be ${describe(v, expected, first)}; its type is ${describeType(v, type)}`);
}

export function needType(v: Validation, what: string, type: number, wanted: number): void {
  if (type !== wanted) v.reject(`${what} must be ${describeType(v, wanted)}, and is ${describeType(v, type)}`);
}

/** `start` is the word of the first operand. */
export function checkSignature(v: Validation, { result, operands, stages, ieeeOnly }: Signature, start: number): void {
  v.family = "operand-type";
  if (result !== undefined) expectResult(v, result);
  const count = Math.min(operands.length, v.length - start);
  const first = count > 0 && operands[0] !== ANY ? v.typeAt(start) : 0;
  for (let i = 0; i < count; i++)
    if (operands[i] !== ANY) expectOperand(v, start + i, operands[i], "the operand", first);
  if (ieeeOnly && (v.is[v.word(1)] | v.is[first]) & Is.Encoded) v.reject("this instruction takes only IEEE 754 floats");
  if (stages !== undefined) v.limitStages(stages);
}

/** The type of the pointer in a word. */
export function pointerAt(v: Validation, index: number): number {
  const type = v.typeAt(index);
  if ((v.is[type] & Is.Pointer) === 0) expectOperand(v, index, POINTER);
  return type;
}

/** An address or a clock. */
export function checkUint64(v: Validation, type: number): void {
  v.need(
    v.is[type] & Is.Unsigned && v.width(type) >= 32 && v.width(type) * v.counts[type] === 64,
    "the value must be a uint64 or two uint32",
  );
}
