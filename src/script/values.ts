// The types that a script gives its data, and how their numbers lie in memory.
import type { Format } from "../pipeline/formats.ts";
import { halfBits, toHalf } from "../semantics/bits.ts";
import { alignUp } from "../semantics/integer.ts";

/** A bigint where the script wrote an integer. */
export type ScriptNumber = number | bigint;

export interface Scalar {
  kind: "sint" | "uint" | "sfloat";
  bytes: number;
}

export interface Member extends Scalar {
  offset: number;
}

/** One element of a buffer. */
export interface DataType {
  /** In the order in which a script lists their values. */
  members: Member[];
  /** Without the padding that `stride` adds. */
  size: number;
  stride: number;
  alignment: number;
  /** Numbers in a vector, or in a matrix's column. */
  rows: number;
  /** What an image, a texel buffer or an attribute of this type has. */
  format?: string;
}

export interface Arrangement {
  std140?: boolean;
  isArray?: boolean;
  rowMajor?: boolean;
}

/** A scalar, a vector or a matrix, by the rules of std430 or std140. */
export function numericType(scalar: Scalar, rows: number, columns: number, how: Arrangement = {}): DataType {
  const isTransposed = columns > 1 && how.rowMajor === true;
  const [length, vectors] = isTransposed ? [columns, rows] : [rows, columns];
  const least = how.std140 && (columns > 1 || how.isArray) ? 16 : 1;
  const alignment = Math.max(scalar.bytes * (length === 3 ? 4 : length), least);
  const members = Array.from({ length: rows * columns }, (_, i) => {
    const [column, row] = [Math.floor(i / rows), i % rows];
    const offset = isTransposed ? row * alignment + column * scalar.bytes : column * alignment + row * scalar.bytes;
    return { ...scalar, offset };
  });
  const channels = Array.from({ length: rows }, (_, i) => `${"rgba"[i]}${8 * scalar.bytes}`).join("");
  const stride = vectors * alignment;
  if (columns > 1) return { members, size: stride, stride, alignment, rows };
  const size = how.isArray ? stride : rows * scalar.bytes;
  return { members, size, stride, alignment, rows, format: `${channels}_${scalar.kind}` };
}

/** A script gives a format's channels as they are stored, and a packed texel as one integer. */
export function formatType({ name, widths, kind, bytes }: Format): DataType {
  const isPacked = name.includes("_pack") || widths[0] === 24;
  const width = isPacked ? bytes : widths[0] / 8;
  const stored = isPacked || !/^s(float|int|norm|scaled)/.test(kind) ? "uint" : kind === "sfloat" ? kind : "sint";
  const members = Array.from(
    { length: bytes / width },
    (_, i): Member => ({ kind: stored, bytes: width, offset: i * width }),
  );
  return { members, size: bytes, stride: bytes, alignment: width, rows: members.length, format: name };
}

export function structType(fields: { type: DataType; offset?: number }[], std140: boolean, stride?: number): DataType {
  const members: Member[] = [];
  let alignment = std140 ? 16 : 1;
  let end = 0;
  for (const { type, offset = alignUp(end, type.alignment) } of fields) {
    for (const member of type.members) members.push({ ...member, offset: offset + member.offset });
    alignment = Math.max(alignment, type.alignment);
    end = Math.max(end, offset + type.size);
  }
  const size = Math.max(stride ?? alignUp(end, alignment), end);
  return { members, size, stride: size, alignment, rows: 1 };
}

/** Of the value with this number, counted over all elements. */
export function offsetOfValue({ members, stride }: DataType, index: number): number {
  return Math.floor(index / members.length) * stride + members[index % members.length].offset;
}

/** Of the whole elements that hold so many values. */
export function bytesOfValues({ members, stride }: DataType, count: number): number {
  return Math.ceil(count / members.length) * stride;
}

export function viewOf(bytes: Uint8Array): DataView {
  return new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
}

export function writeValues(
  bytes: Uint8Array,
  type: DataType,
  count: number,
  valueAt: (index: number) => ScriptNumber,
): void {
  const view = viewOf(bytes);
  for (let i = 0; i < count; i++)
    writeNumber(view, offsetOfValue(type, i), type.members[i % type.members.length], valueAt(i));
}

function writeNumber(view: DataView, at: number, { kind, bytes }: Scalar, value: ScriptNumber): void {
  if (kind === "sfloat") {
    // Amber cuts a half float short, and its scripts expect results from those values.
    if (bytes === 2) view.setUint16(at, halfBits(Math.fround(Number(value)), true), true);
    else if (bytes === 4) view.setFloat32(at, Number(value), true);
    else view.setFloat64(at, Number(value), true);
    return;
  }
  const integer = typeof value === "bigint" ? value : BigInt(Number.isFinite(value) ? Math.trunc(value) : 0);
  if (bytes === 8) view.setBigUint64(at, integer, true);
  else
    for (let i = 0, bits = Number(BigInt.asUintN(32, integer)); i < bytes; i++) view.setUint8(at + i, bits >>> (8 * i));
}

export function readNumber(view: DataView, at: number, { kind, bytes }: Scalar): ScriptNumber {
  if (kind === "sfloat") {
    if (bytes === 2) return toHalf(view.getUint16(at, true));
    return bytes === 4 ? view.getFloat32(at, true) : view.getFloat64(at, true);
  }
  if (bytes === 8) return kind === "sint" ? view.getBigInt64(at, true) : view.getBigUint64(at, true);
  const bits = bytes === 4 ? view.getUint32(at, true) : bytes === 2 ? view.getUint16(at, true) : view.getUint8(at);
  return kind === "sint" ? (bits << (32 - 8 * bytes)) >> (32 - 8 * bytes) : bits;
}

const scratch = new DataView(new ArrayBuffer(8));

/** What a stored value is compared with. A half float is compared as a float. */
export function asExpected(scalar: Scalar, value: ScriptNumber): ScriptNumber {
  if (scalar.kind === "sfloat" && scalar.bytes === 2) return Math.fround(Number(value));
  writeNumber(scratch, 0, scalar, value);
  return readNumber(scratch, 0, scalar);
}
