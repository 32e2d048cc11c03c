// Atomics on memory, barriers and fences.
import type { Id } from "../../spirv/edit/editor.ts";
import { MemorySemantics, Op, Scope } from "../../spirv/enums.generated.ts";
import { I1, intType, type Type, TypeKind, VOID } from "../bitcode/types.ts";
import type { Num } from "../num.ts";
import type { Family, Result, Site } from "./site.ts";

/** The unsigned and the signed instruction. */
const OPERATIONS = new Map<string, [Op, Op?]>([
  ["xchg", [Op.AtomicExchange]],
  ["add", [Op.AtomicIAdd]],
  ["sub", [Op.AtomicISub]],
  ["and", [Op.AtomicAnd]],
  ["or", [Op.AtomicOr]],
  ["xor", [Op.AtomicXor]],
  ["min", [Op.AtomicUMin, Op.AtomicSMin]],
  ["max", [Op.AtomicUMax, Op.AtomicSMax]],
]);

export function atomicOpcode(site: Site, operation: string): Op {
  const [unsigned, signed = unsigned] = OPERATIONS.get(operation) ?? site.unknown();
  return site.isSigned ? signed : unsigned;
}

/** Metal's `mem_flags`. */
enum Memory {
  Device = 1,
  Threadgroup = 2,
  Texture = 4,
  All = 7,
}
const RELAXED = 0;

function semantics(site: Site, memory: Memory): Id {
  let mask: number = MemorySemantics.None;
  if (memory & Memory.Device) mask |= MemorySemantics.UniformMemory;
  if (memory & Memory.Texture) mask |= MemorySemantics.ImageMemory;
  if (memory & Memory.Threadgroup && site.cx.record.stage === "compute") mask |= MemorySemantics.WorkgroupMemory;
  return mask === MemorySemantics.None ? 0 : site.lifter.b.word(mask | MemorySemantics.AcquireRelease);
}

function fence(site: Site, memory: Memory, scope = Scope.Device): undefined {
  const { b } = site.lifter;
  const ordered = semantics(site, memory);
  if (ordered !== 0) b.emit(Op.MemoryBarrier, b.word(scope), ordered);
}

/** The atomic itself is relaxed, and any other order puts a fence on each side of it. */
export function ordered<Value>(site: Site, orderAt: number, write: () => Value): Value {
  if (site.constant(orderAt) === RELAXED) return write();
  fence(site, Memory.All);
  const result = write();
  fence(site, Memory.All);
  return result;
}

function barrier(site: Site, scope: Scope): undefined {
  const { b } = site.lifter;
  if (scope === Scope.Workgroup) site.onlyIn("compute");
  const memory = site.constant(0) ?? Memory.All;
  // Threadgroup memory is ordered even under `mem_none`, since on Apple's GPUs it is and kernels rely on that.
  b.emit(Op.ControlBarrier, b.word(scope), b.word(scope), semantics(site, memory | Memory.Threadgroup) || b.word(0));
}

/** Floats are exchanged as bits, until no other thread has come between the load and the exchange. */
function floatUpdate(site: Site, type: Type, pointer: Id, scope: Id, update: (old: Num) => Num): Num {
  const { cx, lifter } = site;
  const relaxed = lifter.b.word(0);
  const [old] = lifter.b.loop(
    [lifter.op(Op.AtomicLoad, type, pointer, scope, relaxed), lifter.int(I1, 1)],
    ([, pending]) => pending,
    ([expected]) => {
      const desired = lifter.exactly(() => update(cx.num(type, expected).asFloat())).bits();
      const found = desired.make(
        Op.AtomicCompareExchange,
        type,
        pointer,
        scope,
        relaxed,
        relaxed,
        desired.id,
        expected,
      );
      return [found.id, found.ne(cx.num(type, expected)).id];
    },
  );
  return cx.num(type, old);
}

/** `air.atomic.SPACE.OPERATION`: the pointer, the operands, and then the order. */
function atomic(site: Site): Result {
  const { cx, lifter } = site;
  const [space, operation] = site.suffixes;
  if (space === "fence") return fence(site, site.constant(0) ?? Memory.All);
  if (space !== "global" && space !== "local") site.unknown();
  const valueAt = operation === "load" ? 0 : operation === "cmpxchg" ? 2 : 1;
  const operand = valueAt === 0 ? undefined : site.number(valueAt, undefined, 1);
  const type = operand?.type ?? site.numberType();
  if (type.lanes !== 1 || (type.bits !== 32 && type.bits !== 64)) site.wrongSignature();
  const isFloat = type.kind === TypeKind.Float;
  const bits = intType(type.bits);
  const relaxed = lifter.b.word(0);
  const expected = operation === "cmpxchg" ? cx.num(bits, lifter.load(site.pointer(1), bits).id) : undefined;
  const write = (pointer: Id, scope: Id): Num | undefined => {
    if (!operand) return cx.num(bits, lifter.op(Op.AtomicLoad, bits, pointer, scope, relaxed));
    const given = operand.bits();
    if (expected)
      return given.make(Op.AtomicCompareExchange, bits, pointer, scope, relaxed, relaxed, given.id, expected.id);
    if (operation === "store") return void lifter.b.emit(Op.AtomicStore, pointer, scope, relaxed, given.id);
    if (!isFloat || operation === "xchg")
      return given.make(atomicOpcode(site, operation), bits, pointer, scope, relaxed, given.id);
    if (operation !== "add" && operation !== "sub" && operation !== "min" && operation !== "max") site.unknown();
    return floatUpdate(site, bits, pointer, scope, (old) => old[operation](operand));
  };
  const result = ordered(site, valueAt + 1, () =>
    lifter.atomic(
      site.pointer(0),
      type.bits,
      operation === "store" ? VOID : bits,
      (pointer, scope) => write(pointer, scope)?.value,
    ),
  );
  if (site.type.kind === TypeKind.Void) return undefined;
  if (operation === "store") site.wrongSignature();
  const old = cx.num(bits, result.id);
  if (expected) lifter.store(site.pointer(1), old.value);
  if (expected && site.type.bits === 1) return old.eq(expected);
  return isFloat ? old.asFloat() : old;
}

export function synchronization(): Family {
  const barrierOf = (scope: Scope) => (site: Site) =>
    site.suffixes[0] === "barrier" ? barrier(site, scope) : site.unknown();
  return {
    atomic,
    wg: barrierOf(Scope.Workgroup),
    simdgroup: barrierOf(Scope.Subgroup),
    mem_barrier: (site) => fence(site, site.constant(0) ?? Memory.All),
  };
}
