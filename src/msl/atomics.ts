import { MemorySemantics, Op, Scope } from "../spirv/enums.generated.ts";
import { ACQUIRES, isAtomic, isFloatAtomic, RELEASES } from "../spirv/opcodes.ts";
import { Kind } from "../spirv/type-kind.ts";
import type { Translation } from "./context.ts";
import { writeCondition } from "./memory.ts";
import { addressable, contentType, dereference, pinned } from "./places.ts";
import { Use } from "./uses.ts";

const RELAXED = "memory_order_relaxed";
/** From OpAtomicIIncrement on. */
const FETCHES = ["add", "sub", "add", "sub", "min", "min", "max", "max", "and", "or", "xor"];

/** False for any other instruction, and for an atomic on a texture itself. */
export function translateAtomic(cx: Translation, opcode: Op): boolean {
  if (!isAtomic(opcode)) return false;
  const isFloatUpdate = isFloatAtomic(opcode);
  const isStore = opcode === Op.AtomicStore;
  const pointer = cx.valueAt(isStore ? 1 : 3);
  if (pointer.handle) return false;
  const place = dereference(cx, pointer);
  const type = contentType(cx, place);
  if (type.width !== 32 || type.length !== 1) cx.lacks(`atomics on ${type.name} that return the old value`);
  if (place.space === "thread" || place.space === "constant")
    cx.invalid("an atomic needs a buffer or workgroup memory");
  const isMinMax = opcode >= Op.AtomicSMin && opcode <= Op.AtomicUMax;
  const word = (isMinMax ? (opcode & 1) === 0 : type.signed) ? "int" : "uint";
  const condition = opcode === Op.AtomicLoad ? "" : writeCondition(cx, place);
  const target = condition !== "" && cx.fn.hasDerivative ? pinned(cx, place) : place;
  const object = `(${place.space === "threadgroup" ? "threadgroup" : "device"} atomic_${word}*)&${addressable(cx, target)}`;
  const cast = type.kind === Kind.Float ? `as_type<${word}>` : word;
  const operand = (index: number): string => {
    const value = cx.operandAt(index);
    const { text } = condition !== "" && cx.fn.hasDerivative ? cx.named(value) : value;
    return value.type.name === word || isFloatUpdate ? text : `${cast}(${text})`;
  };
  let text: string;
  // What a helper invocation gets. Its compare-exchange seems to succeed, so that a retry loop ends.
  let skipped = `${type.name}(0)`;
  if (isStore) text = `atomic_store_explicit(${object}, ${operand(4)}, ${RELAXED})`;
  else if (opcode === Op.AtomicLoad) text = `atomic_load_explicit(${object}, ${RELAXED})`;
  else if (opcode === Op.AtomicExchange) text = `atomic_exchange_explicit(${object}, ${operand(6)}, ${RELAXED})`;
  else if (opcode <= Op.AtomicCompareExchangeWeak) {
    if (condition !== "") skipped = cx.nameAt(8);
    text = `${compareExchange(cx)}(${object}, ${condition === "" ? operand(8) : skipped}, ${operand(7)})`;
  } else if (isFloatUpdate) text = `${floatUpdate(cx, opcode)}(${object}, ${operand(6)})`;
  else {
    const amount = opcode <= Op.AtomicIDecrement ? `${word}(1)` : operand(6);
    text = `atomic_fetch_${FETCHES[opcode - Op.AtomicIIncrement]}_explicit(${object}, ${amount}, ${RELAXED})`;
  }
  // Metal's atomics are all relaxed, so fences do the ordering, from the version that has them.
  const scopeWord = isStore ? 2 : 4;
  const semantics = cx.options.version >= 30200 ? cx.constantAt(scopeWord + 1) : 0;
  if (semantics & RELEASES) fence(cx, semantics, cx.constantAt(scopeWord));
  if (isStore || cx.uses.kinds[cx.resultId] === Use.Never) {
    cx.statement(condition === "" ? text : `if (${condition}) ${text}`);
  } else {
    if (type.name !== word) text = `${type.kind === Kind.Float ? "as_type<float>" : type.name}(${text})`;
    cx.defineNow(condition === "" ? text : `(${condition}) ? ${text} : ${skipped}`);
  }
  if (semantics & ACQUIRES) fence(cx, semantics, cx.constantAt(scopeWord));
  return true;
}

function fence(cx: Translation, semantics: number, scope: Scope): void {
  const reach = scope === Scope.Subgroup ? "simdgroup" : scope === Scope.Workgroup ? "threadgroup" : "device";
  cx.statement(`atomic_thread_fence(${memoryFlags(semantics)}, memory_order_seq_cst, thread_scope_${reach})`);
}

/** Metal's compare-exchange may fail for no reason, and SPIR-V's may not. */
function compareExchange(cx: Translation): string {
  return cx.helper(
    "spvCompareExchange",
    `template <typename Pointer, typename T>
static inline T spvCompareExchange(Pointer object, T expected, T desired)
{
    T seen = expected;
    while (!atomic_compare_exchange_weak_explicit(object, &seen, desired, ${RELAXED}, ${RELAXED}) && seen == expected) {
    }
    return seen;
}`,
  );
}

/** A loop on the float's bits, which works in every version and address space. It returns the old bits. */
function floatUpdate(cx: Translation, opcode: Op): string {
  const operation = opcode === Op.AtomicFAddEXT ? "Add" : opcode === Op.AtomicFMinEXT ? "Min" : "Max";
  const updated =
    operation === "Add" ? "as_type<float>(seen) + value" : `f${operation.toLowerCase()}(as_type<float>(seen), value)`;
  return cx.helper(
    `spvAtomicFloat${operation}`,
    `template <typename Pointer>
static inline uint spvAtomicFloat${operation}(Pointer object, float value)
{
    uint seen = atomic_load_explicit(object, ${RELAXED});
    while (!atomic_compare_exchange_weak_explicit(object, &seen, as_type<uint>(${updated}), ${RELAXED}, ${RELAXED})) {
    }
    return seen;
}`,
  );
}

function memoryFlags(semantics: number): string {
  const flags: string[] = [];
  if (semantics & (MemorySemantics.UniformMemory | MemorySemantics.CrossWorkgroupMemory)) flags.push("device");
  if (semantics & (MemorySemantics.WorkgroupMemory | MemorySemantics.SubgroupMemory)) flags.push("threadgroup");
  // An image's atomics may live in a buffer.
  if (semantics & MemorySemantics.ImageMemory) flags.push(...(flags[0] === "device" ? [] : ["device"]), "texture");
  return flags.map((flag) => `mem_flags::mem_${flag}`).join(" | ") || "mem_flags::mem_none";
}

export function translateBarrier(cx: Translation, opcode: Op): void {
  const { fn, options } = cx;
  const isControl = opcode === Op.ControlBarrier;
  const semantics = cx.constantAt(isControl ? 3 : 2) | fn.fence;
  const next = cx.words[cx.end] & 0xffff;
  const isHandedOn = !isControl && (next === Op.ControlBarrier || next === Op.MemoryBarrier) && options.version < 30200;
  fn.fence = isHandedOn ? semantics : 0;
  if (isHandedOn) return;
  const flags = memoryFlags(semantics);
  const scope = cx.constantAt(1);
  if (!isControl && options.version >= 30200) {
    fence(cx, semantics, scope);
  } else if (cx.hooks.stage !== "compute") {
    if (isControl) cx.lacks("control barriers outside a compute shader");
    cx.needsVersion(30200, "a memory barrier outside a compute shader");
  } else {
    // Not every thread need reach a memory barrier, so it must not wait for the whole threadgroup.
    cx.statement(`${isControl && scope !== Scope.Subgroup ? "threadgroup" : "simdgroup"}_barrier(${flags})`);
  }
}
