// Finds Metal types whose bytes lie exactly where SPIR-V's Offset, ArrayStride and MatrixStride put them.
import { Kind, Trait } from "../lower/types.ts";
import type { Translation } from "./context.ts";
import { MslType } from "./types.ts";

export enum Form {
  /** A scalar, vector or matrix of Metal's own. */
  Native,
  /** A `packed_` vector. */
  Packed,
  /** An array of the elements, columns, rows or components. */
  Elements,
  /** The same, with each in the `value` of a wrapper that fills the stride. */
  Padded,
  /** Raw words, reached through casts, because the next member lies within the last element's stride. */
  Strided,
  Struct,
}

const NO_LAYOUTS: readonly Layout[] = [];
const NO_FIELDS: readonly number[] = [];
/** In `fields`: bytes that belong to no member. */
export const PADDING = -1;
const ANY_ALIGNMENT = 32;
const ANY_ROOM = Number.POSITIVE_INFINITY;
const MAX_TIGHT_STRUCTS = 1 << 12;

/** One way to store a type. */
export class Layout {
  /** Of an array or a matrix; for a row-major matrix, a row. */
  element: Layout = this;
  stride = 0;
  rowMajor = false;
  members = NO_LAYOUTS;
  /** Of a struct: member indices or PADDING, in the order of declaration. */
  fields = NO_FIELDS;
  /** It has bytes that are not its own, which a store to a buffer must leave alone. */
  hasGaps = false;
  hasStrided = false;

  constructor(
    readonly type: MslType,
    readonly form: Form,
    /** Of a runtime array: the name of one element. */
    readonly name: string,
    readonly size: number,
    readonly alignment: number,
  ) {}
}

const PADDED = `template <typename T, int Stride>
struct spvPadded
{
    T value;
    char padding[Stride - sizeof(T)];
};`;

/** The layout of values and of variables outside buffers. A struct keeps its offsets everywhere. */
export function naturalLayout(cx: Translation, type: MslType): Layout {
  if (type.kind === Kind.Struct) return structLayout(cx, type, type.name, ANY_ALIGNMENT, ANY_ROOM);
  if (type.kind === Kind.Matrix) return nativeMatrix(type, type.name, layoutOfValue(cx, type.element), type.length);
  if (type.isArray) {
    const element = layoutOfValue(cx, type.element);
    const name = type.length === 0 ? element.name : type.name;
    const size = element.size * (type.length || 1);
    return sequence(new Layout(type, Form.Elements, name, size, element.alignment), element, element.size);
  }
  const size = Math.max(1, type.width >> 3) * (type.length === 3 ? 4 : type.length);
  const layout = new Layout(type, Form.Native, type.name, size, size);
  if (type.kind === Kind.Vector) layout.element = layoutOfValue(cx, type.element);
  layout.hasGaps = type.length === 3;
  return layout;
}

export function layoutOfValue(cx: Translation, type: MslType): Layout {
  return type.layout ?? cx.fail("unsupported/type", "an image, a sampler or a pointer cannot be used as a value here");
}

/** The layout behind a device address, of which only each scalar's own alignment is known. */
export function addressedLayout(cx: Translation, type: MslType): Layout {
  return fitted(cx, type, 1, ANY_ROOM, -1, false);
}

/** A layout that needs no more than `alignment`, if its scalars allow, and at most `room` bytes. */
function fitted(
  cx: Translation,
  type: MslType,
  alignment: number,
  room: number,
  matrixStride: number,
  rowMajor: boolean,
): Layout {
  const natural = layoutOfValue(cx, type);
  switch (type.kind) {
    case Kind.Vector:
      return type.length !== 3 && natural.alignment <= alignment ? natural : packedVector(natural);
    case Kind.Matrix: {
      const vector = layoutOfValue(cx, rowMajor ? rowType(cx, type) : type.element);
      const count = rowMajor ? type.element.length : type.length;
      const stride = matrixStride > 0 ? matrixStride : vector.size;
      const isNative = stride === vector.size && vector.alignment <= alignment && count * stride <= room;
      if (isNative && !rowMajor) return natural;
      const layout = isNative
        ? nativeMatrix(type, `${type.scalar.name}${count}x${type.length}`, vector, count)
        : strided(cx, type, vector.type, count, stride, alignment, room, -1, false);
      layout.rowMajor = rowMajor;
      return layout;
    }
    case Kind.Array:
    case Kind.RuntimeArray: {
      const stride = type.stride > 0 ? type.stride : natural.stride;
      const layout = strided(cx, type, type.element, type.length, stride, alignment, room, matrixStride, rowMajor);
      return layout.name === natural.name && layout.element === natural.element ? natural : layout;
    }
    case Kind.Struct:
      return fittedStruct(cx, natural, alignment, room);
    default:
      return natural;
  }
}

function lowestBit(value: number): number {
  return value % ANY_ALIGNMENT === 0 ? ANY_ALIGNMENT : value & -value;
}

function roundUp(value: number, alignment: number): number {
  return Math.ceil(value / alignment) * alignment;
}

function sequence(layout: Layout, element: Layout, stride: number): Layout {
  layout.element = element;
  layout.stride = stride;
  layout.hasGaps = element.hasGaps || stride !== element.size;
  layout.hasStrided = element.hasStrided || layout.form === Form.Strided;
  return layout;
}

function nativeMatrix(type: MslType, name: string, vector: Layout, count: number): Layout {
  return sequence(new Layout(type, Form.Native, name, count * vector.size, vector.alignment), vector, vector.size);
}

function packedVector({ type, element }: Layout): Layout {
  const isPackable = type.width > 1 && type.width < 64;
  const name = isPackable ? `packed_${type.name}` : `array<${element.name}, ${type.length}>`;
  const form = isPackable ? Form.Packed : Form.Elements;
  return sequence(new Layout(type, form, name, element.size * type.length, element.size), element, element.size);
}

function rowType(cx: Translation, matrix: MslType): MslType {
  const row = new MslType(0, Kind.Vector);
  row.element = row.scalar = matrix.scalar;
  row.width = matrix.width;
  row.length = matrix.length;
  row.name = matrix.scalar.name + matrix.length;
  row.layout = naturalLayout(cx, row);
  return row;
}

/** `count` elements, `stride` bytes apart. A count of 0 is a runtime array. */
function strided(
  cx: Translation,
  type: MslType,
  elementType: MslType,
  count: number,
  stride: number,
  alignment: number,
  room: number,
  matrixStride: number,
  rowMajor: boolean,
): Layout {
  const beforeLast = Math.max(0, count - 1) * stride;
  const overhangs = beforeLast + stride > room;
  const elementAlignment = Math.min(overhangs ? 4 : alignment, alignment, lowestBit(stride));
  const element = fitted(
    cx,
    elementType,
    elementAlignment,
    Math.min(stride, room - beforeLast),
    matrixStride,
    rowMajor,
  );
  if (element.size > stride || stride % element.alignment !== 0) {
    cx.fail("unsupported/layout", `a stride of ${stride} bytes does not fit elements of type ${elementType.name}`);
  }
  if (overhangs) {
    const unit = element.alignment;
    const size = beforeLast + element.size;
    const name = `array<${unit === 8 ? "ulong" : unit === 4 ? "uint" : unit === 2 ? "ushort" : "uchar"}, ${size / unit}>`;
    return sequence(new Layout(type, Form.Strided, name, size, unit), element, stride);
  }
  const isPadded = element.size < stride;
  const each = isPadded ? `${cx.helper("spvPadded", PADDED)}<${element.name}, ${stride}>` : element.name;
  // Only where nothing follows may the length be left to a constant.
  const name = count === 0 ? each : `array<${each}, ${(room === ANY_ROOM && type.lengthText) || count}>`;
  const form = isPadded ? Form.Padded : Form.Elements;
  return sequence(new Layout(type, form, name, beforeLast + stride, element.alignment), element, stride);
}

function fittedStruct(cx: Translation, natural: Layout, alignment: number, room: number): Layout {
  if (natural.alignment <= Math.max(alignment, 4) && natural.size <= room) return natural;
  const { type } = natural;
  const tight = natural.size <= room;
  const key = `${type.id} ${tight ? alignment : 1} ${tight ? 0 : room}`;
  let layout = cx.tightLayouts.get(key);
  if (!layout) {
    if (cx.tightLayouts.size >= MAX_TIGHT_STRUCTS) cx.fail("limit/layouts", "structs are laid out in too many ways");
    const name = cx.names.global("", `${type.name}_packed`);
    layout = structLayout(cx, type, name, tight ? alignment : 1, tight ? ANY_ROOM : room);
    cx.tightLayouts.set(key, layout);
  }
  return layout;
}

/** Lays a struct out, and declares it under `name`. */
function structLayout(cx: Translation, type: MslType, name: string, maxAlignment: number, room: number): Layout {
  const { members } = type;
  const order: number[] = [];
  let explicit = true;
  let sorted = true;
  for (let i = 0; i < members.length; i++) {
    order.push(i);
    explicit &&= members[i].decorated.offset >= 0;
    sorted &&= i === 0 || members[i - 1].decorated.offset <= members[i].decorated.offset;
  }
  if (explicit && !sorted) order.sort((a, b) => members[a].decorated.offset - members[b].decorated.offset);
  const layouts: Layout[] = new Array(members.length);
  const fields: number[] = [];
  let text = `struct ${name}\n{\n`;
  let end = 0;
  let alignment = 1;
  let used = 0;
  let hasGaps = false;
  let hasStrided = false;
  for (let i = 0; i < order.length; i++) {
    const member = members[order[i]];
    let layout = layoutOfValue(cx, member.type);
    if (explicit) {
      const { offset, matrixStride, traits } = member.decorated;
      const next = i + 1 < order.length ? members[order[i + 1]].decorated.offset : room;
      const available = Math.min(maxAlignment, lowestBit(offset));
      layout = fitted(cx, member.type, available, next - offset, matrixStride, (traits & Trait.RowMajor) !== 0);
      if (offset < end || offset % layout.alignment !== 0) {
        const problem = offset < end ? "overlaps the member before it" : "is not aligned for its scalars";
        cx.fail("unsupported/layout", `${type.name}.${member.name} at offset ${offset} ${problem}`);
      }
      if (roundUp(end, layout.alignment) < offset) {
        text += `    char _pad${end}[${offset - end}];\n`;
        fields.push(PADDING);
        end = offset;
      }
    }
    text += `    ${layout.name} ${member.name}${member.type.kind === Kind.RuntimeArray ? "[1]" : ""};\n`;
    fields.push(order[i]);
    layouts[order[i]] = layout;
    end = roundUp(end, layout.alignment) + layout.size;
    used += layout.size;
    alignment = Math.max(alignment, layout.alignment);
    hasGaps ||= layout.hasGaps;
    hasStrided ||= layout.hasStrided;
  }
  cx.globals += `${text}};\n\n`;
  cx.typeNames.set(name, 0);
  const layout = new Layout(type, Form.Struct, name, roundUp(end, alignment) || 1, alignment);
  layout.members = layouts;
  layout.fields = fields;
  layout.hasGaps = hasGaps || used !== layout.size;
  layout.hasStrided = hasStrided;
  return layout;
}
