/** Holds built-ins to their table: where they are declared, and in each entry point that has them. */
import { BuiltIn, Capability, Decoration, ExecutionMode, StorageClass } from "../spirv/enums.generated.ts";
import { enumerantName } from "../spirv/grammar.ts";
import { type BuiltInRules, builtInTable } from "./built-in-table.ts";
import { partOf } from "./composites.ts";
import type { Validation } from "./context.ts";
import type { Applied } from "./decoration-index.ts";
import { type EntryPoint, entryName } from "./entry.ts";
import { modeNames } from "./execution-modes.ts";
import { describe, describeType, meets } from "./expectations.ts";
import { isPerVertex } from "./locations.ts";
import { hasAny } from "./requirements.ts";
import { Stage, stageNames } from "./stages.ts";
import { hasBuiltInMembers, storageName } from "./storage.ts";
import { Is } from "./traits.ts";

let table: Map<BuiltIn, BuiltInRules> | undefined;

function rulesOf(builtIn: BuiltIn): BuiltInRules | undefined {
  table ??= builtInTable();
  return table.get(builtIn);
}

function reject(v: Validation, builtIn: BuiltIn, fault: string, number: number): never {
  const name = enumerantName("BuiltIn", builtIn);
  return v.reject(
    `${name} ${fault}`,
    number === 0 ? undefined : `VUID-${name}-${name}-${String(number).padStart(5, "0")}`,
  );
}

/** The VUIDs that ask a mesh shader's built-in to be PerPrimitiveEXT, and to have an element for each primitive. */
const PER_PRIMITIVE = new Map([
  [BuiltIn.PrimitiveId, [7040]],
  [BuiltIn.Layer, [7039, 10593]],
  [BuiltIn.ViewportIndex, [7060, 10602]],
  [BuiltIn.CullPrimitiveEXT, [7038, 10589]],
  [BuiltIn.PrimitiveShadingRateKHR, [7059, 10599]],
]);

/** The output mode that each kind of index list needs. */
const INDEX_MODES = new Map([
  [BuiltIn.PrimitivePointIndicesEXT, ExecutionMode.OutputPoints],
  [BuiltIn.PrimitiveLineIndicesEXT, ExecutionMode.OutputLinesEXT],
  [BuiltIn.PrimitiveTriangleIndicesEXT, ExecutionMode.OutputTrianglesEXT],
]);

function checkType(v: Validation, { id, member, parameters }: Applied): void {
  const builtIn: BuiltIn = v.words[parameters];
  if (builtIn === BuiltIn.VertexId) reject(v, builtIn, "is not in Vulkan, which has VertexIndex", 0);
  if (member < 0) {
    v.need(
      !v.decorations.has(id, Decoration.Location) && !v.decorations.has(id, Decoration.Component),
      "a built-in has no Location or Component",
      "Location-04915",
    );
    const level = builtIn === BuiltIn.TessLevelOuter || builtIn === BuiltIn.TessLevelInner;
    v.need(
      !level || v.decorations.has(id, Decoration.Patch),
      "a tessellation level must have the Patch decoration",
      "TessLevelInner-10880",
    );
  }
  const alone =
    (builtIn >= BuiltIn.SubgroupSize && builtIn <= BuiltIn.SubgroupLocalInvocationId) ||
    (builtIn >= BuiltIn.SubgroupEqMask && builtIn <= BuiltIn.SubgroupLtMask) ||
    builtIn === BuiltIn.SamplerHeapEXT ||
    builtIn === BuiltIn.ResourceHeapEXT;
  if (alone && member >= 0) reject(v, builtIn, "cannot be a struct's member", 0);
  const rules = rulesOf(builtIn);
  if (rules === undefined) return;
  const type = member >= 0 ? partOf(v, id, member) : v.isVariable(id) ? v.contentOf(id) : v.types[id];
  const mayBeArrayed = member < 0 && (builtIn <= BuiltIn.CullDistance || PER_PRIMITIVE.has(builtIn));
  if (meets(v, rules.type, type) || (mayBeArrayed && meets(v, rules.type, v.unarrayed(type)))) return;
  reject(v, builtIn, `must be ${describe(v, rules.type)}, and is ${describeType(v, type)}`, rules.vuids[2]);
}

function checkStorage(v: Validation, builtIn: BuiltIn): void {
  const storage = v.word(3);
  if (builtIn === BuiltIn.SamplerHeapEXT || builtIn === BuiltIn.ResourceHeapEXT) {
    if (storage !== StorageClass.UniformConstant)
      reject(v, builtIn, "must be in UniformConstant storage", builtIn === BuiltIn.SamplerHeapEXT ? 11239 : 11241);
  }
  const rules = rulesOf(builtIn);
  if (
    rules === undefined ||
    (storage === StorageClass.Input && rules.inputs) ||
    (storage === StorageClass.Output && rules.outputs)
  )
    return;
  reject(v, builtIn, `cannot be in ${storageName(storage)} storage`, rules.vuids[1]);
}

/** The targets that make a variable a built-in: itself, or its block's members. */
function targetsOf(v: Validation, variable: number): number[] {
  if (v.decorations.has(variable, Decoration.BuiltIn)) return [variable];
  const block = v.innermost(v.contentOf(variable));
  const targets: number[] = [];
  if (hasBuiltInMembers(v, block))
    for (let i = 0; i < v.counts[block]; i++) targets.push(v.decorations.member(block, i));
  return targets;
}

export function checkBuiltInDeclarations(v: Validation): void {
  for (const applied of v.decorations.all) {
    const { id, member, decoration } = applied;
    if (decoration !== Decoration.BuiltIn || !v.isSound(id)) continue;
    const placed = member < 0 ? v.isVariable(id) || v.isConstant(id) : v.is[id] & Is.Struct && member < v.counts[id];
    if (placed) v.attempt(applied.at, "built-in", checkType, applied);
    if (placed && v.blocks[id] !== 0)
      v.attempt(v.definitions[id], "built-in", checkStorage, v.words[applied.parameters]);
  }
  for (const id of v.globals) {
    for (const target of targetsOf(v, id))
      v.attempt(v.definitions[id], "built-in", checkStorage, v.decorations.value(target, Decoration.BuiltIn));
  }
}

function isPerPrimitive(v: Validation, variable: number): boolean {
  const block = v.innermost(v.contentOf(variable));
  if (v.decorations.has(variable, Decoration.PerPrimitiveEXT)) return true;
  return (
    (v.is[block] & Is.Struct) !== 0 && v.decorations.onAnyMember(block, v.counts[block], Decoration.PerPrimitiveEXT)
  );
}

function checkMeshOutput(
  v: Validation,
  entry: EntryPoint,
  builtIn: BuiltIn,
  target: number,
  rules: BuiltInRules,
): void {
  const id = v.word(2);
  const [perPrimitive, counted = 0] = PER_PRIMITIVE.get(builtIn) ?? [];
  const mode = INDEX_MODES.get(builtIn);
  if (perPrimitive === undefined && mode === undefined) return;
  if (perPrimitive !== undefined && !isPerPrimitive(v, id)) {
    reject(v, builtIn, "must be PerPrimitiveEXT in a mesh shader", perPrimitive);
  }
  if (mode !== undefined && !entry.modes.has(mode))
    reject(v, builtIn, `needs the ${modeNames([mode])} execution mode`, rules.vuids[0] + 1);
  const at = entry.modes.get(ExecutionMode.OutputPrimitivesEXT);
  const count = v.counts[v.contentOf(id)];
  if (at === undefined || count === 0 || count === v.words[at + 3]) return;
  reject(
    v,
    builtIn,
    `has ${count} elements, and OutputPrimitivesEXT is ${v.words[at + 3]}`,
    mode !== undefined ? rules.vuids[0] + 5 : counted && counted + (target === id ? 0 : 1),
  );
}

function checkInStage(v: Validation, entry: EntryPoint, builtIn: BuiltIn, target: number): void {
  const { stage } = entry;
  const id = v.word(2);
  const input = v.word(3) === StorageClass.Input;
  const rules = rulesOf(builtIn);
  // A storage class that no stage allows is reported with the declaration.
  if (rules === undefined || (input ? rules.inputs : rules.outputs) === 0) return;
  if (stage === Stage.MeshEXT && !input) checkMeshOutput(v, entry, builtIn, target, rules);
  if (!entry.uses.has(id)) return;
  const stages = rules.inputs | rules.outputs;
  if ((stages & stage) === 0)
    reject(
      v,
      builtIn,
      `is only for the ${stageNames(stages)} stage, and ${entryName(v, entry)} uses it`,
      rules.vuids[0],
    );
  if (((input ? rules.inputs : rules.outputs) & stage) === 0) {
    reject(
      v,
      builtIn,
      `cannot be an ${input ? "input" : "output"} of ${entryName(v, entry)}`,
      directionVuid(builtIn, stage, input) ?? rules.vuids[1],
    );
  }
  if (
    target === id &&
    !isPerVertex(stage, input) &&
    (rules.type.element === undefined || stage & (Stage.Vertex | Stage.Fragment)) &&
    !meets(v, rules.type, v.contentOf(id)) &&
    meets(v, rules.type, v.unarrayed(v.contentOf(id)))
  ) {
    reject(v, builtIn, `must be ${describe(v, rules.type)} in this stage, and no array of that`, rules.vuids[2]);
  }
  if (builtIn === BuiltIn.FragDepth && !entry.modes.has(ExecutionMode.DepthReplacing))
    reject(v, builtIn, "needs the DepthReplacing execution mode", 4216);
  if ((builtIn === BuiltIn.Layer || builtIn === BuiltIn.ViewportIndex) && stage & (Stage.Vertex | Stage.Evaluation)) {
    const own = builtIn === BuiltIn.Layer ? Capability.ShaderLayer : Capability.ShaderViewportIndex;
    if (!hasAny(v, [own, Capability.ShaderViewportIndexLayerEXT])) {
      reject(
        v,
        builtIn,
        `in this stage needs the ${enumerantName("Capability", own)} or ShaderViewportIndexLayerEXT capability`,
        rules.vuids[0] + 1,
      );
    }
  }
  if (builtIn === BuiltIn.PrimitiveId && stage === Stage.Fragment) {
    const sources = [Capability.Geometry, Capability.Tessellation, Capability.MeshShadingEXT, Capability.MeshShadingNV];
    v.need(
      hasAny(v, sources),
      "a fragment's PrimitiveId needs the Geometry, Tessellation or MeshShadingEXT capability",
      "VUID-PrimitiveId-Fragment-04333",
    );
  }
}

/** Some built-ins have a rule for each direction. */
function directionVuid(builtIn: BuiltIn, stage: Stage, input: boolean): number | undefined {
  const first = rulesOf(builtIn)?.vuids[0] ?? 0;
  if (builtIn <= BuiltIn.CullDistance) return first + (stage === Stage.Fragment ? 2 : 1);
  if (builtIn === BuiltIn.Layer || builtIn === BuiltIn.ViewportIndex) return first + (input ? 2 : 3);
  if (builtIn === BuiltIn.TessLevelOuter || builtIn === BuiltIn.TessLevelInner) return first + (input ? 1 : 2);
  return builtIn === BuiltIn.PrimitiveId && input ? 4336 : undefined;
}

/** For an input or output that the entry point lists. `seen` gathers the built-ins so far, by direction. */
export function checkBuiltInUse(v: Validation, entry: EntryPoint, id: number, seen: number[]): void {
  const input = v.field(id, 3) === StorageClass.Input;
  for (const target of targetsOf(v, id)) {
    const builtIn = v.decorations.value(target, Decoration.BuiltIn);
    const key = (builtIn * 2 + Number(input)) * 2 + Number(target === id);
    if (!seen.includes(key)) seen.push(key);
    else
      v.note(
        entry.at,
        "built-in",
        `the entry point has ${enumerantName("BuiltIn", builtIn)} twice`,
        input ? "OpEntryPoint-09658" : "OpEntryPoint-09659",
      );
    if (!v.attempt(v.definitions[id], "built-in", () => checkInStage(v, entry, builtIn, target), undefined)) return;
  }
}
