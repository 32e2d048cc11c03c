import { Op } from "../spirv/enums.generated.ts";
import { UNDEFINED_COMPONENT } from "../spirv/opcodes.ts";
import { Kind } from "../spirv/type-kind.ts";
import type { Translation } from "./context.ts";
import { Form, type Layout, layoutOfValue, PADDING } from "./layout.ts";
import { COMPONENTS, contentType, converted, copyParts, read, scratchPlace, step, viewOf, write } from "./places.ts";
import { Use } from "./uses.ts";
import { Binding, bound, placeOf, Value } from "./value.ts";

const MAX_SPELLED_ELEMENTS = 1 << 16;

export function translateComposite(cx: Translation, opcode: Op): boolean {
  switch (opcode) {
    case Op.CompositeExtract: {
      const source = cx.operandAt(3);
      if (source.type.kind === Kind.Vector && cx.word(4) < source.type.length) {
        cx.define(`${bound(source, Binding.Postfix)}.${COMPONENTS[cx.word(4)]}`);
      } else {
        cx.define(read(cx, descend(cx, viewOf(cx, source), 4)));
      }
      return true;
    }
    case Op.CompositeConstruct:
    case Op.CompositeConstructReplicateEXT:
      cx.define(constructed(cx, opcode !== Op.CompositeConstruct));
      return true;
    case Op.VectorShuffle:
      shuffle(cx);
      return true;
    case Op.CompositeInsert:
      if (cx.definitionDepth > 0) cx.define(inserted(cx, cx.operandAt(4), 5));
      else write(cx, descend(cx, copyOf(cx, 4), 5), cx.operandAt(3));
      return true;
    case Op.VectorExtractDynamic:
      cx.define(`${cx.tightAt(3)}[${cx.textAt(4)}]`);
      return true;
    case Op.VectorInsertDynamic:
      write(cx, step(cx, copyOf(cx, 3), cx.textAt(5)), cx.operandAt(4));
      return true;
    case Op.CopyObject:
      cx.bind(cx.resultId, cx.valueAt(3));
      return true;
    case Op.CopyLogical: {
      const copy = scratchPlace(cx, cx.resultType);
      copyParts(cx, copy, viewOf(cx, cx.named(cx.operandAt(3))));
      if (cx.uses.kinds[cx.resultId] === Use.Outside) cx.defineNow(copy.text);
      else cx.bind(cx.resultId, new Value(cx.resultType, copy.text, Binding.Name));
      return true;
    }
    default:
      return false;
  }
}

/** Makes the result a variable that starts as an operand. */
function copyOf(cx: Translation, word: number): Value {
  const type = cx.resultType;
  if (cx.definitionDepth > 0) cx.fail("unsupported/instruction", "this operation cannot make a constant");
  return placeOf(type, cx.defineNow(cx.textAt(word)), layoutOfValue(cx, type), "thread");
}

function descend(cx: Translation, start: Value, firstWord: number): Value {
  let place = start;
  for (let word = firstWord; cx.hasWord(word); word++) {
    if (cx.word(word) >= contentType(cx, place).length) cx.invalid("the index is out of range");
    place = step(cx, place, cx.word(word));
  }
  return place;
}

function partOf(cx: Translation, whole: Value, index: number): Value {
  const place = step(cx, viewOf(cx, whole), index);
  return new Value(contentType(cx, place), read(cx, place), Binding.Postfix);
}

function partsOf(cx: Translation, whole: Value, count: number): Value[] {
  if (count > MAX_SPELLED_ELEMENTS) cx.fail("limit/value-size", `a constant has over ${MAX_SPELLED_ELEMENTS} elements`);
  return Array.from({ length: count }, (_, i) => partOf(cx, whole, i));
}

/** OpCompositeInsert as one expression, for a constant. */
function inserted(cx: Translation, whole: Value, word: number): string {
  if (!cx.hasWord(word)) return cx.textAt(3);
  const parts = partsOf(cx, whole, whole.type.length);
  const part = parts[cx.word(word)] ?? cx.invalid("the index is out of range");
  part.text = inserted(cx, part, word + 1);
  return assembled(cx, layoutOfValue(cx, whole.type), parts);
}

/** The composite whose constituents are the current instruction's operands. */
export function constructed(cx: Translation, replicates: boolean): string {
  const type = cx.resultType;
  if (type.kind === Kind.Vector) {
    const first = cx.operandAt(3);
    let list = first.text;
    let isSplat = first.type.length === 1;
    for (let word = 4; cx.hasWord(word); word++) {
      isSplat &&= cx.word(word) === cx.word(3);
      list += `, ${cx.textAt(word)}`;
    }
    return `${type.name}(${isSplat ? first.text : list})`;
  }
  if (type.length > MAX_SPELLED_ELEMENTS)
    cx.fail("limit/value-size", `a value has over ${MAX_SPELLED_ELEMENTS} elements`);
  const parts: Value[] = [];
  for (let i = 0; i < type.length; i++) parts.push(cx.operandAt(replicates ? 3 : 3 + i));
  const layout = layoutOfValue(cx, type);
  const isDirect = layout.members.every((member) => member === member.type.layout || member.form <= Form.Packed);
  if (cx.definitionDepth > 0 || (isDirect && layout.overhanging.length === 0)) return assembled(cx, layout, parts);
  const result = scratchPlace(cx, type);
  for (let i = 0; i < parts.length; i++) write(cx, step(cx, result, i), parts[i]);
  return result.text;
}

/** An expression of the given layout, from its parts in the order of storage. */
function assembled(cx: Translation, layout: Layout, parts: Value[]): string {
  if (layout.overhanging.length > 0) cx.fail("unsupported/layout", "a constant of this layout is not supported");
  let list = "";
  if (layout.form === Form.Struct) {
    for (const field of layout.fields) {
      list += (list && ", ") + (field === PADDING ? "{}" : spelled(cx, parts[field], layout.members[field]));
    }
  } else {
    // Appending would keep two string nodes alive for each element of a long table.
    const texts = parts.map((part) => spelled(cx, part, layout.element));
    list = (layout.form === Form.Padded ? texts.map((text) => `{${text}, {}}`) : texts).join(", ");
  }
  if (list.length > MAX_SPELLED_ELEMENTS * 256) cx.fail("limit/value-size", "a constant is too large");
  if (layout.form === Form.Native) return `${layout.name}(${list})`;
  return layout.form === Form.Padded ? `${layout.name}{{${list}}}` : `${layout.name}{${list}}`;
}

function spelled(cx: Translation, value: Value, layout: Layout): string {
  const text = converted(value, layout);
  if (text !== "") return text;
  const isAlike = value.type.isNumeric && layout.type.isNumeric && value.type.length === layout.type.length;
  if (value.type !== layout.type && !isAlike) cx.invalid("a constituent has the wrong type");
  if (!layout.rowMajor) return assembled(cx, layout, partsOf(cx, value, value.type.length));
  const rows = Array.from(
    { length: value.type.element.length },
    (_, i) => new Value(layout.element.type, `transpose(${value.text})[${i}]`, Binding.Postfix),
  );
  return assembled(cx, layout, rows);
}

function shuffle(cx: Translation): void {
  const type = cx.resultType;
  let first = cx.operandAt(3);
  let second = cx.operandAt(4);
  const split = first.type.length;
  let swizzle = "";
  let fromSecond = 0;
  for (let i = 0; i < type.length; i++) {
    const index = shuffleIndex(cx, i, split + second.type.length);
    swizzle += COMPONENTS[index < split ? index : index - split];
    if (index >= split) fromSecond++;
  }
  if (fromSecond === 0 || fromSecond === type.length || cx.word(3) === cx.word(4)) {
    const source = fromSecond === 0 ? first : second;
    if (type.length === source.type.length && "xyzw".startsWith(swizzle))
      cx.define(source.text, Math.max(source.binding, Binding.Postfix));
    else cx.define(`${bound(source, Binding.Postfix)}.${swizzle}`);
    return;
  }
  // Neighbours from the same vector share a swizzle. A vector that is needed twice gets a name.
  const sides: boolean[] = [];
  const runs: string[] = [];
  for (let i = 0; i < type.length; i++) {
    const isSecond = shuffleIndex(cx, i, split + second.type.length) >= split;
    if (isSecond === sides[sides.length - 1]) runs[runs.length - 1] += swizzle[i];
    else runs[sides.push(isSecond) - 1] = swizzle[i];
  }
  if (runs.length > 2) {
    first = cx.named(first);
    second = cx.named(second);
  }
  const list = runs.map((run, i) => `${bound(sides[i] ? second : first, Binding.Postfix)}.${run}`);
  cx.define(`${type.name}(${list.join(", ")})`);
}

function shuffleIndex(cx: Translation, position: number, count: number): number {
  const index = cx.word(5 + position);
  if (index === UNDEFINED_COMPONENT) return 0;
  return index < count ? index : cx.invalid("the component is out of range");
}
