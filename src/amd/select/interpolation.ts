import type { Value } from "../../ir/code.ts";
import { type Operand, unitOf } from "../../machine/program.ts";
import { Shading, shadingOf } from "../interface/varyings.ts";
import { DPP, InterpolationParameter } from "../isa/formats.ts";
import { Mnemonic as M } from "../isa/mnemonic.ts";
import { DppControl, dppImmediate } from "../isa/operand-controls.ts";
import { hasInstruction } from "../isa/table.ts";
import { emitDpp } from "./cross-lane.ts";
import type { Selection } from "./selection.ts";

/** Where a per-vertex input has each of its values. */
const VERTICES = [InterpolationParameter.P0, InterpolationParameter.P10, InterpolationParameter.P20];

export function selectVarying(s: Selection, inst: Value): Operand {
  const word = s.code.immediate(inst);
  const shading = shadingOf(s.code, inst);
  const flat = shading !== Shading.Smooth;
  const vertex = Math.max(s.code.flags(inst) - 1, 0);
  const { interpolants } = s.input;
  let index = 0;
  while (interpolants[index].shading !== shading || !interpolants[index].channels.includes(word)) index++;
  const place = 4 * index + interpolants[index].channels.indexOf(word);
  const loadsParameters = hasInstruction(s.chip, M.lds_param_load);
  const dst = s.newVector();
  if (flat && loadsParameters) {
    const fromOneLane = dppImmediate(DppControl.Quad + 0b01_01_01_01 * vertex) | (1 << DPP.fetchInactive);
    emitDpp(s, fromOneLane, M.v_mov_b32, dst, loadParameter(s, place));
    return dst;
  }
  if (flat) {
    const move = s.emit(M.v_interp_mov_f32, dst);
    move.imm = place;
    move.format = VERTICES[vertex];
    return dst;
  }
  const i = s.vgpr(s.code.operand(inst, 0));
  const j = s.vgpr(s.code.operand(inst, 1));
  if (loadsParameters) {
    const parameter = loadParameter(s, place);
    const partial = s.newVector();
    s.emit(M.v_interp_p10_f32, partial, parameter, i, parameter);
    s.emit(M.v_interp_p2_f32_inreg, dst, parameter, j, partial);
    return dst;
  }
  s.emit(M.v_interp_p1_f32, dst, i).imm = place;
  s.emit(M.v_interp_p2_f32, dst, j).imm = place;
  return dst;
}

/**
 * Spreads P0, P10 and P20 over each quad that has an active lane, writing its inactive lanes too. Where those wait with
 * values of their own, it needs a register that allocation never hands out.
 */
function loadParameter(s: Selection, place: number): Operand {
  const parameter = s.openRegions > 0 ? s.waveVgpr(0) : s.newVector();
  if (s.openRegions === 0) s.program.pinned.add(unitOf(parameter));
  s.emit(M.lds_param_load, parameter).imm = place;
  return parameter;
}
