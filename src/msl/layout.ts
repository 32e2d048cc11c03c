// Finds Metal types whose bytes lie exactly where SPIR-V's Offset, ArrayStride and MatrixStride put them.

import { alignUp } from "../semantics/integer.ts";
import { Trait } from "../spirv/decorated.ts";
import { Kind } from "../spirv/type-kind.ts";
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
  Struct,
}

const NO_LAYOUTS: readonly Layout[] = [];
const NO_FIELDS: readonly number[] = [];
/** In `fields`: bytes that belong to no member. */
export const PADDING = -1;
const ANY_ALIGNMENT = 32;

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
  /**
   * Of a struct: the members whose padding at the end holds the next member, which no C++ type can say. Each is
   * declared as bytes and reached through a cast.
   */
  overhanging = NO_FIELDS;
  /** It is, or holds, a struct with such members. */
  hasCasts = false;
  /** Bytes up to the end of its last scalar. */
  extent: number;

  constructor(
    readonly type: MslType,
    readonly form: Form,
    /** Of a runtime array: the name of one element. */
    readonly name: string,
    readonly size: number,
    readonly alignment: number,
  ) {
    this.extent = size;
  }
}

const PADDED = `template <typename T, int Stride>
struct spvPadded
{
    T value;
    char padding[Stride - sizeof(T)];
};`;

/** The layout of values and of variables outside buffers. A struct keeps its offsets everywhere. */
export function naturalLayout(cx: Translation, type: MslType): Layout {
  if (type.kind === Kind.Struct) return structLayout(cx, type, type.name, ANY_ALIGNMENT);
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
  if (layout.hasGaps) layout.extent = 3 * layout.element.size;
  return layout;
}

export function layoutOfValue(cx: Translation, type: MslType): Layout {
  return type.layout ?? cx.fail("unsupported/type", "an image, a sampler or a pointer cannot be used as a value here");
}

/** The layout behind a device address, of which only each scalar's own alignment is known. */
export function addressedLayout(cx: Translation, type: MslType): Layout {
  return fitted(cx, type, 1, true, -1, false);
}

/** A layout that needs no more than `alignment`, if its scalars allow. `isLast` says that nothing follows it. */
function fitted(
  cx: Translation,
  type: MslType,
  alignment: number,
  isLast: boolean,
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
      const isNative = stride === vector.size && vector.alignment <= alignment;
      if (isNative && !rowMajor) return natural;
      const layout = isNative
        ? nativeMatrix(type, `${type.scalar.name}${count}x${type.length}`, vector, count)
        : strided(cx, type, vector.type, count, stride, alignment, false, -1, false);
      layout.rowMajor = rowMajor;
      return layout;
    }
    case Kind.Array:
    case Kind.RuntimeArray: {
      const stride = type.stride > 0 ? type.stride : natural.stride;
      const layout = strided(cx, type, type.element, type.length, stride, alignment, isLast, matrixStride, rowMajor);
      return layout.name === natural.name && layout.element === natural.element ? natural : layout;
    }
    case Kind.Struct:
      return fittedStruct(cx, natural, alignment);
    default:
      return natural;
  }
}

function lowestBit(value: number): number {
  return value % ANY_ALIGNMENT === 0 ? ANY_ALIGNMENT : value & -value;
}

function sequence(layout: Layout, element: Layout, stride: number): Layout {
  layout.element = element;
  layout.stride = stride;
  layout.hasGaps = element.hasGaps || stride !== element.size;
  layout.hasCasts = element.hasCasts;
  layout.extent = layout.size - stride + element.extent;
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
  isLast: boolean,
  matrixStride: number,
  rowMajor: boolean,
): Layout {
  const element = fitted(cx, elementType, Math.min(alignment, lowestBit(stride)), false, matrixStride, rowMajor);
  if (element.size > stride || stride % element.alignment !== 0) {
    cx.fail("unsupported/layout", `a stride of ${stride} bytes does not fit elements of type ${elementType.name}`);
  }
  const isPadded = element.size < stride;
  const each = isPadded ? `${cx.helper("spvPadded", PADDED)}<${element.name}, ${stride}>` : element.name;
  // Only where nothing follows may the length be left to a constant.
  const name = count === 0 ? each : `array<${each}, ${(isLast && type.lengthText) || count}>`;
  const form = isPadded ? Form.Padded : Form.Elements;
  return sequence(new Layout(type, form, name, (count || 1) * stride, element.alignment), element, stride);
}

function fittedStruct(cx: Translation, natural: Layout, alignment: number): Layout {
  if (natural.alignment <= alignment) return natural;
  const { type } = natural;
  const key = type.id * ANY_ALIGNMENT + alignment;
  let layout = cx.tightLayouts.get(key);
  if (!layout) {
    const isTight = type.members.every(
      ({ type: member, decorated: { offset, matrixStride, traits } }, i) =>
        offset < 0 ||
        fitted(
          cx,
          member,
          Math.min(alignment, lowestBit(offset)),
          i === type.length - 1,
          matrixStride,
          isRowMajor(traits),
        ).name === natural.members[i].name,
    );
    layout = isTight ? natural : structLayout(cx, type, cx.names.global("", `${type.name}_packed`), alignment);
    cx.tightLayouts.set(key, layout);
  }
  return layout;
}

function isRowMajor(traits: number): boolean {
  return (traits & Trait.RowMajor) !== 0;
}

/** Lays a struct out, and declares it under `name`. */
function structLayout(cx: Translation, type: MslType, name: string, maxAlignment: number): Layout {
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
  let extent = 0;
  let hasGaps = false;
  let hasCasts = false;
  let overhanging = NO_FIELDS;
  for (let i = 0; i < order.length; i++) {
    const member = members[order[i]];
    let layout = layoutOfValue(cx, member.type);
    let room = Number.POSITIVE_INFINITY;
    if (explicit) {
      const { offset, matrixStride, traits } = member.decorated;
      const isLast = i + 1 === order.length;
      if (!isLast) room = members[order[i + 1]].decorated.offset - offset;
      layout = fitted(
        cx,
        member.type,
        Math.min(maxAlignment, lowestBit(offset)),
        isLast,
        matrixStride,
        isRowMajor(traits),
      );
      if (layout.extent > room || offset % layout.alignment !== 0) {
        const problem = layout.extent > room ? "overlaps the member after it" : "is not aligned for its scalars";
        cx.fail("unsupported/layout", `${type.name}.${member.name} at offset ${offset} ${problem}`);
      }
      if (alignUp(end, layout.alignment) < offset) {
        text += `    char _pad${end}[${offset - end}];\n`;
        fields.push(PADDING);
        hasGaps = true;
        end = offset;
      }
    }
    if (layout.size > room) {
      text += `    alignas(${layout.alignment}) char ${member.name}[${room}]; // ${layout.name}, less its last padding\n`;
      overhanging = [...overhanging, order[i]];
    } else {
      text += `    ${layout.name} ${member.name}${member.type.kind === Kind.RuntimeArray ? "[1]" : ""};\n`;
    }
    fields.push(order[i]);
    layouts[order[i]] = layout;
    const start = alignUp(end, layout.alignment);
    hasGaps ||= layout.hasGaps || start !== end;
    hasCasts ||= layout.hasCasts || layout.size > room;
    end = start + Math.min(layout.size, room);
    extent = start + layout.extent;
    alignment = Math.max(alignment, layout.alignment);
  }
  cx.globals += `${text}};\n\n`;
  cx.typeNames.set(name, 0);
  const layout = new Layout(type, Form.Struct, name, alignUp(end, alignment) || 1, alignment);
  layout.members = layouts;
  layout.fields = fields;
  layout.hasGaps = hasGaps || end !== layout.size;
  layout.overhanging = overhanging;
  layout.hasCasts = hasCasts;
  layout.extent = extent || 1;
  return layout;
}
