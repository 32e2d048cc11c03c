/** Scopes, memory semantics, barriers and atomics. */
import { Capability, MemoryModel, MemorySemantics, Op, Scope, StorageClass } from "../spirv/enums.generated.ts";
import { type Rules, span, type Validation } from "./context.ts";
import { checkUint64, describeType, needType, pointerAt } from "./expectations.ts";
import { needCapability } from "./requirements.ts";
import { onlyIn, Stage } from "./stages.ts";
import { storageName } from "./storage.ts";
import { Is } from "./traits.ts";

const WORKGROUP_EXECUTION = onlyIn(Stage.Workgroups | Stage.Control, "the Workgroup execution scope", "None-04637");
const WORKGROUP_BARRIER = onlyIn(
  Stage.Workgroups | Stage.Control,
  "a barrier wider than a subgroup",
  "OpControlBarrier-04682",
);
const WORKGROUP_MEMORY = onlyIn(Stage.Workgroups | Stage.Control, "the Workgroup memory scope", "None-07321");
const WORKGROUP_MEMORY_GLSL = onlyIn(
  Stage.All & ~Stage.Control,
  "without the Vulkan memory model, the Workgroup memory scope",
  "ExecutionModel-07320",
);
const SHADER_CALL = onlyIn(Stage.Ray, "the ShaderCallKHR scope", "None-04640");
const EARLY_BARRIER = onlyIn(
  Stage.Compute | Stage.Control | Stage.Kernel | Stage.TaskNV | Stage.MeshNV,
  "before SPIR-V 1.3, a control barrier",
);

/** The value of a scope or of semantics, or -1 where it may be left to specialization. */
function controlValue(v: Validation, id: number, what: string): number {
  if (!v.isInt32(v.types[id])) v.reject(`the ${what} ${v.name(id)} must be a 32-bit integer`);
  const value = v.constantValue(id);
  if (value >= 0 || !v.shader) return value;
  const specializable = v.has(Capability.CooperativeMatrixNV) || v.has(Capability.CooperativeMatrixKHR);
  if (!specializable || !v.isConstant(id)) v.reject(`the ${what} ${v.name(id)} must be an OpConstant`);
  return value;
}

function scopeOf(v: Validation, id: number): number {
  const scope = controlValue(v, id, "scope");
  if (scope > Scope.ShaderCallKHR) v.reject(`${scope} is not a scope`);
  return scope;
}

export function checkExecutionScope(v: Validation, id: number, nonUniform = false): void {
  const scope = scopeOf(v, id);
  if (scope < 0 || scope === Scope.Subgroup) return;
  if (v.vulkan && nonUniform && v.settings.vulkanMinor > 0)
    v.reject("the execution scope must be Subgroup", "None-04642");
  if (v.vulkan || nonUniform)
    v.need(scope === Scope.Workgroup, "the execution scope must be Workgroup or Subgroup", "None-04636");
  if (v.vulkan) v.limitStages(v.opcode === Op.ControlBarrier ? WORKGROUP_BARRIER : WORKGROUP_EXECUTION);
}

export function checkMemoryScope(v: Validation, id: number): number {
  const scope = scopeOf(v, id);
  if (scope === Scope.QueueFamily) needCapability(v, "the QueueFamily scope", Capability.VulkanMemoryModel);
  if (scope === Scope.Device && v.has(Capability.VulkanMemoryModel))
    needCapability(v, "the Device scope", Capability.VulkanMemoryModelDeviceScope);
  if (!v.vulkan) return scope;
  v.need(scope !== Scope.CrossDevice, "Vulkan has no CrossDevice scope", "None-04638");
  if (scope === Scope.Subgroup && v.settings.vulkanMinor === 0) {
    v.need(
      v.has(Capability.SubgroupBallotKHR) || v.has(Capability.SubgroupVoteKHR),
      "in Vulkan 1.0, the Subgroup scope needs SubgroupBallotKHR or SubgroupVoteKHR",
      "SubgroupVoteKHR-07951",
    );
  }
  if (scope === Scope.ShaderCallKHR) v.limitStages(SHADER_CALL);
  if (scope === Scope.Workgroup) v.limitStages(WORKGROUP_MEMORY);
  if (scope === Scope.Workgroup && v.memoryModel === MemoryModel.GLSL450) v.limitStages(WORKGROUP_MEMORY_GLSL);
  return scope;
}

const ACQUIRES = MemorySemantics.Acquire | MemorySemantics.AcquireRelease;
const RELEASES = MemorySemantics.Release | MemorySemantics.AcquireRelease;
const ORDERS = ACQUIRES | RELEASES | MemorySemantics.SequentiallyConsistent;
const CLASSES =
  MemorySemantics.UniformMemory |
  MemorySemantics.WorkgroupMemory |
  MemorySemantics.ImageMemory |
  MemorySemantics.OutputMemory;
const OF_VULKAN_MODEL =
  MemorySemantics.OutputMemory | MemorySemantics.MakeAvailable | MemorySemantics.MakeVisible | MemorySemantics.Volatile;

function checkSemantics(v: Validation, id: number, scope: number): number {
  const bits = controlValue(v, id, "semantics");
  if (bits < 0) return bits;
  const { opcode } = v;
  const order = bits & ORDERS;
  if (bits & OF_VULKAN_MODEL) needCapability(v, "this memory semantics", Capability.VulkanMemoryModel);
  if (bits & MemorySemantics.UniformMemory) needCapability(v, "UniformMemory", Capability.Shader);
  v.need((order & (order - 1)) === 0, "the semantics have more than one memory order", "MemorySemantics-10865");
  if (v.vulkan || v.memoryModel === MemoryModel.Vulkan) {
    v.need(
      order !== MemorySemantics.SequentiallyConsistent,
      "Vulkan has no SequentiallyConsistent order",
      "MemorySemantics-10866",
    );
  }
  if (opcode === Op.AtomicStore || opcode === Op.AtomicFlagClear)
    v.need((order & ACQUIRES) === 0, "a store cannot acquire", "MemorySemantics-10867");
  if (opcode === Op.AtomicLoad) v.need((order & RELEASES) === 0, "a load cannot release", "MemorySemantics-10868");
  if (v.vulkan) {
    v.need(
      order !== 0 || opcode !== Op.MemoryBarrier,
      "a memory barrier needs a memory order",
      "MemorySemantics-10869",
    );
    v.need(order === 0 || bits & CLASSES, "a memory order needs a storage class to act on", "MemorySemantics-10870");
    v.need(
      order !== 0 || (bits & CLASSES) === 0,
      "storage classes in the semantics need a memory order",
      "MemorySemantics-10871",
    );
    v.need(order === 0 || scope !== Scope.Invocation, "the Invocation scope takes no memory order", "None-04641");
  }
  if (bits & MemorySemantics.MakeAvailable)
    v.need(order & RELEASES, "MakeAvailable needs a release", "MemorySemantics-10872");
  if (bits & MemorySemantics.MakeVisible)
    v.need(order & ACQUIRES, "MakeVisible needs an acquire", "MemorySemantics-10873");
  if (opcode === Op.MemoryBarrier || opcode === Op.ControlBarrier)
    v.need((bits & MemorySemantics.Volatile) === 0, "a barrier cannot be Volatile", "MemorySemantics-10874");
  return bits;
}

function checkUnequalSemantics(v: Validation, equal: number, unequal: number): void {
  if (unequal < 0) return;
  v.need((unequal & RELEASES) === 0, "a failed exchange cannot release", "UnequalMemorySemantics-10875");
  if (equal < 0) return;
  const stronger = unequal & MemorySemantics.Acquire ? (equal & ORDERS) === 0 : (unequal & ORDERS & ~equal) !== 0;
  v.need(!stronger, "a failed exchange cannot have the stronger order", "UnequalMemorySemantics-10876");
  if (!v.vulkan) return;
  v.need(
    (unequal & ~equal & CLASSES) === 0,
    "a failed exchange cannot order more storage classes",
    "UnequalMemorySemantics-10877",
  );
  v.need(
    (unequal & ~equal & MemorySemantics.MakeVisible) === 0,
    "a failed exchange cannot alone have MakeVisible",
    "UnequalMemorySemantics-10878",
  );
  v.need(
    ((unequal ^ equal) & MemorySemantics.Volatile) === 0,
    "both semantics must be Volatile, or neither",
    "UnequalMemorySemantics-10879",
  );
}

function checkAtomicType(v: Validation, type: number): void {
  const { opcode } = v;
  const width = v.width(type);
  const moves = opcode <= Op.AtomicExchange;
  const floats = opcode >= Op.AtomicFMinEXT;
  const halves =
    v.fits(type, Is.Vector, Is.Float) &&
    width === 16 &&
    v.counts[type] !== 3 &&
    (floats || opcode === Op.AtomicExchange);
  if (halves && v.has(Capability.AtomicFloat16VectorNV)) return;
  if (!v.fits(type, Is.Scalar, moves ? Is.Number : floats ? Is.Float : Is.Int) || v.is[type] & Is.Encoded) {
    v.reject(`this atomic does not work on ${describeType(v, type)}`);
  }
  if (width === 64 && v.is[type] & Is.Int) needCapability(v, "a 64-bit atomic", Capability.Int64Atomics);
  if (!floats) return;
  const capabilities =
    opcode === Op.AtomicFAddEXT
      ? [Capability.AtomicFloat16AddEXT, Capability.AtomicFloat32AddEXT, Capability.AtomicFloat64AddEXT]
      : [Capability.AtomicFloat16MinMaxEXT, Capability.AtomicFloat32MinMaxEXT, Capability.AtomicFloat64MinMaxEXT];
  needCapability(v, "this atomic", capabilities[width >> 5]);
}

const VULKAN_ATOMIC_STORAGE: readonly StorageClass[] = [
  StorageClass.Uniform,
  StorageClass.StorageBuffer,
  StorageClass.Workgroup,
  StorageClass.Image,
  StorageClass.PhysicalStorageBuffer,
  StorageClass.TaskPayloadWorkgroupEXT,
];

function checkAtomicStorage(v: Validation, storage: StorageClass): void {
  if (VULKAN_ATOMIC_STORAGE.includes(storage)) return;
  const universal =
    storage === StorageClass.CrossWorkgroup ||
    storage === StorageClass.Generic ||
    storage === StorageClass.AtomicCounter;
  if (!v.vulkan && (universal || (storage === StorageClass.Function && !v.shader))) return;
  v.reject(`atomics do not work on ${storageName(storage)} storage`, "None-04686");
}

function checkAtomic(v: Validation): void {
  const stores = v.opcode === Op.AtomicStore;
  let index = stores ? 1 : 3;
  const pointer = pointerAt(v, index++);
  const type = stores ? v.typeAt(4) : v.word(1);
  checkAtomicType(v, type);
  if (v.pointee(pointer) !== 0) needType(v, stores ? "the value" : "the result", type, v.pointee(pointer));
  checkAtomicStorage(v, v.storageOf(pointer));
  const scope = checkMemoryScope(v, v.word(index++));
  const semantics = checkSemantics(v, v.word(index++), scope);
  if (v.opcode === Op.AtomicCompareExchange || v.opcode === Op.AtomicCompareExchangeWeak) {
    checkUnequalSemantics(v, semantics, checkSemantics(v, v.word(index++), scope));
  }
  for (; index < v.length; index++) needType(v, "the value", v.typeAt(index), type);
}

function checkBarrier(v: Validation): void {
  if (v.opcode === Op.ControlBarrier) {
    if (v.minor < 3) v.limitStages(EARLY_BARRIER);
    checkExecutionScope(v, v.word(1));
  }
  checkSemantics(v, v.word(v.length - 1), checkMemoryScope(v, v.word(v.length - 2)));
}

function checkClock(v: Validation): void {
  const scope = scopeOf(v, v.word(3));
  v.need(
    !v.vulkan || scope < 0 || scope === Scope.Subgroup || scope === Scope.Device,
    "a clock's scope is Subgroup or Device",
    "OpReadClockKHR-04652",
  );
  checkUint64(v, v.word(1));
}

export function synchronizationRules(): Rules {
  return [
    [[...span(Op.AtomicLoad, Op.AtomicXor), Op.AtomicFMinEXT, Op.AtomicFMaxEXT, Op.AtomicFAddEXT], checkAtomic],
    [[Op.ControlBarrier, Op.MemoryBarrier], checkBarrier],
    [[Op.ReadClockKHR], checkClock],
  ];
}
