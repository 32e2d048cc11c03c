/** Storage classes and the blocks in them, which several families of rules ask about. */

import { Capability, Decoration, StorageClass } from "../spirv/enums.generated.ts";
import { enumerantName } from "../spirv/grammar.ts";
import type { Validation } from "./context.ts";
import { Is } from "./traits.ts";

export function storageName(storage: StorageClass): string {
  return enumerantName("StorageClass", storage);
}

export function isInterface(storage: StorageClass): boolean {
  return storage === StorageClass.Input || storage === StorageClass.Output;
}

export function isPrivate(storage: StorageClass): boolean {
  return storage === StorageClass.Function || storage === StorageClass.Private;
}

/** Whether a type's explicit layout is out of place in the storage class. */
export function refusesLayout(v: Validation, storage: StorageClass): boolean {
  if (isPrivate(storage)) return v.minor > 4;
  if (storage === StorageClass.UniformConstant) return !v.has(Capability.DescriptorHeapEXT);
  return storage === StorageClass.Workgroup && !isLaidOut(v, storage);
}

export function isDescriptorStorage(storage: StorageClass): boolean {
  return (
    storage === StorageClass.StorageBuffer ||
    storage === StorageClass.Uniform ||
    storage === StorageClass.UniformConstant ||
    storage === StorageClass.TileAttachmentQCOM
  );
}

/** Whether Vulkan lays the storage class out by Offset and stride decorations. */
export function isLaidOut(v: Validation, storage: StorageClass): boolean {
  if (storage === StorageClass.Workgroup) return v.has(Capability.WorkgroupMemoryExplicitLayoutKHR);
  return (
    storage === StorageClass.Uniform ||
    storage === StorageClass.StorageBuffer ||
    storage === StorageClass.PushConstant ||
    storage === StorageClass.PhysicalStorageBuffer
  );
}

export function isBlock(v: Validation, type: number): boolean {
  return v.decorations.has(type, Decoration.Block) || v.decorations.has(type, Decoration.BufferBlock);
}

export function hasBuiltInMembers(v: Validation, type: number): boolean {
  const isStruct = (v.is[type] & Is.Struct) !== 0 && v.counts[type] > 0;
  return isStruct && v.decorations.has(v.decorations.member(type, 0), Decoration.BuiltIn);
}
