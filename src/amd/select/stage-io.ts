// The prologue and the system values.
import { Space, SystemValue } from "../../lane/ops.ts";
import { MAX_DESCRIPTOR_SETS } from "../../machine/descriptor-layout.ts";
import { ABSENT, File, type Operand, Pseudo } from "../../machine/program.ts";
import { Feature, Generation, hasFeature } from "../isa/chip.ts";
import { Mnemonic as M } from "../isa/mnemonic.ts";
import { Reg } from "../isa/registers.ts";
import { AmdPseudo } from "../machine.ts";
import type { ScalarArgument } from "../program.ts";
import { scalarLoad } from "./descriptors.ts";
import { passPrimitives, readPrimitiveId } from "./primitive-stage.ts";
import type { Selection } from "./selection.ts";

/** In the group info, bits 11:6. */
const WAVE_INDEX_FIELD = (6 << 16) | 6;
const RDNA_WAVE_INDEX_FIELD = (5 << 16) | 20;
const LOCAL_ID_BITS = 10;

function argument(s: Selection, kind: ScalarArgument["kind"], index = 0): Operand {
  return s.entry.sgprs[s.input.args.require(kind, index)];
}

function widePointer(s: Selection, low: Operand): Operand {
  return s.copy(File.Scalar, [low, s.constant(s.input.addressHigh)]);
}

export function emitPrologue(s: Selection, needsHelpers: boolean): void {
  const { entry, shader } = s;
  const { args, needs } = s.input;
  for (let n = 0; n < args.sgprCount; n++) {
    entry.sgprs.push(s.newScalar());
    s.emit(Pseudo.Argument, entry.sgprs[n]).imm = n;
  }
  // A spilled argument is stored where it is defined, so EXEC must have all of its lanes by then.
  if (needsHelpers) startHelpers(s);
  if (args.isPrimitiveStage) entry.idleEnd = passPrimitives(s);
  for (let n = 0; n < args.vgprCount; n++) {
    entry.vgprs.push(s.newVector());
    s.emit(Pseudo.Argument, entry.vgprs[n]).imm = n;
  }
  if (needs.interpolates) s.emit(M.s_mov_b32, Reg.M0, argument(s, "primitiveMask"));
  // M0 limits the addresses of shared memory.
  if (needs.accesses(Space.Shared) && hasFeature(s.chip, Feature.LdsLimit)) s.emit(M.s_mov_b32, Reg.M0, Reg.MinusOne);
  if (needs.vertexBuffers.length > 0) entry.vertexBuffers = widePointer(s, argument(s, "vertexBuffers"));
  setUpSets(s);
  if (needs.pushPointer || [...needs.pushWords].some((word) => args.find("pushConstantWord", word) < 0)) {
    entry.pushConstants = widePointer(s, argument(s, "pushConstants"));
  }
  const format = s.constant(s.chip.rawBufferFormat);
  if (needs.accesses(Space.Table)) {
    const address = s.newScalar(2);
    s.emit(AmdPseudo.TableAddress, address);
    entry.table = s.copy(File.Scalar, [...s.split(address), s.constant(4 * shader.table.length), format]);
  }
  if (s.input.reachesAddresses) entry.addresses = s.copy(File.Scalar, [Reg.Zero, Reg.Zero, Reg.MinusOne, format]);
}

/** Whole quad mode. The real lanes are kept only if something can tell the difference. */
function startHelpers(s: Selection): void {
  const { discards, writesMemory, seesHelpers } = s.input.needs;
  if (discards || writesMemory || seesHelpers) s.entry.realLanes = s.onMasks(M.s_mov_b64, Reg.Exec);
  s.emitOnMasks(M.s_wqm_b64, Reg.Exec, Reg.Exec);
}

function setUpSets(s: Selection): void {
  const { args, needs } = s.input;
  let table = ABSENT;
  for (let set = 0; set < MAX_DESCRIPTOR_SETS && needs.sets >>> set !== 0; set++) {
    if (!((needs.sets >>> set) & 1)) continue;
    if (args.find("descriptorSet", set) >= 0 || args.find("descriptorSetTable") < 0) {
      s.entry.sets[set] = widePointer(s, argument(s, "descriptorSet", set));
      continue;
    }
    if (table === ABSENT) table = widePointer(s, argument(s, "descriptorSetTable"));
    s.entry.sets[set] = widePointer(s, scalarLoad(s, M.s_load_dword, 1, table, ABSENT, 4 * set));
  }
}

export function selectSystemValue(s: Selection, value: SystemValue): Operand {
  const vgpr = s.entry.vgprs[s.input.args.vgprOf.get(value) ?? 0];
  switch (value) {
    case SystemValue.VertexIndex:
      return s.vector(s.add, argument(s, "baseVertex"), vgpr);
    case SystemValue.InstanceIndex:
      return s.vector(s.add, argument(s, "baseInstance"), vgpr);
    case SystemValue.PrimitiveId:
      return s.input.args.isPrimitiveStage ? readPrimitiveId(s) : vgpr;
    case SystemValue.BaseVertex:
      return argument(s, "baseVertex");
    case SystemValue.BaseInstance:
      return argument(s, "baseInstance");
    case SystemValue.DrawIndex:
      return argument(s, "drawIndex");
    case SystemValue.ViewIndex:
      return argument(s, "viewIndex");
    case SystemValue.GroupIdX:
    case SystemValue.GroupIdY:
    case SystemValue.GroupIdZ:
      return argument(s, "workgroupId", value - SystemValue.GroupIdX);
    case SystemValue.GroupCountX:
    case SystemValue.GroupCountY:
    case SystemValue.GroupCountZ: {
      const byValue = s.input.args.find("workgroupCountValues");
      if (byValue >= 0) return s.entry.sgprs[byValue + value - SystemValue.GroupCountX];
      const first = s.input.args.require("workgroupCount");
      const pointer = s.copy(File.Scalar, s.entry.sgprs.slice(first, first + 2));
      return scalarLoad(s, M.s_load_dword, 1, pointer, ABSENT, 4 * (value - SystemValue.GroupCountX));
    }
    case SystemValue.LocalIdX:
    case SystemValue.LocalIdY:
    case SystemValue.LocalIdZ: {
      if (!hasFeature(s.chip, Feature.PackedLocalIds) || s.input.args.lastInput === 0) return vgpr;
      const offset = LOCAL_ID_BITS * (value - SystemValue.LocalIdX);
      return s.vector(M.v_bfe_u32, vgpr, s.constant(offset), s.constant(LOCAL_ID_BITS));
    }
    case SystemValue.SubgroupId:
      return s.scalar(
        M.s_bfe_u32,
        argument(s, "groupInfo"),
        s.constant(s.chip.generation >= Generation.Gfx10 ? RDNA_WAVE_INDEX_FIELD : WAVE_INDEX_FIELD),
      );
    case SystemValue.FirstCorners:
      return argument(s, "provokingVertices");
    case SystemValue.FragCoordW:
      return s.vector(M.v_rcp_f32, vgpr);
    case SystemValue.FrontFacing:
      return s.vector(M.v_cmp_ne_u32, Reg.Zero, vgpr);
    case SystemValue.SampleId:
      return s.vector(M.v_bfe_u32, vgpr, s.constant(8), s.constant(4));
    default:
      return vgpr;
  }
}
