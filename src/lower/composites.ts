// Composites are flat lists of parts, so building and taking them apart makes no Lane instructions.

import type { Value } from "../ir/code.ts";
import { LaneOp, Type } from "../lane/ops.ts";
import { Op } from "../spirv/enums.generated.ts";
import { UNDEFINED_COMPONENT } from "../spirv/opcodes.ts";
import { Kind } from "../spirv/type-kind.ts";
import type { Lowering, Operand } from "./context.ts";
import { numberAt, wordsAt } from "./numbers.ts";
import { partsOf } from "./pointer.ts";
import { type ShaderType, sameShape } from "./types.ts";

/** For OpCompositeConstruct and the composite constants. With `replicate`, one operand gives every element. */
export function lowerConstruct(cx: Lowering, replicate: boolean): void {
  const type = cx.resultType;
  cx.checkValueSize(type);
  if (type.kind < Kind.Vector || type.kind > Kind.Struct) cx.wrongResultType();
  const parts: Value[] = new Array(type.parts);
  let count = 0;
  for (let i = 0; replicate ? count < type.parts : cx.hasWord(3 + i); i++) {
    const id = cx.word(replicate ? 3 : 3 + i);
    const operand = cx.operand(id);
    const fits =
      type.kind === Kind.Vector
        ? operand.type.isNumeric && operand.type.width === type.width
        : i < type.length && sameShape(operand.type, elementType(type, i));
    if (!fits) cx.wrongType(id);
    const source = partsOf(cx, operand);
    for (let n = 0; n < source.length; n++) parts[count++] = source[n];
  }
  if (count < type.parts) cx.wrongResultType();
  cx.define(parts);
}

function elementType(type: ShaderType, index: number): ShaderType {
  return type.kind === Kind.Struct ? type.members[index].type : type.element;
}

/** Follows the literal indices from word `first` on, to an element that must have the parts of `expected`. */
function firstPartAt(cx: Lowering, composite: ShaderType, first: number, expected: ShaderType): number {
  let type = composite;
  let part = 0;
  for (let word = first; cx.hasWord(word); word++) {
    const index = cx.word(word);
    if (type.kind < Kind.Vector || type.kind > Kind.Struct || index >= type.length) {
      cx.invalid(`index ${index} is outside the composite`);
    }
    part += type.kind === Kind.Struct ? type.members[index].firstPart : index * type.element.parts;
    type = elementType(type, index);
  }
  if (!sameShape(type, expected)) cx.wrongResultType();
  return part;
}

export function lowerExtract(cx: Lowering): void {
  const composite = cx.operandAt(3);
  const type = cx.resultType;
  const first = firstPartAt(cx, composite.type, 4, type);
  cx.define(
    type.parts === 1 && !composite.pointer
      ? [composite.parts[first]]
      : partsOf(cx, composite).slice(first, first + type.parts),
  );
}

export function lowerInsert(cx: Lowering): void {
  const object = cx.operandAt(3);
  const composite = cx.shaped(cx.word(4), cx.resultType);
  const first = firstPartAt(cx, composite.type, 5, object.type);
  const parts = partsOf(cx, composite).slice();
  const inserted = partsOf(cx, object);
  for (let i = 0; i < inserted.length; i++) parts[first + i] = inserted[i];
  cx.define(parts);
}

function vectorAt(cx: Lowering, index: number): Operand {
  const operand = cx.operandAt(index);
  const result = cx.resultType;
  if (!result.isNumeric) cx.wrongResultType();
  if (operand.type.kind !== Kind.Vector || operand.type.width !== result.width) cx.wrongType(cx.word(index));
  return operand;
}

export function lowerShuffle(cx: Lowering): void {
  const first = vectorAt(cx, 3).parts;
  const second = vectorAt(cx, 4).parts;
  const { scalar } = cx.resultType;
  const parts: Value[] = [];
  for (let word = 5; cx.hasWord(word); word++) {
    const component = cx.word(word);
    for (let i = 0, at = component * scalar.parts; i < scalar.parts; i++, at++) {
      if (component === UNDEFINED_COMPONENT) parts.push(cx.b.undefined(scalar.width === 1 ? Type.Bool : Type.Word));
      else if (at < first.length) parts.push(first[at]);
      else if (at < first.length + second.length) parts.push(second[at - first.length]);
      else cx.invalid(`component ${component} is in neither vector`);
    }
  }
  cx.define(parts);
}

/** OpVectorExtractDynamic and OpVectorInsertDynamic. */
export function lowerDynamicComponent(cx: Lowering, opcode: Op): void {
  const { b } = cx;
  const { type, parts } = vectorAt(cx, 3);
  const size = type.scalar.parts;
  const extracts = opcode === Op.VectorExtractDynamic;
  const [index] = wordsAt(cx, extracts ? 4 : 5, 1);
  const isChosen = (part: number): Value => b.withConstant(LaneOp.IEq, index, Math.floor(part / size));
  if (extracts) {
    const result = parts.slice(0, size);
    for (let i = size; i < parts.length; i++) result[i % size] = b.select(isChosen(i), parts[i], result[i % size]);
    cx.define(result);
  } else {
    const component = cx.shaped(cx.word(4), type.scalar).parts;
    cx.define(parts.map((part, i) => b.select(isChosen(i), component[i % size], part)));
  }
}

export function lowerSelect(cx: Lowering): void {
  const type = cx.resultType;
  const conditions = numberAt(cx, 3, Kind.Bool).parts;
  if (conditions.length > 1 && (type.kind !== Kind.Vector || type.length !== conditions.length))
    cx.wrongType(cx.word(3));
  const ifTrue = partsOf(cx, cx.shaped(cx.word(4), type));
  const ifFalse = partsOf(cx, cx.shaped(cx.word(5), type));
  const partsEach = type.parts / conditions.length;
  cx.define(ifTrue.map((part, i) => cx.b.select(conditions[Math.floor(i / partsEach)], part, ifFalse[i])));
}

/** OpCopyObject, OpCopyLogical and OpExpectKHR. */
export function lowerCopy(cx: Lowering): void {
  const { parts, pointer } = cx.shaped(cx.word(3), cx.resultType);
  cx.bind(cx.resultId, cx.resultType, parts, pointer);
}
