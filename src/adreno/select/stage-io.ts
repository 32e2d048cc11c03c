// System values, varyings and outputs.
import { InternalError } from "../../base/errors.ts";
import { NONE, type Value } from "../../ir/code.ts";
import { LaneOp, SystemValue } from "../../lane/ops.ts";
import { ABSENT, isVirtual, type Operand, Pseudo, partOf, unitOf } from "../../machine/program.ts";
import { floatBits } from "../../semantics/bits.ts";
import { WAVE_SIZE } from "../capabilities.ts";
import { SystemSlot } from "../interface/slots.ts";
import { Condition, Modifier, Type } from "../isa/instruction.ts";
import { Mnemonic as M } from "../isa/mnemonic.ts";
import { constant, immediate } from "../isa/operands.ts";
import { AdrenoPseudo } from "../machine.ts";
import type { DriverParameter, Ir3Output } from "../program.ts";
import type { Selection } from "./selection.ts";

/** From `SystemValue.PerspectiveSampleI` on, in pairs. */
const BARYCENTRICS = [
  SystemSlot.PerspectiveSample,
  SystemSlot.PerspectivePixel,
  SystemSlot.PerspectiveCentroid,
  SystemSlot.LinearSample,
  SystemSlot.LinearPixel,
  SystemSlot.LinearCentroid,
];
const GROUP_COUNTS: DriverParameter[] = ["group_count_x", "group_count_y", "group_count_z"];
const DRAW_PARAMETERS: DriverParameter[] = ["base_vertex", "base_instance", "draw_index", "view_index"];
/** The rasterizer gives x and y in these parts of a pixel. */
const SUBPIXEL = 1 / 16;

export function selectSystemValue(s: Selection, value: SystemValue): Operand {
  const { inputs } = s;
  const parameter = (name: DriverParameter): Operand => constant(s.context.constants.parameter(name));
  if (value >= SystemValue.PerspectiveSampleI) {
    const index = value - SystemValue.PerspectiveSampleI;
    return inputs.system(BARYCENTRICS[index >> 1], 2, index & 1);
  }
  if (value >= SystemValue.BaseVertex && value <= SystemValue.ViewIndex)
    return parameter(DRAW_PARAMETERS[value - SystemValue.BaseVertex]);
  if (value >= SystemValue.LocalIdX && value <= SystemValue.LocalIdZ) return localId(s, value - SystemValue.LocalIdX);
  if (value >= SystemValue.GroupIdX && value <= SystemValue.GroupIdZ)
    return inputs.workgroupId(value - SystemValue.GroupIdX);
  if (value >= SystemValue.GroupCountX && value <= SystemValue.GroupCountZ)
    return parameter(GROUP_COUNTS[value - SystemValue.GroupCountX]);
  if (value >= SystemValue.FragCoordX && value <= SystemValue.FragCoordW) {
    const given = inputs.system(SystemSlot.FragCoord, 4, value - SystemValue.FragCoordX);
    if (value >= SystemValue.FragCoordZ) return given;
    return s.aluWith(M.mul_f, s.convert(given, Type.U32, Type.F32), floatBits(SUBPIXEL));
  }
  switch (value) {
    case SystemValue.VertexIndex:
      return inputs.system(SystemSlot.VertexId);
    case SystemValue.InstanceIndex:
      return s.alu(M.add_u, inputs.system(SystemSlot.InstanceId), parameter("base_instance"));
    case SystemValue.SubgroupId:
      return subgroupId(s);
    case SystemValue.FrontFacing:
      return s.compare(M.cmps_s, Condition.Eq, inputs.system(SystemSlot.FrontFace), immediate(0), Modifier.Half);
    case SystemValue.SampleId:
      return s.convert(inputs.system(SystemSlot.SampleId), Type.U16, Type.U32);
    case SystemValue.SampleCoverage:
      return inputs.system(SystemSlot.SampleMaskIn);
    default:
      throw new InternalError(`a740 has no system value ${value}`);
  }
}

function localId(s: Selection, axis: number): Operand {
  return s.inputs.system(SystemSlot.LocalInvocationId, 3, axis);
}

/** Waves are filled in the order of the local index. */
function subgroupId(s: Selection): Operand {
  const size = s.shader.workgroupSize;
  let index = localId(s, 0);
  if (size[1] > 1) index = s.ternary(M.mad_u24, s.number(size[0]), localId(s, 1), index);
  if (size[2] > 1) index = s.ternary(M.mad_u24, s.number(size[0] * size[1]), localId(s, 2), index);
  return s.aluWith(M.shr_b, index, Math.log2(WAVE_SIZE));
}

/** A register that holds 1 in the lanes that start as helpers: those that cover no sample. */
export function initialHelpers(s: Selection, dst: Operand): void {
  let coverage = selectSystemValue(s, SystemValue.SampleCoverage);
  if (s.shader.perSample)
    coverage = s.aluWith(M.and_b, s.alu(M.shr_b, coverage, selectSystemValue(s, SystemValue.SampleId)), 1);
  s.compare(M.cmps_s, Condition.Eq, coverage, immediate(0), 0, dst);
}

export function selectVarying(s: Selection, inst: Value): Operand {
  const place = immediate(s.context.varyings.inlocOf(s.code.immediate(inst)));
  if (s.code.opcode(inst) === LaneOp.FlatInput) return s.emitAfter(M.flat_b, place, place).dst;
  return s.emitAfter(M.bary_f, place, s.gather([s.source(inst, 0), s.source(inst, 1)])).dst;
}

/** Results of this block are made in their places. Allocation leads the others there, such as phis and attributes. */
function outputWords(s: Selection, words: readonly Operand[]): Operand[] {
  if (words.some((word) => isVirtual(word) && !s.isInBlock(word)))
    return words.map((word) => (word === ABSENT || isVirtual(word) ? word : s.move(s.newRun(), word).dst));
  const run = s.gather(words);
  return words.map((_, n) => partOf(run, n));
}

/** The records' registers are filled in once they are known. */
export function selectOutputs(s: Selection, exports: readonly Value[]): Ir3Output[] {
  const { code, program } = s;
  const records: Ir3Output[] = [];
  const runs = exports.map((inst) => {
    const words: Operand[] = [];
    let component_mask = 0;
    for (let n = 0; n < 4; n++) {
      const value = code.operand(inst, n);
      if (value === NONE) continue;
      while (words.length < n) words.push(ABSENT);
      words.push(s.operand(value));
      component_mask |= 1 << n;
    }
    records.push({
      slot: code.immediate(inst),
      register_id: 0,
      view: 0,
      aliased_components: 0,
      half: false,
      component_mask,
    });
    return outputWords(s, words);
  });
  // The copies cost nothing, unless they bring a spilled output back or allocation found a place taken.
  const finals = runs.map((sources) => {
    const final = s.newRun(sources.length);
    s.emit(Pseudo.Copy, final).imm = program.copies.push(sources) - 1;
    program.pinned.add(unitOf(final));
    return final;
  });
  for (let n = 0; n < finals.length; n++) s.emit(AdrenoPseudo.Output, ABSENT, finals[n]).imm = n;
  return records;
}
