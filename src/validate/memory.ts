/** Loads, stores and copies, and their memory operands. */

import { Capability, Decoration, MemoryAccess, Op, StorageClass } from "../spirv/enums.generated.ts";
import { logicallyMatch } from "./composites.ts";
import type { Rules, Validation } from "./context.ts";
import { expectOperand, INT, needType, pointerAt } from "./expectations.ts";
import { onlyIn, Stage } from "./stages.ts";
import { storageName } from "./storage.ts";
import { checkMemoryScope } from "./synchronization.ts";
import { Holds, Is, Role } from "./traits.ts";

const WRITES_HIT_ATTRIBUTE = onlyIn(
  Stage.All & ~(Stage.AnyHit | Stage.ClosestHit),
  "writing a hit attribute",
  "HitAttributeKHR-04703",
);
const READS_OUTPUT = onlyIn(Stage.All & ~Stage.MeshEXT, "reading an output", "MeshEXT-07107");

export enum Access {
  Read = 1,
  Write = 2,
}

function largestScalar(v: Validation, type: number): number {
  const holds = v.holds[type];
  if (holds & (Holds.Bits64 | Holds.Address)) return 8;
  return holds & Holds.Bits32 ? 4 : holds & (Holds.Int16 | Holds.Float16 | Holds.BFloat16) ? 2 : 1;
}

function isShared(storage: StorageClass): boolean {
  return (
    storage === StorageClass.Uniform ||
    storage === StorageClass.Workgroup ||
    storage === StorageClass.CrossWorkgroup ||
    storage === StorageClass.Generic ||
    storage === StorageClass.Image ||
    storage === StorageClass.StorageBuffer ||
    storage === StorageClass.PhysicalStorageBuffer ||
    storage === StorageClass.TaskPayloadWorkgroupEXT
  );
}

/** Checks the memory operands that start at word `index`, if there are any, and returns the word after them. */
export function checkMemoryOperands(v: Validation, index: number, pointer: number, access: number, data = 0): number {
  const mask = index < v.length ? v.word(index) : 0;
  const storage = v.storageOf(pointer);
  const physical = storage === StorageClass.PhysicalStorageBuffer;
  let next = index + 1;
  if (mask & MemoryAccess.Aligned) {
    const alignment = v.word(next++);
    v.need(alignment !== 0 && (alignment & (alignment - 1)) === 0, "the alignment must be a power of two");
    if (physical && alignment < largestScalar(v, data)) {
      v.reject(
        `the alignment must be at least ${largestScalar(v, data)}, the size of the largest scalar`,
        "PhysicalStorageBuffer64-06314",
      );
    }
  } else v.need(!physical, "an access through an address must be Aligned", "PhysicalStorageBuffer64-04708");
  if (mask & MemoryAccess.MakePointerAvailable) {
    v.need(access & Access.Write, "MakePointerAvailable is only for writes");
    checkMemoryScope(v, v.word(next++));
  }
  if (mask & MemoryAccess.MakePointerVisible) {
    v.need(access & Access.Read, "MakePointerVisible is only for reads");
    checkMemoryScope(v, v.word(next++));
  }
  if (mask & MemoryAccess.NonPrivatePointer)
    v.need(isShared(storage), "NonPrivatePointer needs memory that invocations share");
  else
    v.need(
      (mask & (MemoryAccess.MakePointerAvailable | MemoryAccess.MakePointerVisible)) === 0,
      "availability and visibility need NonPrivatePointer",
    );
  return next;
}

function checkNarrowAccess(v: Validation, type: number): void {
  if ((v.holds[type] & Holds.Narrow) === 0) return;
  v.need(
    v.is[type] & (Is.Scalar | Is.Vector | Is.Matrix),
    "the capabilities let 8-bit and 16-bit data move only as scalars, vectors and matrices",
  );
}

function checkLoad(v: Validation): void {
  const pointer = pointerAt(v, 3);
  const type = v.word(1);
  if (v.pointee(pointer) !== 0) needType(v, "the result", type, v.pointee(pointer));
  else v.laidOut.push(type, v.storageOf(pointer), v.at);
  v.need(
    (v.holds[type] & Holds.RuntimeArray) === 0 || v.settings.beforeHlslLegalization,
    "a runtime array cannot be loaded",
  );
  checkMemoryOperands(v, 4, pointer, Access.Read, type);
  checkNarrowAccess(v, type);
  if (v.vulkan && v.storageOf(pointer) === StorageClass.Output) v.limitStages(READS_OUTPUT);
}

function haveSameOffsets(v: Validation, a: number, b: number): boolean {
  const { decorations } = v;
  for (let i = 0; i < v.counts[a]; i++) {
    const first = decorations.value(decorations.member(a, i), Decoration.Offset);
    const second = decorations.value(decorations.member(b, i), Decoration.Offset);
    if (first >= 0 && second >= 0 && first !== second) return false;
  }
  return true;
}

function checkWritable(v: Validation, id: number, storage: StorageClass): void {
  switch (storage) {
    case StorageClass.UniformConstant:
    case StorageClass.Input:
    case StorageClass.PushConstant:
    case StorageClass.ShaderRecordBufferKHR:
      v.reject(`${storageName(storage)} storage is read-only`);
      break;
    case StorageClass.HitAttributeKHR:
      v.limitStages(WRITES_HIT_ATTRIBUTE);
      break;
    case StorageClass.Uniform: {
      const root = v.roots[id];
      const uniform =
        v.vulkan && v.isVariable(root) && v.decorations.has(v.unarrayed(v.contentOf(root)), Decoration.Block);
      v.need(!uniform, "a uniform block is read-only", "Uniform-06925");
    }
  }
}

function checkStore(v: Validation): void {
  const pointer = pointerAt(v, 1);
  const wanted = v.pointee(pointer);
  const type = v.typeAt(2);
  checkWritable(v, v.word(1), v.storageOf(pointer));
  v.need(v.op(type) !== Op.TypeVoid, "a void result cannot be stored");
  v.need(
    (v.roles[v.word(2)] & Role.InMatrix) === 0 || v.settings.relaxLogicalPointer,
    "a variable pointer cannot point into a matrix",
  );
  if (wanted === 0) v.laidOut.push(type, v.storageOf(pointer), v.at);
  else if (type !== wanted) {
    const relaxed = v.settings.relaxStructStore && v.is[type] & Is.Struct;
    if (!relaxed || !logicallyMatch(v, type, wanted, (a, b) => haveSameOffsets(v, a, b)))
      needType(v, "the value", type, wanted);
  }
  checkMemoryOperands(v, 3, pointer, Access.Write, type);
  checkNarrowAccess(v, type);
  if (v.vulkan && v.holds[type] & Holds.Descriptor && !v.settings.beforeHlslLegalization) {
    v.need(
      v.has(Capability.BindlessTextureNV),
      "images, samplers and acceleration structures cannot be stored",
      "OpTypeImage-06924",
    );
  }
}

/** The fewest bytes that a shader can move in the storage class. */
function granule(v: Validation, storage: StorageClass): number {
  const pick = (bytes: Capability, halves: Capability): number => (v.has(bytes) ? 1 : v.has(halves) ? 2 : 4);
  if (v.has(Capability.Int8) || v.has(Capability.Int16)) return pick(Capability.Int8, Capability.Int16);
  if (storage === StorageClass.StorageBuffer)
    return pick(Capability.StorageBuffer8BitAccess, Capability.StorageBuffer16BitAccess);
  if (storage === StorageClass.Uniform)
    return pick(Capability.UniformAndStorageBuffer8BitAccess, Capability.UniformAndStorageBuffer16BitAccess);
  if (storage === StorageClass.PushConstant)
    return pick(Capability.StoragePushConstant8, Capability.StoragePushConstant16);
  if (storage !== StorageClass.Workgroup) return pick(Capability.Int8, Capability.StorageInputOutput16);
  return pick(
    Capability.WorkgroupMemoryExplicitLayout8BitAccessKHR,
    Capability.WorkgroupMemoryExplicitLayout16BitAccessKHR,
  );
}

function checkCopySize(v: Validation, target: number, source: number): void {
  expectOperand(v, 3, INT, "the size");
  const size = v.constantValue(v.word(3));
  v.need(size !== 0 && !v.isNegativeConstant(v.word(3)), "the size must be above 0");
  const unit = Math.max(granule(v, v.storageOf(target)), granule(v, v.storageOf(source)));
  if (v.shader && size > 0 && size % unit !== 0)
    v.reject(`with these capabilities the size must be a multiple of ${unit}`, "VUID-RuntimeSpirv-Size-11165");
}

function checkCopy(v: Validation): void {
  const target = pointerAt(v, 1);
  const source = pointerAt(v, 2);
  const type = v.pointee(target) || v.pointee(source);
  const start = v.opcode === Op.CopyMemory ? 3 : 4;
  if (v.opcode === Op.CopyMemorySized) checkCopySize(v, target, source);
  else {
    v.need(type !== 0 && v.op(type) !== Op.TypeVoid, "a pointer must say which type is copied");
    if (v.pointee(source) !== 0) needType(v, "the source's pointee", v.pointee(source), type);
    v.need((v.holds[type] & Holds.Narrow) === 0, "the capabilities do not let 8-bit and 16-bit data be copied");
  }
  const second = checkMemoryOperands(v, start, target, Access.Read | Access.Write);
  if (second >= v.length) checkMemoryOperands(v, start, source, Access.Read | Access.Write);
  else {
    v.need(v.minor >= 4, "separate operands for the source need SPIR-V 1.4");
    checkMemoryOperands(v, start, target, Access.Write);
    checkMemoryOperands(v, second, source, Access.Read);
  }
}

export function memoryRules(): Rules {
  return [
    [[Op.Load], checkLoad],
    [[Op.Store], checkStore],
    [[Op.CopyMemory, Op.CopyMemorySized], checkCopy],
  ];
}
