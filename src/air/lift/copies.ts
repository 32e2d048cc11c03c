/** memcpy, memmove and memset. */
import type { Id } from "../../spirv/edit/editor.ts";
import { Op } from "../../spirv/enums.generated.ts";
import { ConstantForm, type Instruction, type LlvmValue, Opcode, ValueKind } from "../bitcode/module.ts";
import { arrayType, I32, TypeKind } from "../bitcode/types.ts";
import { select } from "./composites.ts";
import { integer } from "./constants.ts";
import type { Lifting } from "./context.ts";
import { type Fact, factOf, join } from "./facts.ts";
import { arithmetic, Predicate, resize, withConstant } from "./integers.ts";
import { load, store } from "./memory.ts";
import { advance, advanceBy, comparePointers } from "./pointers.ts";
import { lowestBit, unitType } from "./regions.ts";
import { compositeValue, NO_REGIONS, nativeValue, type Value } from "./values.ts";

/** More pieces than this take a loop. */
const MAX_UNROLLED = 256;
const MAX_BYTES = 2 ** 31 - 1;

export interface BlockOperation {
  copies: boolean;
  mayOverlap: boolean;
  /** Where the length is fixed. */
  bytes: number | undefined;
  /** Of both pointers. */
  alignment: number;
  /** The narrowest piece. */
  unit: number;
  isVolatile: boolean;
}

/** The bits of an integer constant, or of each lane of one. */
export function fixedNumber(value: LlvmValue): bigint | undefined {
  return value.kind === ValueKind.Constant && value.form <= ConstantForm.Number ? value.bits : undefined;
}

export function blockOperation(cx: Lifting, name: string, call: Instruction): BlockOperation | undefined {
  const kind = /^llvm\.mem(cpy|move|set)(?!\.(pattern|element))/.exec(name)?.[1];
  if (kind === undefined) return undefined;
  const { operands } = call;
  const copies = kind !== "set";
  const [target, source, length] = operands.map(({ type }) => type);
  const isRightSource = copies ? source?.kind === TypeKind.Pointer : source?.kind === TypeKind.Int && source.bits === 8;
  if (operands.length < 5 || target.kind !== TypeKind.Pointer || !isRightSource || length.kind !== TypeKind.Int) {
    cx.invalid("its operands have the wrong types");
  }
  // Before LLVM 7 the alignment was an operand.
  const stated = operands.length > 5 ? Number(BigInt.asUintN(32, fixedNumber(operands[3]) ?? 1n)) : call.alignment;
  const alignment = lowestBit((stated || 1) | 4);
  const fixed = fixedNumber(operands[2]);
  if (fixed !== undefined && fixed > MAX_BYTES) cx.fail("limit/variable-size", "its length is 2 GiB or more");
  const bytes = fixed === undefined ? undefined : Number(fixed);
  const isVolatile = fixedNumber(operands[operands.length - 2]) !== 0n;
  return {
    copies,
    mayOverlap: kind === "move",
    bytes,
    alignment,
    unit: lowestBit(alignment | (bytes ?? 1)),
    isVolatile,
  };
}

export function copyBytes(cx: Lifting, target: Value, source: Value, bytes: number, stated: number): void {
  const alignment = Math.min(stated, 4);
  const operation = {
    copies: true,
    mayOverlap: false,
    bytes,
    alignment,
    unit: lowestBit(alignment | bytes),
    isVolatile: false,
  };
  writeBlockOperation(cx, operation, [target, source, integer(cx, I32, BigInt(bytes))]);
}

export function writeBlockOperation(cx: Lifting, operation: BlockOperation, args: readonly Value[]): void {
  const { copies, mayOverlap, bytes, alignment, isVolatile } = operation;
  const [target, source] = args;
  const held = copies ? pointersIn(cx, source, bytes) : undefined;
  /** `count` pieces of `unit` bytes, all read before any is written. */
  const move = (place: (pointer: Value) => Value, unit: number, count: number): void => {
    const type = arrayType(unitType(unit), count);
    const access = { alignment: unit, isVolatile };
    const value = copies
      ? load(cx, place(source), type, access, undefined)
      : compositeValue(type, new Array(count).fill(repeated(cx, source, unit)));
    store(cx, place(target), value, access, held);
  };
  const unit = mayOverlap ? operation.unit : alignment;
  if (bytes !== undefined && bytes <= MAX_UNROLLED * unit) {
    const tail = bytes % unit;
    if (bytes >= unit) move((pointer) => pointer, unit, (bytes - tail) / unit);
    if (tail > 0) move((pointer) => advance(cx, pointer, bytes - tail), operation.unit, tail / operation.unit);
    return;
  }
  const length = resize(cx, args[2], I32, false);
  const runsDown = mayOverlap ? comparePointers(cx, Predicate.Above, target, source) : undefined;
  const repeat = (first: Value, size: number): void => {
    const end = withConstant(cx, Opcode.LShr, length, Math.log2(size));
    const step = ([id]: Id[]): Id[] => {
      const trip = nativeValue(I32, id);
      const next = withConstant(cx, Opcode.Add, trip, 1);
      const index = runsDown ? select(cx, runsDown, arithmetic(cx, Opcode.Sub, end, next), trip) : trip;
      move((pointer) => advanceBy(cx, pointer, index, size), size, 1);
      return [next.id];
    };
    cx.b.loop([first.id], ([id]) => cx.b.test(Op.ULessThan, id, end.id), step);
  };
  repeat(integer(cx, I32, 0n), unit);
  if (unit === operation.unit) return;
  repeat(
    withConstant(cx, Opcode.LShr, withConstant(cx, Opcode.And, length, -unit), Math.log2(operation.unit)),
    operation.unit,
  );
}

function repeated(cx: Lifting, byte: Value, unit: number): Value {
  const type = unitType(unit);
  if (byte.constant !== undefined) return integer(cx, type, byte.constant * 0x01010101n);
  return withConstant(cx, Opcode.Mul, resize(cx, byte, type, false), 0x01010101);
}

function pointersIn(cx: Lifting, source: Value, bytes: number | undefined): Fact | undefined {
  const fact = factOf(source);
  const held = (fact?.regions ?? NO_REGIONS).flatMap((region) => cx.contents.overlapping(region, fact?.offset, bytes));
  return held.reduce<Fact | undefined>((all, [, next]) => join(all, next), undefined);
}
