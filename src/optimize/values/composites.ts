/** Looks through the instructions that build and take apart composites, and writes each result in its shortest form. */

import { NONE, type Value } from "../../ir/code.ts";
import { Op } from "../../spirv/enums.generated.ts";
import { UNDEFINED_COMPONENT } from "../../spirv/opcodes.ts";
import { constantIndex, constantPart, isConstant, isVector, partCount, partType } from "../program/constants.ts";
import { Flag, type Program } from "../program/program.ts";
import type { Builder } from "./builder.ts";

/** How many instructions one question may look through. */
const LOOK_BACK = 32;

/** Where a component can be had: as a scalar, as a component of a vector, or both. */
interface Source {
  scalar: Value;
  vector: Value;
  index: number;
}

/** A simpler value that equals the row, or NONE. It may instead rewrite the row in place. */
export function simplifyComposite(b: Builder, row: Value): Value {
  const { p } = b;
  const { code } = p;
  const type = code.type(row);
  switch (code.opcode(row)) {
    case Op.VectorExtractDynamic:
    case Op.VectorInsertDynamic: {
      const [vector, second, third = second] = p.operands(row);
      const index = constantIndex(p, third);
      if (index < 0 || index >= partCount(p, code.type(vector))) return NONE;
      const isExtract = code.opcode(row) === Op.VectorExtractDynamic;
      return b.make(
        isExtract ? Op.CompositeExtract : Op.CompositeInsert,
        type,
        isExtract ? [vector, ~index] : [second, vector, ~index],
        code.flags(row),
      );
    }
    case Op.CompositeExtract:
      return simplifyExtract(p, row);
    case Op.CompositeConstruct:
      return isVector(p, type) ? simplifyVector(p, row) : simplifyAggregate(p, row);
    case Op.CompositeInsert:
      return isVector(p, type) ? simplifyVector(p, row) : simplifyInsert(b, row);
    case Op.VectorShuffle:
      return isVector(p, type) ? simplifyVector(p, row) : NONE;
    default:
      return NONE;
  }
}

/** A decoration of a value that is skipped would be lost. */
function isTransparent(p: Program, value: Value): boolean {
  return p.code.flags(value) < Flag.NonUniform;
}

function simplifyExtract(p: Program, row: Value): Value {
  const { code } = p;
  let value = code.operand(row, 0);
  let path = p.operands(row, 1);
  for (let steps = 0; steps < LOOK_BACK && path.length > 0; steps++) {
    const opcode = code.opcode(value);
    const type = code.type(value);
    if (p.isGlobal(value)) {
      const part = constantPart(p, value, ~path[0]);
      if (part === NONE) break;
      value = part;
      path.shift();
    } else if (!isTransparent(p, value) || ~path[0] >= partCount(p, type)) break;
    else if (isVector(p, type) && opcode !== Op.CompositeExtract) {
      const { scalar, vector, index } = sourceOf(p, value, ~path[0], false);
      if (scalar !== NONE || vector === NONE) return scalar;
      if (vector === value) break;
      value = vector;
      path = [~index];
    } else if (opcode === Op.CompositeConstruct && code.operandCount(value) === partCount(p, type)) {
      value = code.operand(value, ~path[0]);
      path.shift();
    } else if (opcode === Op.CompositeInsert) {
      const inserted = p.operands(value, 2);
      const overlaps = inserted.every((index, i) => i >= path.length || index === path[i]);
      if (overlaps && inserted.length > path.length) break;
      if (overlaps) path = path.slice(inserted.length);
      value = code.operand(value, overlaps ? 0 : 1);
    } else if (opcode === Op.CompositeExtract && !isVector(p, type)) {
      path = p.operands(value, 1).concat(path);
      value = code.operand(value, 0);
    } else if (opcode === Op.CopyLogical && isLeaf(p, code.type(row))) value = code.operand(value, 0);
    else break;
  }
  if (path.length === 0) return value;
  if (value !== code.operand(row, 0)) p.setOperands(row, [value, ...path]);
  return NONE;
}

function isLeaf(p: Program, type: Value): boolean {
  return p.code.opcode(type) <= Op.TypeMatrix;
}

/** A constant, or the composite whose parts these are. */
function simplifyAggregate(p: Program, row: Value): Value {
  const { code } = p;
  const type = code.type(row);
  const parts = p.operands(row);
  if (parts.length === 0 || parts.length !== partCount(p, type)) return NONE;
  if (parts.every((part) => isConstant(p, part))) return p.global(Op.ConstantComposite, type, parts);
  if (code.opcode(parts[0]) !== Op.CompositeExtract) return NONE;
  const prefix = p.operands(parts[0]).slice(0, -1);
  const isPart = (part: Value, index: number): boolean =>
    code.opcode(part) === Op.CompositeExtract &&
    isTransparent(p, part) &&
    code.operandCount(part) === prefix.length + 1 &&
    code.operand(part, prefix.length) === ~index &&
    prefix.every((operand, i) => code.operand(part, i) === operand);
  if (prefix.length === 0 || !parts.every(isPart)) return NONE;
  if (prefix.length === 1) return prefix[0];
  if (prefix.slice(1).reduce((whole, index) => partType(p, whole, ~index), code.type(prefix[0])) === type) {
    code.setOpcode(row, Op.CompositeExtract);
    p.setOperands(row, prefix);
  }
  return NONE;
}

/** Inserts that set every part of a small aggregate are a construction. */
function simplifyInsert(b: Builder, row: Value): Value {
  const { p } = b;
  const { code } = p;
  const count = partCount(p, code.type(row));
  if (count === 0 || count > LOOK_BACK) return NONE;
  const parts: Value[] = new Array(count).fill(NONE);
  let value = row;
  for (let steps = 0; code.opcode(value) === Op.CompositeInsert && code.operandCount(value) === 3; steps++) {
    const index = ~code.operand(value, 2);
    if (steps === LOOK_BACK || index >= count || !isTransparent(p, value)) return NONE;
    parts[index] ||= code.operand(value, 0);
    value = code.operand(value, 1);
  }
  return parts.includes(NONE) ? NONE : b.make(Op.CompositeConstruct, code.type(row), parts, code.flags(row));
}

/** Follows a component back. With `isShallow` it stops at the first vector that is not `start` or an insert. */
function sourceOf(p: Program, start: Value, component: number, isShallow: boolean): Source {
  const { code } = p;
  let vector = start;
  let index = component;
  for (let steps = 0; steps < LOOK_BACK && (steps === 0 || isTransparent(p, vector)); steps++) {
    const opcode = code.opcode(vector);
    if (p.isGlobal(vector)) return { scalar: constantPart(p, vector, index), vector, index };
    if (opcode === Op.CompositeInsert) {
      if (code.operand(vector, 2) === ~index) return scalarSource(p, code.operand(vector, 0));
      vector = code.operand(vector, 1);
    } else if (isShallow && steps > 0) break;
    else if (opcode === Op.VectorShuffle) {
      if (index + 2 >= code.operandCount(vector)) break;
      const chosen = p.wordOf(code.operand(vector, index + 2));
      if (chosen === UNDEFINED_COMPONENT) return { scalar: NONE, vector: NONE, index: 0 };
      const first = partCount(p, code.type(code.operand(vector, 0)));
      if (chosen >= first + partCount(p, code.type(code.operand(vector, 1)))) break;
      vector = code.operand(vector, chosen < first ? 0 : 1);
      index = chosen < first ? chosen : chosen - first;
    } else if (opcode === Op.CompositeConstruct) {
      let part = NONE;
      let rest = index;
      for (let i = 0; i < code.operandCount(vector) && part === NONE; i++) {
        const width = partCount(p, code.type(code.operand(vector, i))) || 1;
        if (rest < width) part = code.operand(vector, i);
        else rest -= width;
      }
      if (!isVector(p, code.type(part))) return scalarSource(p, part);
      vector = part;
      index = rest;
    } else break;
  }
  return { scalar: NONE, vector, index };
}

function scalarSource(p: Program, scalar: Value): Source {
  const { code } = p;
  const isExtract =
    code.opcode(scalar) === Op.CompositeExtract && code.operandCount(scalar) === 2 && isTransparent(p, scalar);
  const whole = isExtract ? code.type(code.operand(scalar, 0)) : NONE;
  const isComponent = isExtract && isVector(p, whole) && ~code.operand(scalar, 1) < partCount(p, whole);
  return {
    scalar,
    vector: isComponent ? code.operand(scalar, 0) : NONE,
    index: isComponent ? ~code.operand(scalar, 1) : 0,
  };
}

/** A construction, an insert or a shuffle that gives a vector. */
function simplifyVector(p: Program, row: Value): Value {
  const count = partCount(p, p.code.type(row));
  if (count > LOOK_BACK) return NONE;
  for (const isShallow of [false, true]) {
    const sources: Source[] = [];
    for (let i = 0; i < count; i++) sources.push(sourceOf(p, row, i, isShallow));
    if (sources.some(({ scalar, vector }) => vector === row || (scalar === NONE && vector === NONE))) return NONE;
    const value = assemble(p, row, sources);
    if (value !== NONE) return value === row ? NONE : value;
  }
  return NONE;
}

/** Returns an equal value, the row if it was rewritten, or NONE if the sources allow neither. */
function assemble(p: Program, row: Value, sources: readonly Source[]): Value {
  const { code } = p;
  if (sources.every(({ scalar }) => isConstant(p, scalar))) {
    return p.global(
      Op.ConstantComposite,
      code.type(row),
      sources.map(({ scalar }) => scalar),
    );
  }
  // Whole vectors in order, and scalars that exist anyway.
  const parts: Value[] = [];
  let extracts = 0;
  for (let i = 0; i < sources.length; ) {
    const { scalar, vector } = sources[i];
    const width = vector === NONE ? 0 : partCount(p, code.type(vector));
    let whole = 0;
    while (whole < width && sources[i + whole]?.vector === vector && sources[i + whole].index === whole) whole++;
    const isWhole = whole > 0 && whole === width;
    if (!isWhole && vector !== NONE && !p.isGlobal(scalar)) extracts++;
    parts.push(isWhole ? vector : scalar);
    i += isWhole ? width : 1;
  }
  if (parts.length === 1 && parts[0] !== NONE) return parts[0];
  const canConstruct = !parts.includes(NONE);
  const first = sources[0].vector;
  const second = sources.find(({ vector }) => vector !== first)?.vector ?? first;
  const canShuffle =
    first !== NONE && second !== NONE && sources.every(({ vector }) => vector === first || vector === second);
  const isSplat = parts.every((part) => part === parts[0]);
  if (canShuffle && (!canConstruct || (extracts > 0 && !isSplat))) {
    const offset = partCount(p, code.type(first));
    code.setOpcode(row, Op.VectorShuffle);
    p.setOperands(row, [
      first,
      second,
      ...sources.map(({ vector, index }) => ~(vector === first ? index : index + offset)),
    ]);
  } else if (canConstruct) {
    code.setOpcode(row, Op.CompositeConstruct);
    p.setOperands(row, parts);
  } else return NONE;
  return row;
}
