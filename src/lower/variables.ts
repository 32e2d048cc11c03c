import { NONE, type Value } from "../ir/code.ts";
import { Access, Barrier, LaneOp, Space, Type } from "../lane/ops.ts";
import type { Resource } from "../lane/shader.ts";
import { imageDescriptorType } from "../pipeline/image-descriptor.ts";
import type { DescriptorType } from "../pipeline/state.ts";
import { alignUp } from "../semantics/integer.ts";
import { type Decorated, decorationsOf } from "../spirv/decorated.ts";
import { Decoration, Op, StorageClass } from "../spirv/enums.generated.ts";
import { enumerantName } from "../spirv/grammar.ts";
import { Kind } from "../spirv/type-kind.ts";
import { store } from "./access.ts";
import { localIndex } from "./built-ins.ts";
import { type Lowering, NO_PARTS } from "./context.ts";
import { describeInterface, type InterfacePart } from "./interface.ts";
import { enterElement, enterMember, memoryPointer, Pointer, partsOf, strideOf, Target } from "./pointer.ts";
import { MAX_VALUE_PARTS, type ShaderType } from "./types.ts";

const MAX_MEMORY_BYTES = 1 << 24;
const BOUND_STORAGE = [StorageClass.Uniform, StorageClass.UniformConstant, StorageClass.StorageBuffer];
const NOT_INTERFACE: readonly InterfacePart[] = [];

/** Declares the OpVariable at hand, in a function. */
export function declareLocal(cx: Lowering): Pointer {
  if (cx.word(3) !== StorageClass.Function) cx.invalid("a variable in a function must have Function storage");
  const type = pointeeType(cx);
  const pointer = declarePrivate(cx, type, undefined);
  cx.bind(cx.resultId, cx.resultType, NO_PARTS, pointer);
  if (cx.hasWord(4)) store(cx, pointer, initializer(cx, type), 0);
  return pointer;
}

/** Declares the OpVariable at hand, at module level. It makes no instructions, since it is valid everywhere. */
export function declareGlobal(cx: Lowering): void {
  cx.bind(cx.resultId, cx.resultType, NO_PARTS, globalPointer(cx, cx.word(3)));
}

function pointeeType(cx: Lowering): ShaderType {
  if (cx.resultType.kind !== Kind.Pointer) cx.wrongResultType();
  const type = cx.type(cx.resultType.pointeeId);
  if (type.unsized && !BOUND_STORAGE.includes(cx.word(3)))
    cx.invalid("only a buffer or a descriptor array can have no length");
  return type;
}

function initializer(cx: Lowering, type: ShaderType): readonly Value[] {
  return partsOf(cx, cx.shaped(cx.word(4), type));
}

function globalPointer(cx: Lowering, storage: StorageClass): Pointer {
  const type = pointeeType(cx);
  switch (storage) {
    case StorageClass.Private:
      return declarePrivate(cx, type, cx.hasWord(4) ? initializer(cx, type) : undefined);
    case StorageClass.Input: {
      const pointer = new Pointer(Target.Input, type);
      pointer.variable = { id: cx.resultId, type, firstSlot: -1, interface: describeInterface(cx, type, true) };
      return pointer;
    }
    case StorageClass.Output: {
      const parts = describeInterface(cx, type, false);
      const pointer = inSlots(cx, type, cx.hasWord(4) ? initializer(cx, type) : undefined, parts);
      if (pointer.variable) cx.outputs.push(pointer.variable);
      return pointer;
    }
    case StorageClass.Workgroup:
      return declareShared(cx, type);
    case StorageClass.PushConstant: {
      const pointer = memoryPointer(type, Space.Push | Access.Constant, true);
      cx.shader.pushConstantBytes = Math.max(cx.shader.pushConstantBytes, alignUp(extentOf(cx, pointer), 4));
      return pointer;
    }
    case StorageClass.Uniform:
    case StorageClass.UniformConstant:
    case StorageClass.StorageBuffer:
      return declareResource(cx, type, storage);
    default:
      return cx.fail(
        "unsupported/storage",
        `the storage class ${enumerantName("StorageClass", storage)} is not supported`,
      );
  }
}

function declarePrivate(cx: Lowering, type: ShaderType, initial: readonly Value[] | undefined): Pointer {
  if (type.parts > MAX_VALUE_PARTS) cx.inMemory.add(cx.resultId);
  if (!cx.inMemory.has(cx.resultId)) return inSlots(cx, type, initial, NOT_INTERFACE);
  // A callee's variables share a place from call to call, since two calls of one function never overlap.
  let start = cx.scratchPlaces.get(cx.resultId);
  if (start === undefined) {
    start = cx.shader.scratchBytes;
    cx.scratchPlaces.set(cx.resultId, start);
    cx.shader.scratchBytes = checkedSize(cx, start + alignUp(type.packedBytes, 4));
  }
  return memoryPointer(type, Space.Scratch, false, start);
}

function inSlots(
  cx: Lowering,
  type: ShaderType,
  initial: readonly Value[] | undefined,
  parts: readonly InterfacePart[],
): Pointer {
  const { variables } = cx.flow;
  const pointer = new Pointer(Target.Slots, type);
  pointer.variable = { id: cx.resultId, type, firstSlot: variables.count, interface: parts };
  if (initial?.some((part) => !cx.b.isConstant(part))) cx.invalid("the initializer must be a constant");
  for (const part of initial ?? cx.filled(type, false)) variables.add(part);
  cx.spend(type.parts);
  return pointer;
}

function checkedSize(cx: Lowering, bytes: number): number {
  if (bytes > MAX_MEMORY_BYTES) cx.fail("limit/variable-size", `variables take more than ${MAX_MEMORY_BYTES} bytes`);
  return bytes;
}

function declareShared(cx: Lowering, type: ShaderType): Pointer {
  const { shader } = cx;
  if (shader.stage !== "compute") cx.invalid("only a compute shader has shared memory");
  // Blocks with an explicit layout all overlay one another.
  const explicit = cx.declarations.has(type.id, Decoration.Block);
  const start = explicit ? 0 : alignUp(shader.sharedBytes, type.packedAlignment);
  const pointer = memoryPointer(type, Space.Shared, explicit, start);
  pointer.inherit(decorationsOf(cx.declarations, cx.resultId));
  if (explicit) cx.sharedIsExplicit = true;
  const end = explicit ? extentOf(cx, pointer) : start + type.packedBytes;
  shader.sharedBytes = checkedSize(cx, Math.max(shader.sharedBytes, alignUp(end, 4)));
  return pointer;
}

/** The offset just past the last byte that an explicitly laid out value takes. */
function extentOf(cx: Lowering, pointer: Pointer): number {
  const { type } = pointer;
  cx.spend(1);
  if (type.kind === Kind.Struct) {
    const ends = type.members.map((_, index) => {
      const member = pointer.copy();
      enterMember(cx, member, index);
      return extentOf(cx, member);
    });
    return checkedSize(
      cx,
      ends.reduce((most, end) => Math.max(most, end), pointer.constant),
    );
  }
  if (type.kind < Kind.Vector || type.kind > Kind.Struct) return pointer.constant + type.packedBytes;
  const last = pointer.copy();
  last.constant += Math.max(type.length - 1, 0) * strideOf(cx, pointer);
  enterElement(last);
  return checkedSize(cx, extentOf(cx, last));
}

function declareResource(cx: Lowering, type: ShaderType, storage: StorageClass): Pointer {
  const decorated: Decorated = decorationsOf(cx.declarations, cx.resultId);
  let leaf = type;
  let count = 1;
  for (; leaf.isArray; leaf = leaf.element) count *= leaf.length;
  const descriptorType = descriptorTypeOf(cx, leaf, storage);
  if (decorated.binding < 0) {
    cx.fail("invalid/binding", `${cx.name(cx.resultId)} has no Binding decoration`, "Give it a set and a binding.");
  }
  if (count > MAX_MEMORY_BYTES) cx.fail("limit/descriptors", `a binding has more than ${MAX_MEMORY_BYTES} descriptors`);

  const pointer = new Pointer(type.kind === Kind.Struct ? Target.Memory : Target.Descriptors, type);
  const { set, binding } = decorated;
  const resource: Resource = {
    set: Math.max(set, 0),
    binding,
    type: descriptorType,
    count,
    origin: cx.at,
    written: false,
  };
  pointer.resource = cx.shader.resources.push(resource) - 1;
  pointer.element = cx.b.constant(0);
  pointer.explicit = true;
  pointer.access = Space.Buffer | (descriptorType === "uniformBuffer" ? Access.Constant : 0);
  if (descriptorType !== "uniformBuffer") pointer.inherit(decorated);
  else if (cx.options.sizesBlocks && leaf === type) resource.bytes = extentOf(cx, pointer);
  // Another variable may then write the same memory.
  if (cx.declarations.has(cx.resultId, Decoration.Aliased)) resource.written = true;
  if (leaf.image && pointer.access & Access.Coherent) cx.hasCoherentImages = true;
  return pointer;
}

function descriptorTypeOf(cx: Lowering, type: ShaderType, storage: StorageClass): DescriptorType {
  if (storage !== StorageClass.UniformConstant) {
    if (type.kind !== Kind.Struct) cx.invalid("a buffer must be a struct, or an array of structs");
    const isStorage = storage === StorageClass.StorageBuffer || cx.declarations.has(type.id, Decoration.BufferBlock);
    return isStorage ? "storageBuffer" : "uniformBuffer";
  }
  if (type.kind === Kind.Sampler) return "sampler";
  if (!type.image) {
    const message = `${cx.name(cx.resultId)} is a uniform outside a block, which is OpenGL's way and not Vulkan's`;
    cx.fail("unsupported/storage", message, "Put it in a uniform block.");
  }
  return imageDescriptorType(type.image, type.kind === Kind.SampledImage);
}

/** Runs the initializers that take instructions, and declares the outputs that have one. */
export function initializeGlobals(cx: Lowering, isInInterface: (id: number, storage: StorageClass) => boolean): void {
  let clearsShared = false;
  for (const id of cx.declarations.initializedVariables) {
    cx.seek(cx.module.definitions[id]);
    const storage: StorageClass = cx.word(3);
    if (storage !== StorageClass.Private && !isInInterface(id, storage)) continue;
    if (storage === StorageClass.Output) {
      cx.operand(id);
    } else if (storage === StorageClass.Workgroup && cx.shader.stage === "compute") {
      if ((cx.words[cx.module.definitions[cx.word(4)] ?? 0] & 0xffff) !== Op.ConstantNull) {
        cx.invalid("shared memory can be initialized only with OpConstantNull");
      }
      cx.operand(id);
      clearsShared = true;
    } else if (storage === StorageClass.Private && cx.inMemory.has(id)) {
      const pointer = cx.operand(id).pointer as Pointer;
      store(cx, pointer, initializer(cx, pointer.type), 0);
    }
  }
  if (clearsShared && cx.shader.sharedBytes > 0) clearShared(cx);
}

/** Clears the shared memory declared so far. Invocations past its end clear the last word again. */
function clearShared(cx: Lowering): void {
  const { b, shader } = cx;
  const step = 4 * shader.workgroupSize[0] * shader.workgroupSize[1] * shader.workgroupSize[2];
  const own = b.withConstant(LaneOp.Shl, localIndex(cx), 2);
  cx.flow.repeat([b.constant(0)], ([start]) => {
    const offset = b.withConstant(LaneOp.UMin, b.binary(LaneOp.IAdd, start, own), shader.sharedBytes - 4);
    b.store(Space.Shared, NONE, offset, 0, b.constant(0));
    const next = b.withConstant(LaneOp.IAdd, start, step);
    return { done: b.not(b.withConstant(LaneOp.ULt, next, shader.sharedBytes)), next: [next] };
  });
  b.row(LaneOp.Barrier, Type.Void, Barrier.Execution | Barrier.Shared);
}
