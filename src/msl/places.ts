// Steps into, reads and writes lvalues of any layout.
import { Trait } from "../spirv/decorated.ts";
import { StorageClass } from "../spirv/enums.generated.ts";
import { Kind } from "../spirv/type-kind.ts";
import type { Translation } from "./context.ts";
import { addressedLayout, Form, type Layout, layoutOfValue } from "./layout.ts";
import type { MslType } from "./types.ts";
import { Binding, bound, placeOf, Value } from "./value.ts";

export const COMPONENTS = ["x", "y", "z", "w"];

export function layoutAt(cx: Translation, place: Value): Layout {
  if (place.isBufferArray) cx.fail("unsupported/descriptor-array", "an array of buffers can only be indexed");
  return place.layout ?? cx.invalid("the operand does not point to data");
}

/** The type of what lies in a place. */
export function contentType(cx: Translation, place: Value): MslType {
  const { type } = layoutAt(cx, place);
  return place.column === "" ? type : type.element;
}

/** Lets a value be stepped into as a place is. */
export function viewOf(cx: Translation, value: Value): Value {
  const layout = layoutOfValue(cx, value.type);
  const text = layout.hasCasts ? cx.temporary(layout.name, value.text) : bound(value, Binding.Postfix);
  return placeOf(value.type, text, layout, "thread");
}

function within(outer: Value, text: string, layout: Layout): Value {
  const place = placeOf(outer.type, text, layout, outer.space);
  place.root = outer.root;
  place.overhangs = outer.overhangs;
  place.isVolatile = outer.isVolatile;
  place.descriptorIndex = outer.descriptorIndex;
  return place;
}

/** The member, element, column or component at a constant index, or at one given as text. */
export function step(cx: Translation, place: Value, index: number | string): Value {
  const layout = layoutAt(cx, place);
  if (layout.form === Form.Struct) {
    const member = typeof index === "number" ? layout.members[index] : undefined;
    if (!member) return cx.invalid("the struct has no such member");
    const { name, decorated } = layout.type.members[index as number];
    const inner = within(place, `${place.text}.${name}`, member);
    if (place.space === "device" && decorated.traits & (Trait.Volatile | Trait.Coherent)) inner.isVolatile = true;
    if (layout.hasCasts && layout.overhanging.includes(index as number)) {
      inner.text = `(*reinterpret_cast<${place.space} ${member.name}*>(&${inner.text}[0]))`;
      inner.overhangs = true;
    }
    return inner;
  }
  if (layout.element === layout) cx.invalid("there are more indices than levels to index");
  if (place.column !== "") return stored(stored(within(place, place.text, layout), index), place.column);
  if (!layout.rowMajor) return stored(place, index);
  const column = within(place, place.text, layout);
  column.column = `${index}`;
  return column;
}

/** Steps in the order of storage, in which a row-major matrix is a list of rows. */
function stored(place: Value, index: number | string): Value {
  const { text } = place;
  const { form, element, type } = place.layout as Layout;
  if (form === Form.Padded) return within(place, `${text}[${index}].value`, element);
  if (type.kind !== Kind.Vector || form === Form.Elements) return within(place, `${text}[${index}]`, element);
  const isNamed = form === Form.Native && typeof index === "number" && index >= 0 && index < type.length;
  const component = within(place, isNamed ? `${text}.${COMPONENTS[index]}` : `${text}[${index}]`, element);
  component.vector = text;
  component.component = `${index}`;
  return component;
}

/** An lvalue that has an address of its own, which a vector's component lacks. */
export function addressable(cx: Translation, place: Value): string {
  const { name } = layoutAt(cx, place);
  if (place.column !== "") cx.fail("unsupported/pointer", "a pointer to a column of a row-major matrix cannot be kept");
  if (place.vector === "") return place.text;
  return `reinterpret_cast<${place.space} ${name}*>(&${place.vector})[${place.component}]`;
}

/** A place as a value of its pointer type. */
export function addressOf(cx: Translation, place: Value): Value {
  const { type } = place;
  let inner = layoutAt(cx, place).type;
  while (inner.isArray) inner = inner.element;
  const losesStride = type.name === "ulong" && inner.kind === Kind.Matrix;
  if (type.name === "" || losesStride) {
    cx.fail("unsupported/pointer", "this pointer cannot be selected, stored or returned in Metal");
  }
  return rawAddress(cx, place);
}

/** Where a place starts, with nothing kept of its layout. */
export function rawAddress(cx: Translation, place: Value): Value {
  const { type } = place;
  const address = `&${addressable(cx, place)}`;
  if (type.storage === StorageClass.Workgroup) return new Value(type, address, Binding.Unary);
  return new Value(type, `reinterpret_cast<ulong>(${address})`, Binding.Postfix);
}

/** The place that a pointer names, whether it is one already or an address. */
export function dereference(cx: Translation, pointer: Value): Value {
  if (pointer.layout) return pointer;
  const { type } = pointer;
  const pointee = cx.pointee(type);
  if (type.storage === StorageClass.Workgroup) {
    return placeOf(type, `(*${bound(pointer, Binding.Unary)})`, layoutOfValue(cx, pointee), "threadgroup");
  }
  if (type.name === "") cx.fail("unsupported/pointer", "this pointer cannot be followed in Metal");
  const layout = addressedLayout(cx, pointee);
  const address = `reinterpret_cast<device ${layout.name}*>(${pointer.text})`;
  return placeOf(type, pointee.kind === Kind.RuntimeArray ? address : `(*${address})`, layout, "device");
}

/** An expression for what lies in a place, in the type's natural layout. */
export function read(cx: Translation, place: Value): string {
  const layout = layoutAt(cx, place);
  const type = contentType(cx, place);
  if (type.kind === Kind.RuntimeArray) cx.invalid("a runtime array cannot be read whole");
  if (place.isVolatile && isScalar(layout)) return volatileScalar(cx, place);
  if (place.column === "" && !place.isVolatile) {
    if (layout === type.layout) return place.text;
    if (layout.form === Form.Packed) return `${type.name}(${place.text})`;
    if (layout.form === Form.Native) return `transpose(${place.text})`;
  }
  if (type.kind === Kind.Vector || type.kind === Kind.Matrix) {
    let parts = read(cx, step(cx, place, 0));
    for (let i = 1; i < type.length; i++) parts += `, ${read(cx, step(cx, place, i))}`;
    return `${type.name}(${parts})`;
  }
  const copy = scratchPlace(cx, type);
  copyParts(cx, copy, place);
  return copy.text;
}

/** A new variable, yet to be filled. */
export function scratchPlace(cx: Translation, type: MslType): Value {
  if (cx.definitionDepth > 0) cx.fail("unsupported/layout", "a constant of this layout is not supported");
  const name = cx.freshName();
  cx.statement(`${type.name} ${name}`);
  return placeOf(type, name, layoutOfValue(cx, type), "thread");
}

/** Stores a value. In memory that others see, only the bytes of the value's own scalars are written. */
export function write(cx: Translation, place: Value, value: Value): void {
  const layout = layoutAt(cx, place);
  const isShared = place.space !== "thread";
  if (isScalar(layout)) {
    const target = place.isVolatile ? volatileScalar(cx, place) : isShared ? addressable(cx, place) : place.text;
    cx.statement(`${target} = ${value.text}`);
    return;
  }
  const keepsGaps = layout.hasGaps && (place.overhangs || (isShared && place.space !== "threadgroup"));
  const text = place.column === "" && !keepsGaps && !place.isVolatile ? converted(value, layout) : "";
  if (text !== "") cx.statement(`${place.text} = ${text}`);
  else copyParts(cx, pinned(cx, place), viewOf(cx, cx.named(value)));
}

function isScalar(layout: Layout): boolean {
  return layout.element === layout && layout.form !== Form.Struct;
}

function volatileScalar(cx: Translation, place: Value): string {
  return `(*reinterpret_cast<volatile ${place.space} ${layoutAt(cx, place).name}*>(&${addressable(cx, place)}))`;
}

/** A subscript that is not a literal, or a cast address. */
const COMPUTED = /\[(?!\d+\])|\(/;

/** The same place with its indices evaluated here, so that what follows can neither change nor skip them. */
export function pinned(cx: Translation, place: Value): Value {
  const layout = layoutAt(cx, place);
  const isComputed = COMPUTED.test(place.text);
  if (!isComputed && place.column === "") return place;
  const fixed = within(place, place.text, layout);
  if (isComputed) {
    const lvalue = place.column === "" ? addressable(cx, place) : place.text;
    fixed.text = `(*${cx.temporary(`${place.space} ${layout.name}*`, `&${lvalue}`)})`;
  }
  fixed.column = /^\d*$/.test(place.column) ? place.column : cx.temporary("int", place.column);
  return fixed;
}

/** A value in the given layout, or "" if that takes more than one conversion. */
export function converted(value: Value, layout: Layout): string {
  if (layout === value.type.layout) return value.text;
  if (layout.form === Form.Packed) return `${layout.name}(${value.text})`;
  if (layout.form !== Form.Native) return "";
  return layout.rowMajor ? `transpose(${value.text})` : value.text;
}

/** Copies between places of the same shape, one member, element, column or component at a time. */
export function copyParts(cx: Translation, to: Value, from: Value): void {
  const type = contentType(cx, to);
  const source = contentType(cx, from);
  if (type.kind !== source.kind || type.length !== source.length || layoutAt(cx, to).element.size === 0) {
    cx.invalid("the value does not have the type of its destination");
  }
  cx.checkSize();
  if (!type.isArray) {
    for (let i = 0; i < type.length; i++) copyPart(cx, step(cx, to, i), step(cx, from, i));
    return;
  }
  const { fn } = cx;
  const { indent } = fn;
  const index = cx.freshName();
  const isFixed = !layoutAt(cx, to).name.endsWith(` ${type.lengthText}>`);
  const count = isFixed || !layoutAt(cx, from).name.endsWith(` ${type.lengthText}>`) ? type.length : type.lengthText;
  cx.line(`for (int ${index} = 0; ${index} < int(${count}); ${index}++) {`);
  fn.indent += "    ";
  copyPart(cx, step(cx, to, index), step(cx, from, index));
  fn.indent = indent;
  cx.line("}");
}

function copyPart(cx: Translation, to: Value, from: Value): void {
  const type = contentType(cx, from);
  const isAggregate = type.isArray || type.kind === Kind.Struct;
  const isPlain = to.layout === from.layout && to.layout === type.layout && !to.layout?.hasGaps;
  if (isAggregate && (!isPlain || to.isVolatile || from.isVolatile)) copyParts(cx, to, from);
  else write(cx, to, new Value(type, read(cx, from), Binding.Postfix));
}
