/** The variables that an entry point lists and uses. */
import { Capability, Decoration, StorageClass } from "../spirv/enums.generated.ts";
import { checkBuiltInUse } from "./built-ins.ts";
import type { Validation } from "./context.ts";

import { type EntryPoint, entryName } from "./entry.ts";
import { Locations } from "./locations.ts";
import { Stage } from "./stages.ts";
import { hasBuiltInMembers, isInterface, storageName } from "./storage.ts";
import { Holds, Is } from "./traits.ts";

/** The storage classes of which an entry point may have one variable. */
const SINGLE = new Map([
  [StorageClass.PushConstant, "OpVariable-06673"],
  [StorageClass.IncomingRayPayloadKHR, "IncomingRayPayloadKHR-04700"],
  [StorageClass.HitAttributeKHR, "HitAttributeKHR-04702"],
  [StorageClass.IncomingCallableDataKHR, "IncomingCallableDataKHR-04706"],
  [StorageClass.TaskPayloadWorkgroupEXT, undefined],
]);

function listedVariables(v: Validation, entry: EntryPoint): Set<number> {
  const listed = new Set<number>();
  const fail = (id: number, fault: string): void => v.note(entry.at, "interface", `${v.name(id)} ${fault}`);
  for (let at = v.module.afterString(entry.at + 3); at < entry.at + (v.words[entry.at] >>> 16); at++) {
    const id = v.words[at];
    if (!v.isSound(id)) continue;
    if (!v.isVariable(id) || v.blocks[id] !== 0) fail(id, "is not a global variable");
    else if (v.minor < 4 && !isInterface(v.field(id, 3)))
      fail(id, "is no input or output, and only those are listed before SPIR-V 1.4");
    else if (listed.has(id) && (v.minor >= 4 || (v.vulkan && v.decorations.has(id, Decoration.BuiltIn))))
      fail(id, "is listed twice");
    else listed.add(id);
  }
  return listed;
}

const INTERPOLATIONS = [Decoration.Flat, Decoration.NoPerspective, Decoration.Sample, Decoration.Centroid];

function checkInputOrOutput(v: Validation, { stage }: EntryPoint): void {
  const { decorations } = v;
  const id = v.word(2);
  const input = v.word(3) === StorageClass.Input;
  const type = v.contentOf(id);
  if (stage === (input ? Stage.Vertex : Stage.Fragment)) {
    for (const decoration of INTERPOLATIONS) {
      v.need(
        !decorations.has(id, decoration),
        "vertex inputs and fragment outputs are not interpolated",
        input ? "Flat-06202" : "Flat-06201",
      );
    }
  }
  v.need(stage === Stage.Fragment || !decorations.has(id, Decoration.Index), "Index is only for fragment outputs");
  if (decorations.has(id, Decoration.PerVertexKHR)) {
    v.need(stage === Stage.Fragment, "PerVertexKHR is only for fragment inputs", "PerVertexKHR-06777");
    v.need(v.is[type] & Is.AnyArray, "a PerVertexKHR input must be an array", "Input-06778");
  } else if (
    stage === Stage.Fragment &&
    input &&
    (v.is[type] & Is.Int || (v.is[type] & Is.Scalar && v.width(type) === 64))
  ) {
    v.need(decorations.has(id, Decoration.Flat), "a fragment input of integers or doubles must be Flat", "Flat-04744");
  }
  v.need(
    (v.holds[type] & Holds.Address) === 0,
    "an input or output cannot hold an address; pass it as an integer",
    "Input-09557",
  );
  if (decorations.has(id, Decoration.PerPrimitiveEXT) && stage & (Stage.Fragment | Stage.MeshEXT)) {
    v.need(input === (stage === Stage.Fragment), "PerPrimitiveEXT is for mesh outputs and fragment inputs");
  }
  if (hasBuiltInMembers(v, type))
    v.need(!decorations.has(id, Decoration.Location), "a built-in has no Location", "Location-04915");
  if (stage & Stage.Classic && hasBuiltInMembers(v, type)) {
    v.need(decorations.has(type, Decoration.Block), "a struct of built-ins must be a Block", "Location-04919");
  }
  if (stage === Stage.MeshEXT && !input) v.need(v.is[type] & Is.Array, "a mesh shader's output must be an array");
}

function checkWorkgroupBlocks(v: Validation, entry: EntryPoint, variables: readonly number[]): void {
  const blocks = variables.filter((id) => v.decorations.has(v.contentOf(id), Decoration.Block));
  if (blocks.length === 0) return;
  const fail = (message: string): void => v.note(entry.at, "interface", message);
  if (!v.has(Capability.WorkgroupMemoryExplicitLayoutKHR))
    fail("a Workgroup Block needs the WorkgroupMemoryExplicitLayoutKHR capability");
  else if (v.has(Capability.UntypedPointersKHR)) return;
  else if (blocks.length < variables.length) fail("if one Workgroup variable is a Block, all must be");
  else if (blocks.length > 1 && !blocks.every((id) => v.decorations.has(id, Decoration.Aliased)))
    fail("several Workgroup Blocks must all be Aliased");
}

function checkUses(v: Validation, entry: EntryPoint, listed: Set<number>): void {
  let pushConstants = 0;
  for (const [id, at] of entry.uses) {
    const storage = v.field(id, 3);
    if (!listed.has(id) && (v.minor >= 4 || isInterface(storage)))
      v.note(at, "interface", `${entryName(v, entry)} uses ${v.name(id)}, and must list it`);
    if (!v.vulkan) continue;

    if (
      storage === StorageClass.PushConstant &&
      ++pushConstants === 2 &&
      v.minor < 4 &&
      !v.has(Capability.PushConstantBanksNV)
    ) {
      v.note(entry.at, "interface", "an entry point may use only one block of push constants", "OpEntryPoint-06674");
    }
  }
}

export function checkInterface(v: Validation, entry: EntryPoint): void {
  const listed = listedVariables(v, entry);
  checkUses(v, entry, listed);
  const locations = v.vulkan && entry.stage & Stage.Classic ? new Locations(v, entry.stage) : undefined;
  const taken: StorageClass[] = [];
  const builtIns: number[] = [];
  const shared: number[] = [];
  for (const id of listed) {
    const storage = v.field(id, 3);
    if (storage === StorageClass.Workgroup) shared.push(id);
    const builtInBlock = isInterface(storage) && hasBuiltInMembers(v, v.innermost(v.contentOf(id)));
    const banked = storage === StorageClass.PushConstant && v.has(Capability.PushConstantBanksNV);
    if (
      (builtInBlock && v.is[v.contentOf(id)] & Is.Struct) ||
      (SINGLE.has(storage) && !banked && (v.vulkan || SINGLE.get(storage) === undefined))
    ) {
      const what = builtInBlock ? "block of built-ins" : "variable";
      if (taken.includes(storage))
        v.note(
          entry.at,
          "interface",
          `an entry point may have only one ${storageName(storage)} ${what}`,
          SINGLE.get(storage),
        );
      else taken.push(storage);
    }
    if (!v.vulkan || !isInterface(storage) || !v.attempt(v.definitions[id], "interface", checkInputOrOutput, entry))
      continue;
    if (builtInBlock || v.decorations.has(id, Decoration.BuiltIn)) checkBuiltInUse(v, entry, id, builtIns);
    else locations?.add(id);
  }
  if (shared.length > 0) checkWorkgroupBlocks(v, entry, shared);
}
