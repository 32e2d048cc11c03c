/** A random struct in std140, std430 or scalar layout: two to read, and one for each invocation to write. */
import { halfBits } from "../../../src/semantics/bits.ts";
import type { Context, Spread } from "./context.ts";
import { clamped, fromWord, LARGEST, storable, toWord } from "./convert.ts";
import { expression, index } from "./expressions.ts";
import { arrayBlock, BINDINGS, bind } from "./resources.ts";
import { type Id, sized, type Type } from "./text.ts";

type Rule = "std140" | "std430" | "scalar";

interface Shape {
  id: Id;
  bytes: number;
  alignment: number;
  /** With their offsets. A scalar has none. */
  parts: [offset: number, part: Shape][];
  kind: "number" | "matrix" | "array" | "struct";
  /** Of a number, or of a matrix's column. */
  type?: Type;
  /** For the member that holds it. */
  decorations: string[];
}

interface Records {
  shape: Shape;
  given: Id;
  givenStorage: string;
  written?: Id;
}

const GIVEN = 2;
const recordsOf = new WeakMap<Context, Records>();

const roundUp = (bytes: number, alignment: number): number => Math.ceil(bytes / alignment) * alignment;
const repeat = (part: Shape, count: number, stride: number): Shape["parts"] =>
  Array.from({ length: count }, (_, i) => [i * stride, part]);
const outerAlignment = (alignment: number, rule: Rule): number =>
  rule === "std140" ? Math.max(alignment, 16) : alignment;

/** `step` is the distance between components, where a row-major matrix spreads them. */
function numberShape(c: Context, type: Type, rule: Rule, step = type.width / 8): Shape {
  const { width, size } = type;
  if (width < 32)
    c.text.capabilities.add(`StorageBuffer${width}BitAccess`).add(`UniformAndStorageBuffer${width}BitAccess`);
  const alignment = (width / 8) * (rule === "scalar" ? 1 : size === 3 ? 4 : size);
  const parts = size > 1 ? repeat(numberShape(c, sized(type, 1), rule), size, step) : [];
  return { id: c.text.type(type), bytes: (size * width) / 8, alignment, parts, kind: "number", type, decorations: [] };
}

function matrixShape(c: Context, scalar: Type, rule: Rule): Shape {
  const [rows, columns, isRowMajor] = [2 + c.random.below(3), 2 + c.random.below(3), c.random.chance(0.5)];
  const line = numberShape(c, sized(scalar, isRowMajor ? columns : rows), rule);
  const alignment = outerAlignment(line.alignment, rule);
  const stride = roundUp(line.bytes, alignment);
  const column = isRowMajor ? numberShape(c, sized(scalar, rows), rule, stride) : line;
  return {
    id: c.text.declare(`TypeMatrix ${column.id} ${columns}`),
    bytes: stride * (isRowMajor ? rows : columns),
    alignment,
    parts: repeat(column, columns, isRowMajor ? scalar.width / 8 : stride),
    kind: "matrix",
    type: column.type,
    decorations: [isRowMajor ? "RowMajor" : "ColMajor", `MatrixStride ${stride}`],
  };
}

function structShape(c: Context, rule: Rule, depth: number): Shape {
  const parts: Shape["parts"] = [];
  let end = 0;
  for (let count = 1 + c.random.below(depth === 0 ? 4 : 2); count > 0; count--) {
    const part = memberShape(c, rule, depth + 1);
    const offset = roundUp(end, part.alignment) + (c.random.chance(0.1) ? part.alignment : 0);
    parts.push([offset, part]);
    end = offset + part.bytes;
  }
  const alignment = outerAlignment(Math.max(...parts.map(([, part]) => part.alignment)), rule);
  const decorations = parts.flatMap(([offset, part], i) =>
    [`Offset ${offset}`, ...part.decorations].map((each) => `${i} ${each}`),
  );
  const id = c.text.declareAnew(`TypeStruct ${parts.map(([, part]) => part.id).join(" ")}`, ...decorations);
  return { id, bytes: roundUp(end, alignment), alignment, parts, kind: "struct", decorations: [] };
}

function memberShape(c: Context, rule: Rule, depth: number): Shape {
  const { random, text } = c;
  if (depth < 3 && random.chance(0.12)) return structShape(c, rule, depth);
  if (depth < 3 && random.chance(0.2)) {
    const part = memberShape(c, rule, depth + 1);
    const [length, alignment] = [1 + random.below(3), outerAlignment(part.alignment, rule)];
    const stride = roundUp(part.bytes, alignment);
    const id = text.declareAnew(`TypeArray ${part.id} ${text.uint(length)}`, `ArrayStride ${stride}`);
    return {
      id,
      bytes: length * stride,
      alignment,
      parts: repeat(part, length, stride),
      kind: "array",
      decorations: part.decorations,
    };
  }
  const type = c.number(1 + random.below(4));
  return type.kind === "float" && random.chance(0.5)
    ? matrixShape(c, sized(type, 1), rule)
    : numberShape(c, type, rule);
}

/** Padding stays zero, so it does not show whether a copy takes it along. */
function fill(c: Context, view: DataView, at: number, { parts, type }: Shape): void {
  for (const [offset, part] of parts) fill(c, view, at + offset, part);
  if (parts.length > 0 || !type) return;
  const odd = 2 * c.random.below(LARGEST + 1) - LARGEST;
  if (type.kind !== "float")
    for (let byte = 0; byte < type.width / 8; byte++) view.setUint8(at + byte, c.random.word());
  else if (type.width === 16) view.setUint16(at, halfBits(odd), true);
  else view[type.width === 32 ? "setFloat32" : "setFloat64"](at, odd, true);
}

function declareRecords(c: Context): Records {
  const rule = c.random.pick<Rule>(["std140", "std430", "scalar"]);
  const shape = structShape(c, rule, 0);
  const u8 = new Uint8Array(roundUp(GIVEN * shape.bytes, 4));
  for (let i = 0; i < GIVEN; i++) fill(c, new DataView(u8.buffer), i * shape.bytes, shape);
  c.job.buffers.given = { set: 0, binding: BINDINGS.given, u8 };
  const givenStorage = c.random.pick(["Uniform", "StorageBuffer"]);
  const given = bind(c, "given", givenStorage, arrayBlock(c, shape.id, shape.bytes, GIVEN));
  const records = { shape, given, givenStorage };
  recordsOf.set(c, records);
  return records;
}

/** A way into the struct that ends at a number or a matrix, or else anywhere. */
function walk(c: Context, from: Shape, spread: Spread, mayStopEarly: boolean): [path: Id[], shape: Shape] {
  const path: Id[] = [];
  let shape = from;
  while (shape.parts.length > 0 && !((shape.type || mayStopEarly) && c.random.chance(shape.type ? 0.6 : 0.4))) {
    const member = c.random.below(shape.parts.length);
    path.push(shape.kind === "struct" ? c.text.uint(member) : index(c, shape.parts.length, spread));
    shape = shape.parts[member][1];
  }
  return [path, shape];
}

function givenPointer(c: Context, { given, givenStorage }: Records, path: Id[], shape: Shape, spread: Spread): Id {
  return c.text.op(
    "AccessChain",
    c.text.pointer(givenStorage, shape.id),
    given,
    c.text.uint(0),
    index(c, GIVEN, spread),
    ...path,
  );
}

function ownPointer(c: Context, records: Records, path: Id[], shape: Shape): Id {
  const { id, bytes } = records.shape;
  records.written ??= bind(c, "records", "StorageBuffer", arrayBlock(c, id, bytes));
  c.job.buffers.records ??= { set: 0, binding: BINDINGS.records, size: roundUp(bytes * c.invocations, 4) };
  return c.text.op(
    "AccessChain",
    c.text.pointer("StorageBuffer", shape.id),
    records.written,
    c.text.uint(0),
    c.load("id"),
    ...path,
  );
}

/** Takes a loaded value apart, or multiplies by it, until a number is left. */
function numberIn(c: Context, value: Id, shape: Shape, spread: Spread): [Id, Type] {
  const { text, random } = c;
  const { kind, type, parts } = shape;
  if (kind === "number" && type) return [value, type];
  if (kind === "matrix" && type && random.chance(0.8)) {
    const row = sized(type, parts.length);
    const [by, result] = random.chance(0.5) ? [row, type] : [type, row];
    const vector = expression(c, by, spread, 0);
    const transposed = (): Id => text.op("Transpose", text.declare(`TypeMatrix ${text.type(row)} ${type.size}`), value);
    let product: Id;
    if (by === row) product = text.op("MatrixTimesVector", result, value, vector);
    else if (random.chance(0.6)) product = text.op("VectorTimesMatrix", result, vector, value);
    else product = text.op("MatrixTimesVector", result, transposed(), vector);
    return [clamped(text, product, result), result];
  }
  const member = random.below(parts.length);
  const [, part] = parts[member];
  return numberIn(c, text.op("CompositeExtract", part.id, value, member), part, spread);
}

/** Reads from the given records, or from the invocation's own. */
export function recordValue(c: Context, type: Type, spread: Spread, isOwn = false): Id {
  const records = recordsOf.get(c) ?? declareRecords(c);
  const [path, shape] = walk(c, records.shape, spread, c.random.chance(0.3));
  const pointer = isOwn ? ownPointer(c, records, path, shape) : givenPointer(c, records, path, shape, spread);
  const [id, found] = numberIn(c, c.text.op("Load", shape.id, pointer), shape, spread);
  return found === type ? id : fromWord(c.text, toWord(c.text, id, found), type);
}

/** Writes a part of the invocation's own record. */
export function writeRecord(c: Context): void {
  const { text, random } = c;
  const records = recordsOf.get(c) ?? declareRecords(c);
  const [path, shape] = walk(c, records.shape, c.spread(), random.chance(0.4));
  const target = ownPointer(c, records, path, shape);
  const { kind, type, parts } = shape;
  if (!type || random.chance(0.2)) {
    const source = givenPointer(c, records, path, shape, c.spread());
    text.do(
      random.chance(0.3) ? `CopyMemory ${target} ${source}` : `Store ${target} ${text.op("Load", shape.id, source)}`,
    );
    return;
  }
  const number = (): Id => storable(text, expression(c, type, c.spread(), 1), type);
  text.do(
    `Store ${target} ${kind === "matrix" ? text.op("CompositeConstruct", shape.id, ...parts.map(number)) : number()}`,
  );
}
