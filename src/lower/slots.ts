// Function, private and output variables live in SSA values. A run-time index becomes a chain of selects, or a read
// of a constant table. A variable too large for that is noted in `inMemory`, and lowering starts over.
import { NONE, type Value } from "../ir/code.ts";
import { Access, LaneOp, Space, Type } from "../lane/ops.ts";
import type { Lowering } from "./context.ts";
import { wordToBool } from "./numbers.ts";
import type { DynamicIndex, Pointer, Variable } from "./pointer.ts";

/** Selects for one access. Beyond this, scratch memory is smaller, and about as fast. */
const MAX_SELECTS = 64;
/** Up to this many choices among constants stay selects, which need no memory access. */
const MAX_CONSTANT_CHOICES = 4;

interface Choice {
  condition: Value;
  firstPart: number;
}

export function loadSlots(cx: Lowering, pointer: Pointer): readonly Value[] {
  const { variables } = cx.flow;
  const variable = pointer.variable as Variable;
  const { firstSlot } = variable;
  if (!pointer.dynamic) {
    const parts: Value[] = new Array(pointer.type.parts);
    for (let i = 0; i < parts.length; i++) parts[i] = variables.read(firstSlot + pointer.constant + i);
    return parts;
  }
  if (choiceCount(pointer.dynamic) > MAX_CONSTANT_CHOICES) {
    const table = tableOf(cx, variable);
    if (table !== undefined) return loadIndexed(cx, pointer, Space.Table | Access.Constant, table);
  }
  // This attempt will be thrown away. Values that nothing folds let it find the other such variables.
  if (movesToMemory(cx, pointer)) return loadIndexed(cx, pointer, Space.Scratch | Access.Coherent, 0);
  return selectParts(cx, pointer, (part) => variables.read(firstSlot + part));
}

export function storeSlots(cx: Lowering, pointer: Pointer, parts: readonly Value[]): void {
  const { b } = cx;
  const { variables } = cx.flow;
  const { firstSlot } = pointer.variable as Variable;
  if (!pointer.dynamic) {
    for (let i = 0; i < parts.length; i++) variables.write(firstSlot + pointer.constant + i, parts[i]);
    return;
  }
  if (movesToMemory(cx, pointer)) {
    // Keeps the abandoned attempt from taking the variable for a constant.
    const first = firstSlot + pointer.constant;
    const unknown = loadIndexed(cx, pointer, Space.Scratch | Access.Coherent, 0);
    for (let i = 0; i < parts.length; i++) variables.write(first + i, unknown[i]);
    return;
  }
  for (const { condition, firstPart } of choicesOf(cx, pointer)) {
    for (let i = 0, slot = firstSlot + firstPart; i < parts.length; i++, slot++) {
      variables.write(slot, b.select(condition, parts[i], variables.read(slot)));
    }
  }
}

/** The parts that a pointer into a variable names, given a way to read any one part of the variable. */
export function selectParts(cx: Lowering, pointer: Pointer, read: (part: number) => Value): Value[] {
  const parts: Value[] = new Array(pointer.type.parts);
  for (let i = 0; i < parts.length; i++) parts[i] = read(pointer.constant + i);
  if (!pointer.dynamic) return parts;
  for (const { condition, firstPart } of choicesOf(cx, pointer).slice(1)) {
    for (let i = 0; i < parts.length; i++) parts[i] = cx.b.select(condition, read(firstPart + i), parts[i]);
  }
  return parts;
}

function choiceCount(dynamic: DynamicIndex | undefined): number {
  let count = 1;
  for (let level = dynamic; level; level = level.outer) count *= level.length;
  return count;
}

function movesToMemory(cx: Lowering, pointer: Pointer): boolean {
  const variable = pointer.variable as Variable;
  if (variable.interface.length > 0 || choiceCount(pointer.dynamic) * pointer.type.parts <= MAX_SELECTS) return false;
  cx.inMemory.add(variable.id);
  return true;
}

function choicesOf(cx: Lowering, pointer: Pointer): Choice[] {
  const { b } = cx;
  if (pointer.type.parts === 0) return [];
  let choices: Choice[] = [{ condition: b.bool(true), firstPart: pointer.constant }];
  for (let level = pointer.dynamic; level; level = level.outer) {
    const inner = choices;
    choices = [];
    for (let i = 0; i < level.length; i++) {
      const chosen = b.withConstant(LaneOp.IEq, level.index, i);
      for (const { condition, firstPart } of inner) {
        choices.push({ condition: b.binary(LaneOp.And, condition, chosen), firstPart: firstPart + i * level.stride });
      }
    }
  }
  return choices;
}

/** Where the variable's present contents stand in the constant table, in words, if they are all constants. */
function tableOf(cx: Lowering, { firstSlot, type }: Variable): number | undefined {
  const { b, shader } = cx;
  const words: number[] = [];
  for (let i = 0; i < type.parts; i++) {
    const value = cx.flow.variables.read(firstSlot + i);
    if (!b.isConstant(value)) return undefined;
    words.push(b.code.immediate(value));
  }
  cx.spend(words.length >> 3);
  const key = words.join();
  let start = cx.tables.get(key);
  if (start === undefined) {
    start = shader.table.length;
    cx.tables.set(key, start);
    for (const word of words) shader.table.push(word);
  }
  return start;
}

/** Loads from a copy of the variable that has one word for each part. */
function loadIndexed(cx: Lowering, pointer: Pointer, access: number, start: number): Value[] {
  const { b } = cx;
  let offset = b.constant(0);
  for (let level = pointer.dynamic; level; level = level.outer) {
    offset = b.binary(LaneOp.IAdd, offset, b.withConstant(LaneOp.IMul, level.index, 4 * level.stride));
  }
  return cx.filled(pointer.type, false).map((like, i) => {
    const word = b.load(access, NONE, offset, 4 * (start + pointer.constant + i));
    return b.code.type(like) === Type.Bool ? wordToBool(b, word) : word;
  });
}
