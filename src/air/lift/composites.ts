/** Vectors, structs and arrays. Only vectors of two to four lanes become SPIR-V composites. */
import type { Id } from "../../spirv/edit/editor.ts";
import { Op } from "../../spirv/enums.generated.ts";
import { I1, I32, I64, type Type, TypeKind } from "../bitcode/types.ts";
import { integer } from "./constants.ts";
import type { Lifting } from "./context.ts";
import { type Fact, factOf, isOffsetEnough, join, partFact } from "./facts.ts";
import { compareIntegers, Predicate, resize } from "./integers.ts";
import { packPointer, unpackPointer } from "./pointers.ts";
import { compositeValue, isNative, NO_REGIONS, nativeValue, type Value } from "./values.ts";

/** Of a vector, a struct or an array. */
export function fromParts(cx: Lifting, type: Type, parts: readonly Value[]): Value {
  if (!isNative(type)) return compositeValue(type, parts);
  const ids = parts.map(({ id }) => id);
  if (parts.some(({ constant }) => constant === undefined)) {
    return nativeValue(type, cx.op(Op.CompositeConstruct, type, ...ids));
  }
  return {
    ...compositeValue(type, parts),
    id: cx.editor.types.constant(Op.ConstantComposite, cx.typeId(type), ...ids),
  };
}

/** A scalar stands for itself in each lane. */
export function laneOf(cx: Lifting, value: Value, index: number): Value {
  const { type, id, parts } = value;
  if (type.kind !== TypeKind.Vector) return value;
  return parts[index] ?? nativeValue(type.element, cx.op(Op.CompositeExtract, type.element, id, index));
}

/** A value of `type`, made a lane at a time. */
export function byLanes(
  cx: Lifting,
  type: Type,
  operands: readonly Value[],
  make: (...lanes: Value[]) => Value,
): Value {
  if (type.kind !== TypeKind.Vector) return make(...operands);
  const lane = (_: unknown, i: number): Value => make(...operands.map((operand) => laneOf(cx, operand, i)));
  return fromParts(cx, type, Array.from({ length: type.length }, lane));
}

/** Whether it is a vector that SPIR-V cannot work on whole. */
export function needsLanes(type: Type): boolean {
  return type.kind === TypeKind.Vector && !isNative(type);
}

export function mapIds(value: Value, map: (id: Id) => Id): Value {
  const { id, parts, pointer } = value;
  if (id !== 0) return { ...value, id: map(id) };
  if (!pointer) return { ...value, parts: parts.map((part) => mapIds(part, map)) };
  const terms = pointer.terms.map(({ index, stride }) => ({ index: map(index), stride }));
  return { ...value, pointer: { ...pointer, base: pointer.base && map(pointer.base), terms } };
}

function partCount(type: Type): number {
  return type.kind === TypeKind.Int ? Math.ceil(type.bits / 32) : type.length;
}

function partType(type: Type, index: number): Type {
  return type.kind === TypeKind.Int ? I32 : type.part(index);
}

/** The SPIR-V values that carry any value of which `fact` holds, through a variable or a select. */
export function pack(cx: Lifting, value: Value, fact: Fact | undefined, ids: Id[] = []): Id[] {
  cx.spend(1);
  if (value.id !== 0) ids.push(value.id);
  else if (value.pointer) ids.push(packPointer(cx, value.pointer, fact?.regions ?? NO_REGIONS));
  else for (const [i, part] of value.parts.entries()) pack(cx, part, partFact(fact, i), ids);
  return ids;
}

export function packedTypes(cx: Lifting, type: Type, fact: Fact | undefined, types: Id[] = []): Id[] {
  if (isNative(type)) types.push(cx.typeId(type));
  else if (type.kind === TypeKind.Pointer) types.push(cx.typeId(fact && isOffsetEnough(fact.regions) ? I32 : I64));
  else for (let i = 0; i < partCount(type); i++) packedTypes(cx, partType(type, i), partFact(fact, i), types);
  return types;
}

export function unpack(whole: Type, wholeFact: Fact | undefined, ids: readonly Id[]): Value {
  let next = 0;
  const build = (type: Type, fact: Fact | undefined): Value => {
    if (isNative(type)) return nativeValue(type, ids[next++]);
    if (type.kind === TypeKind.Pointer) return unpackPointer(type, fact, ids[next++]);
    const part = (_: unknown, i: number): Value => build(partType(type, i), partFact(fact, i));
    return compositeValue(type, Array.from({ length: partCount(type) }, part));
  };
  return build(whole, wholeFact);
}

export function select(cx: Lifting, condition: Value, ifTrue: Value, ifFalse: Value): Value {
  const { type } = ifTrue;
  if (condition.constant !== undefined) return condition.constant ? ifTrue : ifFalse;
  if (isNative(type)) return cx.apply(Op.Select, type, condition, ifTrue, ifFalse);
  if (condition.type.kind === TypeKind.Vector) {
    return byLanes(cx, type, [condition, ifTrue, ifFalse], (c, x, y) => select(cx, c, x, y));
  }
  const fact = join(factOf(ifTrue), factOf(ifFalse));
  const others = pack(cx, ifFalse, fact);
  return unpack(
    type,
    fact,
    pack(cx, ifTrue, fact).map((id, i) => cx.b.select(condition.id, id, others[i])),
  );
}

function isLane(cx: Lifting, index: Value, lane: number): Value {
  if (index.constant !== undefined) return integer(cx, I1, BigInt(index.constant === BigInt(lane)));
  return compareIntegers(cx, Predicate.Equal, resize(cx, index, I32, false), integer(cx, I32, BigInt(lane)));
}

/** A lane past the end is poison, so any will do. */
export function extractLane(cx: Lifting, vector: Value, index: Value): Value {
  const { type } = vector;
  if (index.constant !== undefined) return laneOf(cx, vector, Math.min(Number(index.constant), type.length - 1));
  if (isNative(type)) return cx.apply(Op.VectorExtractDynamic, type.element, vector, resize(cx, index, I32, false));
  return vector.parts.reduce((chosen, lane, i) => select(cx, isLane(cx, index, i), lane, chosen));
}

export function insertLane(cx: Lifting, vector: Value, lane: Value, index: Value): Value {
  const { type } = vector;
  if (!isNative(type))
    return compositeValue(
      type,
      vector.parts.map((old, i) => select(cx, isLane(cx, index, i), lane, old)),
    );
  if (index.constant === undefined) {
    return cx.apply(Op.VectorInsertDynamic, type, vector, lane, resize(cx, index, I32, false));
  }
  const position = Math.min(Number(index.constant), type.length - 1);
  if (lane.constant !== undefined && vector.parts.length > 0)
    return fromParts(cx, type, vector.parts.with(position, lane));
  return nativeValue(type, cx.op(Op.CompositeInsert, type, lane.id, vector.id, position));
}

export function shuffle(cx: Lifting, type: Type, a: Value, b: Value, mask: Value): Value {
  const { length } = a.type;
  const picks = Array.from({ length: type.length }, (_, i) => {
    const pick = mask.parts[i]?.constant;
    return pick !== undefined && pick < 2 * length ? Number(pick) : cx.invalid("the mask names no lane");
  });
  if (isNative(type) && isNative(a.type) && (a.parts.length === 0 || b.parts.length === 0)) {
    return nativeValue(type, cx.op(Op.VectorShuffle, type, a.id, b.id, ...picks));
  }
  return fromParts(
    cx,
    type,
    picks.map((pick) => laneOf(cx, pick < length ? a : b, pick % length)),
  );
}

export function insertMember(whole: Value, path: readonly number[], member: Value): Value {
  if (path.length === 0) return member;
  const [index] = path;
  return compositeValue(whole.type, whole.parts.with(index, insertMember(whole.parts[index], path.slice(1), member)));
}
