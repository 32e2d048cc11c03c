/** The memory model, entry points, and all that depends on which entry point reaches a function. */

import {
  AddressingModel,
  Capability,
  Decoration,
  ExecutionMode,
  FPFastMathMode,
  MemoryModel,
  Op,
  StorageClass,
} from "../spirv/enums.generated.ts";
import { checkBuiltInDeclarations } from "./built-ins.ts";
import type { FunctionFacts, Rules, Validation } from "./context.ts";
import { type EntryPoint, entryName } from "./entry.ts";
import { checkMode, checkModeChoices, modeKey, modeNames } from "./execution-modes.ts";
import { functionTypeOf } from "./functions.ts";
import { checkInterface } from "./interface.ts";
import { onlyIn, Stage, type StageRule, stageNames, stageOf } from "./stages.ts";
import { storageName } from "./storage.ts";

/** The stages that may use a storage class, and the rule that says so. */
const STORAGE_STAGES = new Map<StorageClass, readonly [number, string | undefined]>([
  [StorageClass.Output, [Stage.All & ~(Stage.Compute | Stage.Ray), "None-04644"]],
  [StorageClass.Workgroup, [Stage.Workgroups, "None-04645"]],
  [StorageClass.TileImageEXT, [Stage.Fragment, "None-08720"]],
  [StorageClass.CallableDataKHR, [Stage.Tracing | Stage.Callable, "CallableDataKHR-04704"]],
  [StorageClass.IncomingCallableDataKHR, [Stage.Callable, "IncomingCallableDataKHR-04705"]],
  [StorageClass.RayPayloadKHR, [Stage.Tracing, "RayPayloadKHR-04698"]],
  [StorageClass.HitAttributeKHR, [Stage.Hit, "HitAttributeKHR-04701"]],
  [StorageClass.IncomingRayPayloadKHR, [Stage.AnyHit | Stage.ClosestHit | Stage.Miss, "IncomingRayPayloadKHR-04699"]],
  [StorageClass.ShaderRecordBufferKHR, [Stage.Ray, "ShaderRecordBufferKHR-07119"]],
  [StorageClass.TaskPayloadWorkgroupEXT, [Stage.TaskEXT | Stage.MeshEXT, undefined]],
  [StorageClass.HitObjectAttributeNV, [Stage.Tracing, undefined]],
  [StorageClass.HitObjectAttributeEXT, [Stage.Tracing, undefined]],
]);

function checkStageRule(v: Validation, entry: EntryPoint, rule: StageRule, at: number): void {
  if ((rule.stages & entry.stage) === 0) {
    const others = Stage.All & ~rule.stages;
    const limit =
      stageNames(others).length < stageNames(rule.stages).length
        ? "not for this stage"
        : `only for the ${stageNames(rule.stages)} stage`;
    v.note(at, "stage", `${rule.what} is ${limit}, and ${entryName(v, entry)} reaches it`, rule.vuid);
  } else if (rule.stagesWithMode & entry.stage && !rule.modes.some((mode) => entry.modes.has(mode))) {
    v.note(entry.at, "stage", `${rule.what} needs the ${modeNames(rule.modes)} execution mode in this stage`);
  }
}

/** For what may be wrong only under some execution mode. */
function checkModal(v: Validation, entry: EntryPoint): void {
  if (v.opcode !== Op.SetMeshOutputsEXT) {
    v.need(
      !entry.modes.has(ExecutionMode.MaximallyReconvergesKHR),
      "under maximal reconvergence, paths meet only at merge blocks, continue targets, loop headers and cases",
    );
    return;
  }
  [ExecutionMode.OutputVertices, ExecutionMode.OutputPrimitivesEXT].forEach((mode, i) => {
    const at = entry.modes.get(mode);
    if (at !== undefined && v.constantValue(v.word(1 + i)) > v.words[at + 3])
      v.reject(`the count is above the ${v.words[at + 3]} of ${modeNames([mode])}`);
  });
}

function checkFastMathDefaults(v: Validation, facts: FunctionFacts): void {
  const { words, decorations } = v;
  for (let at = facts.at; (words[at] & 0xffff) !== Op.FunctionEnd; at += words[at] >>> 16) {
    const id = words[at] >>> 16 > 2 ? words[at + 2] : 0;
    if (id >= v.module.bound || v.definitions[id] !== at) continue;
    if (
      decorations.has(id, Decoration.NoContraction) ||
      Math.max(0, decorations.value(id, Decoration.FPFastMathMode)) & FPFastMathMode.Fast
    ) {
      v.note(at, "execution-mode", "FPFastMathDefault rules out NoContraction and the Fast flag");
    }
  }
}

function checkReached(v: Validation, entry: EntryPoint, facts: FunctionFacts): void {
  const { stageRules, stored } = facts;
  for (let i = 0; i < stageRules.length; i++) checkStageRule(v, entry, stageRules[i], facts.stageRuleOffsets[i]);
  for (const at of facts.modal) v.attempt(at, "execution-mode", checkModal, entry);
  if (entry.modes.has(ExecutionMode.FPFastMathDefault)) checkFastMathDefaults(v, facts);
  let refused = -1;
  for (let i = 0; i < stored.length; i += 2) {
    const id = stored[i];
    if (!v.isSound(id)) continue;
    const isVariable = v.isVariable(id);
    const storage = v.field(id, isVariable ? 3 : 2);
    if (isVariable && !entry.uses.has(id)) entry.uses.set(id, stored[i + 1]);
    const limit = STORAGE_STAGES.get(storage);
    if (
      limit === undefined ||
      limit[0] & entry.stage ||
      storage === refused ||
      (!v.vulkan && storage <= StorageClass.TileImageEXT)
    )
      continue;
    refused = storage;
    checkStageRule(v, entry, onlyIn(limit[0], `${storageName(storage)} storage`, limit[1]), stored[i + 1]);
  }
}

/** Searches the calls depth first. `visit` marks a function that is done, and its negative one that is still open. */
function followCalls(v: Validation, entry: EntryPoint, root: FunctionFacts): void {
  const visit = entry.at;
  const stack = [root];
  const cursors = [0];
  root.visit = -visit;
  while (stack.length > 0) {
    const top = stack.length - 1;
    const facts = stack[top];
    if (cursors[top] === facts.calls.length) {
      checkReached(v, entry, facts);
      facts.visit = visit;
      stack.pop();
      cursors.pop();
      continue;
    }
    const at = facts.calls[cursors[top]++];
    const callee = v.functions.get(v.words[at + 3]);
    if (callee === undefined || callee.visit === visit) continue;
    if (callee.visit !== -visit) {
      callee.visit = -visit;
      stack.push(callee);
      cursors.push(0);
    } else if (v.vulkan) v.note(at, "function", "this call is recursive", "None-04634");
  }
}

function checkFunctionOfEntry(v: Validation, entry: EntryPoint): void {
  const id = entry.function;
  if (v.op(id) !== Op.Function) v.reject(`${v.name(id)} is not a function`);
  const type = functionTypeOf(v, id);
  if (type === 0) return;
  v.need(v.op(v.field(type, 2)) === Op.TypeVoid, "an entry point must return void", "None-04633");
  v.need(v.lengthOf(type) === 3 || entry.stage === Stage.Kernel, "an entry point has no parameters", "None-04633");
  v.need(!v.decorations.has(id, Decoration.LinkageAttributes), "an entry point cannot have LinkageAttributes");
}

/** Entry points that share a function share its modes. */
function readEntryPoints(v: Validation): EntryPoint[] {
  const { words } = v;
  const byFunction = new Map<number, EntryPoint[]>();
  const entries = v.entryPoints.map((at) => {
    const sharers = byFunction.get(words[at + 2]) ?? [];
    const entry = {
      at,
      function: words[at + 2],
      stage: stageOf(words[at + 1]),
      modes: sharers[0]?.modes ?? new Map(),
      uses: new Map(),
    };
    byFunction.set(entry.function, sharers);
    sharers.push(entry);
    return entry;
  });
  for (const at of v.modes) {
    const modes = byFunction.get(words[at + 1])?.[0].modes;
    if (modes?.has(modeKey(v, at))) v.note(at, "execution-mode", "the entry point has this mode already");
    modes?.set(modeKey(v, at), at).set(words[at + 2], at);
  }
  for (const at of v.modes) {
    const sharers = byFunction.get(words[at + 1]);
    if (sharers !== undefined) for (const entry of sharers) v.attempt(at, "execution-mode", checkMode, entry);
    else if (!v.lostEntryPoint) v.note(at, "execution-mode", `${v.name(words[at + 1])} is not an entry point`);
  }
  return entries;
}

function checkTogether(v: Validation, entries: readonly EntryPoint[]): void {
  const names = new Set<string>();
  const functions = new Set<number>();
  let stages = 0;
  for (const entry of entries) {
    const name = entries.length > 1 ? `${entry.stage} ${v.module.string(entry.at + 3)}` : "";
    if (names.has(name)) v.note(entry.at, "entry-point", "another entry point has this stage and name");
    names.add(name);
    functions.add(entry.function);
    stages |= entry.stage;
  }
  if (stages & (Stage.MeshEXT | Stage.TaskEXT) && stages & (Stage.MeshNV | Stage.TaskNV)) {
    v.note(entries[0].at, "entry-point", "a module cannot have both EXT and NV mesh stages", "MeshEXT-07102");
  }
  for (const { calls } of v.functions.values()) {
    for (const at of calls)
      if (functions.has(v.words[at + 3])) v.note(at, "function", "an entry point cannot be called");
  }
}

export function checkEntryPoints(v: Validation): void {
  const entries = readEntryPoints(v);
  checkTogether(v, entries);
  if (v.vulkan) checkBuiltInDeclarations(v);
  for (const entry of entries) {
    const facts = v.functions.get(entry.function);
    if (v.isSound(entry.function)) v.attempt(entry.at, "entry-point", checkFunctionOfEntry, entry);
    if (facts === undefined) continue;
    checkModeChoices(v, entry);
    followCalls(v, entry, facts);
    checkInterface(v, entry);
  }
}

function checkMemoryModel(v: Validation): void {
  v.addressing = v.word(1);
  v.memoryModel = v.word(2);
  v.need(
    v.memoryModel === MemoryModel.Vulkan || !v.has(Capability.VulkanMemoryModel),
    "the VulkanMemoryModel capability needs the Vulkan memory model",
  );
  const logical = v.addressing === AddressingModel.Logical || v.addressing === AddressingModel.PhysicalStorageBuffer64;
  v.need(!v.vulkan || logical, "the addressing model must be Logical or PhysicalStorageBuffer64", "None-04635");
}

export function entryPointRules(): Rules {
  return [
    [[Op.MemoryModel], checkMemoryModel],
    [
      [Op.SamplerImageAddressingModeNV],
      (v) => v.need(v.word(1) === 32 || v.word(1) === 64, "a handle has 32 or 64 bits"),
    ],
    [[Op.EntryPoint], (v) => void v.entryPoints.push(v.at)],
    [[Op.ExecutionMode, Op.ExecutionModeId], (v) => void v.modes.push(v.at)],
  ];
}
