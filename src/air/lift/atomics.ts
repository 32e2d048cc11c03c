/** LLVM's own atomics. What SPIR-V has no instruction for is a loop that compares and exchanges the whole word. */
import type { Id } from "../../spirv/edit/editor.ts";
import { Capability, MemorySemantics, Op, Scope } from "../../spirv/enums.generated.ts";
import { type Instruction, Opcode, Ordering } from "../bitcode/module.ts";
import { I32, I64, type Type, TypeKind, typeName } from "../bitcode/types.ts";
import { BitString } from "./bits.ts";
import { select } from "./composites.ts";
import type { Lifting } from "./context.ts";
import type { Fact } from "./facts.ts";
import { floatArithmetic } from "./floats.ts";
import { arithmetic, compareIntegers, compareWith, Predicate, resize, withConstant } from "./integers.ts";
import { isMemory, noteWrite, Window } from "./memory.ts";
import { resolve } from "./pointers.ts";
import { unitType } from "./regions.ts";
import { compositeValue, nativeValue, type Region, RegionKind, type Value } from "./values.ts";

type Update = (cx: Lifting, old: Value, operand: Value) => Value;

const by =
  (opcode: Opcode): Update =>
  (cx, a, b) =>
    arithmetic(cx, opcode, a, b);
const like =
  (name: string): Update =>
  (cx, a, b) =>
    cx.llvm(name, a.type, a, b);

/** By atomicrmw's number for each: its meaning, and the instruction that has it. */
const OPERATIONS: readonly [Update, Op?][] = [
  [(_cx, _old, operand) => operand, Op.AtomicExchange],
  [by(Opcode.Add), Op.AtomicIAdd],
  [by(Opcode.Sub), Op.AtomicISub],
  [by(Opcode.And), Op.AtomicAnd],
  [(cx, a, b) => withConstant(cx, Opcode.Xor, arithmetic(cx, Opcode.And, a, b), -1)],
  [by(Opcode.Or), Op.AtomicOr],
  [by(Opcode.Xor), Op.AtomicXor],
  [like("smax"), Op.AtomicSMax],
  [like("smin"), Op.AtomicSMin],
  [like("umax"), Op.AtomicUMax],
  [like("umin"), Op.AtomicUMin],
  [(cx, a, b) => floatArithmetic(cx, Opcode.FAdd, a, b)],
  [(cx, a, b) => floatArithmetic(cx, Opcode.FSub, a, b)],
  [like("maxnum")],
  [like("minnum")],
  [
    (cx, a, b) =>
      select(cx, compareIntegers(cx, Predicate.Below, a, b), withConstant(cx, Opcode.Add, a, 1), cx.zero(a.type)),
  ],
  [
    (cx, a, b) => {
      const wraps = arithmetic(
        cx,
        Opcode.Or,
        compareWith(cx, Predicate.Equal, a, 0),
        compareIntegers(cx, Predicate.Above, a, b),
      );
      return select(cx, wraps, b, withConstant(cx, Opcode.Sub, a, 1));
    },
  ],
  [(cx, a, b) => select(cx, compareIntegers(cx, Predicate.Below, a, b), a, arithmetic(cx, Opcode.Sub, a, b))],
  [like("usub.sat")],
  [like("maximum")],
  [like("minimum")],
];
const FLOAT_OPERATIONS = [11, 12, 13, 14, 19, 20];

function semanticsOf(ordering: Ordering, opcode: Opcode): number {
  const acquires = ordering >= Ordering.Acquire && ordering !== Ordering.Release && opcode !== Opcode.Store;
  const releases = ordering >= Ordering.Release && opcode !== Opcode.Load;
  if (!acquires && !releases) return MemorySemantics.None;
  const order =
    acquires && releases
      ? MemorySemantics.AcquireRelease
      : acquires
        ? MemorySemantics.Acquire
        : MemorySemantics.Release;
  return order | MemorySemantics.UniformMemory | MemorySemantics.WorkgroupMemory;
}

export function writeFence(cx: Lifting, { ordering }: Instruction): void {
  const semantics = semanticsOf(ordering, Opcode.Fence);
  if (semantics === MemorySemantics.None) cx.invalid("a fence must acquire or release");
  cx.b.emit(Op.MemoryBarrier, cx.b.word(Scope.Device), cx.b.word(semantics));
}

function scopeOf(cx: Lifting, region: Region, width: number): Id {
  if (region.kind === RegionKind.Thread || cx.regions.widthOf(region, width) !== width) {
    cx.fail("air/unsupported", `a ${8 * width}-bit atomic is not supported on this kind of memory`);
  }
  if (width === 8) cx.editor.addCapability(Capability.Int64Atomics);
  return cx.b.word(region.kind === RegionKind.Threadgroup ? Scope.Workgroup : Scope.Device);
}

export function withAtomicPointer(
  cx: Lifting,
  pointer: Value,
  bits: number,
  type: Type,
  write: (pointer: Id, scope: Id) => Value | undefined,
): Value {
  if (bits !== 32 && bits !== 64) cx.fail("air/unsupported", `a ${bits}-bit atomic is not supported`);
  return resolve(cx, pointer, type, isMemory, (region, place) => {
    const window = new Window(cx, region, place, bits / 8, false);
    const scope = scopeOf(cx, region, bits / 8);
    region.isWritten = true;
    return write(window.element(0, bits / 8), scope);
  });
}

/** An atomic load or store, an atomicrmw or a cmpxchg. The facts are of what it stores and of what it finds. */
export function liftAtomic(
  cx: Lifting,
  instruction: Instruction,
  [pointer, ...operands]: readonly Value[],
  stored: Fact | undefined,
  found: Fact | undefined,
): Value {
  const { opcode, variant, ordering } = instruction;
  const type = operands[0]?.type ?? instruction.type;
  const bytes = (type.scalar.bits * type.lanes) / 8;
  if (![1, 2, 4, 8].includes(bytes)) cx.fail("air/unsupported", `an atomic of type ${typeName(type)} is not supported`);
  const own = unitType(bytes);
  const bitsOf = (value: Value): Value => new BitString(cx).append(value).take(own);
  const typed = (bits: Value): Value => new BitString(cx).append(bits).takeValue(type, found);
  const [first, second] = operands.map(bitsOf);
  const [update, direct] = OPERATIONS[variant] ?? cx.invalid(`there is no atomic operation ${variant}`);
  if (variant > 0 && type.scalar.kind !== (FLOAT_OPERATIONS.includes(variant) ? TypeKind.Float : TypeKind.Int)) {
    cx.invalid("its operands have the wrong types");
  }
  const next = (old: Value): Value => {
    if (opcode === Opcode.CmpXchg) return select(cx, compareIntegers(cx, Predicate.Equal, old, first), second, old);
    return variant === 0 ? first : bitsOf(update(cx, typed(old), operands[0]));
  };

  const old = resolve(cx, pointer, own, isMemory, (region, place) => {
    const window = new Window(cx, region, place, bytes, false);
    if (opcode !== Opcode.Load) noteWrite(cx, region, stored);
    if (region.kind === RegionKind.Thread) {
      const value = window.load(own, 0, undefined);
      if (opcode !== Opcode.Load) window.store(next(value), 0);
      return value;
    }
    const word = bytes === 8 ? I64 : I32;
    const target = [window.element(0, word.size), scopeOf(cx, region, word.size)];
    const semantics = cx.b.word(semanticsOf(ordering, opcode));
    const atomic = (op: Op, ...ids: Id[]): Value => nativeValue(word, cx.op(op, word, ...target, ...ids));
    const ifUnequal = cx.b.word(semanticsOf(ordering, Opcode.Load));
    const exchange = (expected: Value, wanted: Value): Value =>
      atomic(Op.AtomicCompareExchange, semantics, ifUnequal, wanted.id, expected.id);
    if (word === own && opcode === Opcode.CmpXchg) return exchange(first, second);
    if (word === own && opcode === Opcode.AtomicRMW && direct) return atomic(direct, semantics, first.id);
    if (word === own && opcode === Opcode.Store) {
      cx.b.emit(Op.AtomicStore, ...target, semantics, first.id);
      return first;
    }
    const shift = word === own ? undefined : window.shift(0, word.size);
    const partOf = (whole: Value): Value =>
      shift ? resize(cx, arithmetic(cx, Opcode.LShr, whole, shift), own, false) : whole;
    const start = atomic(Op.AtomicLoad, ifUnequal);
    if (opcode === Opcode.Load) return partOf(start);
    const changed = (whole: Value): Value => {
      const part = partOf(whole);
      if (!shift) return next(part);
      const flipped = resize(cx, arithmetic(cx, Opcode.Xor, part, next(part)), word, false);
      return arithmetic(cx, Opcode.Xor, whole, arithmetic(cx, Opcode.Shl, flipped, shift));
    };
    return partOf(untilExchanged(cx, start, (expected) => exchange(expected, changed(expected))));
  });
  if (opcode !== Opcode.CmpXchg) return typed(old);
  return compositeValue(instruction.type, [typed(old), compareIntegers(cx, Predicate.Equal, old, first)]);
}

/** Returns the word that the exchange which succeeded found. */
function untilExchanged(cx: Lifting, start: Value, attempt: (expected: Value) => Value): Value {
  const { b } = cx;
  const [last] = b.loop(
    [start.id, b.types.boolean(true)],
    ([, failed]) => failed,
    ([expected]) => {
      const found = attempt(nativeValue(start.type, expected));
      return [found.id, b.test(Op.INotEqual, found.id, expected)];
    },
  );
  return nativeValue(start.type, last);
}
