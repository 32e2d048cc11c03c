/** Variables: what each storage class may hold. */

import { BuiltIn, Capability, Decoration, Op, StorageClass } from "../spirv/enums.generated.ts";
import type { Rules, Validation } from "./context.ts";
import { needType } from "./expectations.ts";
import { isImported } from "./functions.ts";
import { allowsVariablePointer, hasLogicalPointers } from "./pointers.ts";
import { needCapability } from "./requirements.ts";
import {
  hasBuiltInMembers,
  isDescriptorStorage,
  isInterface,
  isLaidOut,
  isPrivate,
  refusesLayout,
  storageName,
} from "./storage.ts";
import { Holds, Is, Role } from "./traits.ts";

function checkInitializer(v: Validation, value: number, storage: StorageClass, type: number): void {
  const global = v.isVariable(value) && v.blocks[value] === 0;
  if (!global && !v.isConstant(value))
    v.reject(`the initializer ${v.name(value)} must be a constant or a global variable`);
  needType(v, "the initializer", v.types[value], type);
  v.need(!isImported(v, v.word(2)), "an imported variable has no initializer");
  if (v.vulkan && storage === StorageClass.Workgroup) {
    v.need(
      v.op(value) === Op.ConstantNull,
      "a Workgroup variable's initializer must be OpConstantNull",
      "OpVariable-04734",
    );
  } else if (
    v.vulkan
      ? !isPrivate(storage) && storage !== StorageClass.Output
      : storage === StorageClass.Input ||
        storage === StorageClass.PushConstant ||
        storage === StorageClass.TaskPayloadWorkgroupEXT
  ) {
    v.reject(`a variable in ${storageName(storage)} storage has no initializer`, "OpVariable-04651");
  }
}

/** The capability that lets a storage class hold numbers of 8 or 16 bits, if there is one. */
function narrowCapability(v: Validation, storage: StorageClass, type: number, bytes: boolean): Capability | undefined {
  const buffer = bytes ? Capability.StorageBuffer8BitAccess : Capability.StorageBuffer16BitAccess;
  switch (storage) {
    case StorageClass.StorageBuffer:
    case StorageClass.PhysicalStorageBuffer:
      return buffer;
    case StorageClass.Uniform:
      if (v.decorations.has(v.unarrayed(type), Decoration.BufferBlock)) return buffer;
      return bytes ? Capability.UniformAndStorageBuffer8BitAccess : Capability.UniformAndStorageBuffer16BitAccess;
    case StorageClass.PushConstant:
      return bytes ? Capability.StoragePushConstant8 : Capability.StoragePushConstant16;
    case StorageClass.Workgroup:
      return bytes
        ? Capability.WorkgroupMemoryExplicitLayout8BitAccessKHR
        : Capability.WorkgroupMemoryExplicitLayout16BitAccessKHR;
    default:
      return !bytes && isInterface(storage) ? Capability.StorageInputOutput16 : undefined;
  }
}

function checkNarrow(v: Validation, storage: StorageClass, type: number): void {
  const holds = v.holds[type];
  const need = (what: string, arithmetic: Capability): void => {
    const stored = narrowCapability(v, storage, type, arithmetic === Capability.Int8);
    needCapability(
      v,
      `${what} in ${storageName(storage)} storage`,
      ...(stored === undefined ? [] : [stored]),
      arithmetic,
    );
  };
  if (holds & Holds.Int8) need("an 8-bit integer", Capability.Int8);
  if (holds & Holds.Int16) need("a 16-bit integer", Capability.Int16);
  if (holds & Holds.Float16) need("a 16-bit float", Capability.Float16);
}

function checkBooleans(v: Validation, storage: StorageClass, type: number): void {
  if (isPrivate(storage) || storage === StorageClass.Workgroup || storage === StorageClass.CrossWorkgroup) return;
  if (storage === StorageClass.UniformConstant) return;
  if (isInterface(storage)) {
    const builtIn = v.decorations.has(v.word(2), Decoration.BuiltIn) || hasBuiltInMembers(v, v.innermost(type));
    v.need(builtIn, "only a built-in input or output may hold a boolean", "Input-07290");
  } else if (storage <= StorageClass.StorageBuffer || storage === StorageClass.ShaderRecordBufferKHR) {
    v.reject(`${storageName(storage)} storage cannot hold a boolean`);
  }
}

function checkRuntimeArray(v: Validation, storage: StorageClass, type: number): void {
  const vuid = "OpTypeRuntimeArray-04680";
  const isBuffer = storage === StorageClass.StorageBuffer || storage === StorageClass.Uniform;
  if (v.is[type] & Is.RuntimeArray) {
    if (storage === StorageClass.NodePayloadAMDX) return;
    v.need(
      v.has(Capability.RuntimeDescriptorArray),
      "a variable that is a runtime array needs RuntimeDescriptorArray",
      vuid,
    );
    v.need(isBuffer || storage === StorageClass.UniformConstant, "only descriptors can form a runtime array", vuid);
  } else if (v.is[type] & Is.Struct && v.is[v.field(type, v.counts[type] + 1)] & Is.RuntimeArray) {
    v.need(isBuffer, "only a buffer can end with a runtime array", vuid);
  }
}

function checkVulkanContent(v: Validation, storage: StorageClass, type: number): void {
  const holds = v.holds[type];
  const element = v.unarrayed(type);
  if (storage === StorageClass.UniformConstant) {
    v.need(
      v.is[element] & Is.Handle,
      "UniformConstant storage holds only images, samplers and the like, or an array of them",
      "UniformConstant-04655",
    );
  } else if (storage === StorageClass.Uniform || storage === StorageClass.StorageBuffer) {
    v.need(v.is[element] & Is.Struct, "a buffer must be a struct, or an array of structs", "Uniform-06807");
    if (storage === StorageClass.Uniform)
      v.need(holds & Holds.Block, "a Uniform struct must be a Block or a BufferBlock", "Uniform-06676");
    else
      v.need(
        holds & Holds.Block && !v.decorations.has(element, Decoration.BufferBlock),
        "a StorageBuffer struct must be a Block",
        "PushConstant-06675",
      );
  } else if (storage === StorageClass.PushConstant) {
    v.need(v.is[type] & Is.Struct, "push constants must be a struct", "PushConstant-06808");
    v.need(
      holds & Holds.Block && !v.decorations.has(type, Decoration.BufferBlock),
      "a PushConstant struct must be a Block",
      "PushConstant-06675",
    );
  }
  if (isInterface(storage)) {
    v.need((holds & Holds.BFloat16) === 0, "an input or output cannot hold a bfloat16", "OpTypeFloat-10370");
    v.need((holds & Holds.Float8) === 0, "an input or output cannot hold an 8-bit float", "OpTypeFloat-10823");
  } else if (v.is[type] & Is.Struct) {
    v.need((holds & Holds.Invariant) === 0, "only an input or output may have Invariant members", "Invariant-04677");
  }
  if (holds & Holds.RuntimeArray) checkRuntimeArray(v, storage, type);
  if (holds & Holds.Layout && refusesLayout(v, storage)) {
    v.reject(`a type in ${storageName(storage)} storage cannot have Block, Offset or stride decorations`, "None-10684");
  }
  if (holds & Holds.LongVector) {
    const allowed =
      isPrivate(storage) ||
      isLaidOut(v, storage) ||
      storage === StorageClass.Workgroup ||
      storage === StorageClass.ShaderRecordBufferKHR;
    v.need(allowed, "this storage class holds no vectors of more than 4 components", "Type-12297");
  }
  if (holds & Holds.UnsizedVector && isLaidOut(v, storage))
    v.reject("a vector's length must be fixed where the layout is explicit", "Function-12294");
}

function checkContent(v: Validation, storage: StorageClass, type: number): void {
  const holds = v.holds[type];
  if (holds & Holds.Bool) checkBooleans(v, storage, type);
  if (holds & Holds.Narrow) checkNarrow(v, storage, type);
  if (holds & Holds.Cooperative)
    v.need(isPrivate(storage), "a cooperative type must be in Function or Private storage");
  if (holds & Holds.LogicalPointer && hasLogicalPointers(v)) {
    const allowed =
      v.is[type] & Is.Pointer
        ? allowsVariablePointer(v, v.storageOf(type))
        : v.has(Capability.VariablePointersStorageBuffer);
    v.need(allowed, "the capabilities let no variable hold this pointer");
    v.need(isPrivate(storage), "a variable that holds a logical pointer must be in Function or Private storage");
  }
  if (v.vulkan) checkVulkanContent(v, storage, type);
}

function checkUntyped(v: Validation, storage: StorageClass, type: number): void {
  if (type !== 0) {
    if ((v.roles[type] & Role.Type) === 0) v.reject(`${v.name(type)} is not a type`);
    if (storage === StorageClass.Workgroup && isLaidOut(v, storage))
      v.need(v.decorations.has(type, Decoration.Block), "an untyped Workgroup variable must be a Block");
    return;
  }
  v.need(!isPrivate(storage) && storage !== StorageClass.Workgroup, "this storage class needs a data type");
  if (!v.vulkan) return;
  const builtIn = v.decorations.value(v.word(2), Decoration.BuiltIn);
  const vuid = storage === StorageClass.UniformConstant ? "OpUntypedVariableKHR-11347" : "OpUntypedVariableKHR-11167";
  v.need(
    builtIn === BuiltIn.SamplerHeapEXT || builtIn === BuiltIn.ResourceHeapEXT,
    "only a descriptor heap has no data type",
    vuid,
  );
}

function checkBinding(v: Validation, id: number): void {
  const { decorations } = v;
  if (decorations.has(id, Decoration.DescriptorSet) && decorations.has(id, Decoration.Binding)) return;
  if (v.has(Capability.DescriptorHeapEXT) && decorations.has(id, Decoration.BuiltIn)) return;
  v.note(v.at, "variable", `${v.name(id)} needs both DescriptorSet and Binding`, "UniformConstant-06677");
}

function checkVariable(v: Validation): void {
  const id = v.word(2);
  const storage: StorageClass = v.word(3);
  const typed = v.opcode === Op.Variable;
  if (typed) v.need(v.op(v.word(1)) === Op.TypePointer, "a variable's type must be an OpTypePointer");
  else v.need(v.op(v.word(1)) === Op.TypeUntypedPointerKHR, "the type must be an untyped pointer");
  v.need(v.storageOf(v.word(1)) === storage, "the storage class differs from the pointer type's");
  v.need(
    (storage === StorageClass.Function) === (v.function !== undefined),
    "variables in functions, and only those, are in Function storage",
  );
  v.need(
    storage !== StorageClass.Generic && storage !== StorageClass.PhysicalStorageBuffer,
    "this storage class has no variables",
  );
  v.types[id] = v.word(1);
  const type = v.contentOf(id);
  if (!typed) checkUntyped(v, storage, type);
  const initializer = typed ? 4 : 5;
  if (v.length > initializer) checkInitializer(v, v.word(initializer), storage, type);
  if (type !== 0) checkContent(v, storage, type);
  const { maxLocalVariables, maxGlobalVariables } = v.settings;
  if (v.function !== undefined) {
    if (v.function.variables++ === maxLocalVariables)
      v.note(v.at, "limit", `a function has more than ${maxLocalVariables} variables`);
  } else {
    if (v.globals.length === maxGlobalVariables)
      v.note(v.at, "limit", `there are more than ${maxGlobalVariables} global variables`);
    if (v.vulkan && isDescriptorStorage(storage)) checkBinding(v, id);
    v.globals.push(id);
    v.roles[id] |= Role.Stored;
  }
}

export function variableRules(): Rules {
  return [[[Op.Variable, Op.UntypedVariableKHR], checkVariable]];
}
