// Textures and samplers. Each is a handle that the lifter follows, and becomes a variable where it is first used.
import type { MetalInput } from "../../pipeline/metal-function.ts";
import type { Id } from "../../spirv/edit/editor.ts";
import { AddressSpace, type Type, TypeKind } from "../bitcode/types.ts";
import type { Value } from "../lift/values.ts";
import { slotOf } from "./constants.ts";
import { type EntryContext, FirstBinding } from "./context.ts";
import { badMetadata, type Declaration } from "./metadata.ts";

const MAX_TEXTURES = 128;
const MAX_SAMPLERS = 16;
export const HANDLE_BYTES = 8;

/** What a handle means. The handle's offset is the index into an array. */
export class Descriptor {
  /** By the type of an element. Atomics need a type of their own. */
  readonly variables = new Map<Id, Id>();

  constructor(
    readonly input: MetalInput,
    readonly binding: number,
    readonly count: number,
  ) {}
}

export function newHandle(
  cx: EntryContext,
  declaration: Declaration,
  input: MetalInput,
  binding: number,
  count: number,
): Value {
  Object.assign(input, { set: cx.set, binding, count });
  if (declaration.kind === "air.texture") input.access = declaration.oneOf(["read", "write", "read_write"]) ?? "sample";
  return cx.lifter.handle(new Descriptor(input, binding, count));
}

/** Fills memory with the handles of an array's elements. */
export function storeHandles({ lifter }: EntryContext, memory: Value, handle: Value, count: number): void {
  for (let index = 0; index < count; index++)
    lifter.store(lifter.advance(memory, index * HANDLE_BYTES), lifter.advance(handle, index));
}

export function opaqueArgument(cx: EntryContext, declaration: Declaration, input: MetalInput, type: Type): Value {
  const isTexture = declaration.kind === "air.texture";
  const { index, count } = slotOf(cx, declaration, isTexture ? MAX_TEXTURES : MAX_SAMPLERS);
  if (type.kind !== TypeKind.Pointer) badMetadata(`${declaration.label} is no pointer`);
  input.index = index;
  const handle = newHandle(
    cx,
    declaration,
    input,
    (isTexture ? FirstBinding.Texture : FirstBinding.Sampler) + index,
    count,
  );
  if (type.addressSpace !== AddressSpace.Thread) return handle;
  // An array comes as a pointer to the thread's own copy.
  const array = cx.lifter.local(count * HANDLE_BYTES);
  storeHandles(cx, array, handle, count);
  return array;
}
