import type { Value } from "../ir/code.ts";
import { Access, LaneOp, Part, Space, spaceOf } from "../lane/ops.ts";
import { MemoryAccess } from "../spirv/enums.generated.ts";
import { memoryOperandWords } from "../spirv/opcodes.ts";
import { Kind } from "../spirv/type-kind.ts";
import type { Lowering } from "./context.ts";
import { readInput } from "./inputs.ts";
import { loadMemory, storeMemory } from "./memory.ts";
import { handleOf, type Pointer, partsOf, pointerOf, Target } from "./pointer.ts";
import { loadSlots, selectParts, storeSlots } from "./slots.ts";
import { sameShape } from "./types.ts";

const SHARED_WITH_OTHERS =
  MemoryAccess.MakePointerAvailable | MemoryAccess.MakePointerVisible | MemoryAccess.NonPrivatePointer;

export function lowerLoad(cx: Lowering): void {
  const pointer = pointerOf(cx, cx.pointerAt(3));
  cx.checkValueSize(pointer.type);
  if (!sameShape(pointer.type, cx.resultType)) cx.wrongResultType();
  cx.define(load(cx, pointer, cx.hasWord(4) ? cx.word(4) : 0));
}

export function lowerStore(cx: Lowering): void {
  const pointer = pointerOf(cx, cx.pointerAt(1));
  store(cx, pointer, partsOf(cx, cx.shaped(cx.word(2), pointer.type)), cx.hasWord(3) ? cx.word(3) : 0);
}

export function lowerCopyMemory(cx: Lowering): void {
  const target = pointerOf(cx, cx.pointerAt(1));
  const source = pointerOf(cx, cx.pointerAt(2));
  cx.checkValueSize(source.type);
  if (!sameShape(target.type, source.type)) cx.wrongType(cx.word(2));
  // Each side may have a mask of its own. Applying both to both errs on the safe side.
  const first = cx.hasWord(3) ? cx.word(3) : 0;
  const next = 3 + memoryOperandWords(first);
  const mask = first | (cx.hasWord(next) ? cx.word(next) : 0);
  store(cx, target, load(cx, source, mask), mask);
}

function accessOf({ access }: Pointer, mask: MemoryAccess): number {
  const space = spaceOf(access);
  if (access & Access.Constant || space === Space.Scratch) return access & ~Access.Coherent;
  const isCoherent =
    mask & (space === Space.Shared ? MemoryAccess.Volatile : MemoryAccess.Volatile | SHARED_WITH_OTHERS);
  return isCoherent ? access | Access.Coherent : access;
}

function load(cx: Lowering, pointer: Pointer, mask: MemoryAccess): readonly Value[] {
  switch (pointer.target) {
    case Target.Slots:
      return loadSlots(cx, pointer);
    case Target.Memory:
      return loadMemory(cx, pointer, accessOf(pointer, mask));
    case Target.Input:
      return selectParts(cx, pointer, (part) => readInput(cx, pointer, part));
    case Target.Descriptors:
      return loadHandles(cx, pointer);
    default:
      return cx.invalid("a texel pointer serves atomics only");
  }
}

export function store(cx: Lowering, pointer: Pointer, parts: readonly Value[], mask: MemoryAccess): void {
  cx.spend(parts.length);
  if (pointer.target === Target.Slots) storeSlots(cx, pointer, parts);
  else if (pointer.target === Target.Memory) storeMemory(cx, pointer, accessOf(pointer, mask), parts);
  else cx.invalid("the pointer cannot be written through");
}

function loadHandles(cx: Lowering, { type, resource, element }: Pointer): Value[] {
  const { b } = cx;
  let leaf = type;
  while (leaf.isArray) leaf = leaf.element;
  if (leaf.kind === Kind.Struct) cx.fail("unsupported/pointer", "an array of buffers cannot be loaded whole");
  const count = type.parts / leaf.parts;
  const first = b.withConstant(LaneOp.IMul, element, count);
  const parts: Value[] = [];
  for (let i = 0; i < count; i++) {
    const index = b.withConstant(LaneOp.IAdd, first, i);
    parts.push(handleOf(cx, resource, index));
    if (leaf.kind === Kind.SampledImage) parts.push(handleOf(cx, resource, index, Part.Sampler));
  }
  return parts;
}
