// PGM_RSRC1 and PGM_RSRC2, which tell the hardware what a wave needs and what to load into it.
import { SystemValue } from "../../lane/ops.ts";
import type { FloatMode, ShaderInterface } from "../../lane/shader.ts";
import { type Chip, Generation } from "../isa/chip.ts";
import type { AmdRegisters, AmdStats } from "../program.ts";
import type { Arguments } from "./arguments.ts";
import type { Needs } from "./needs.ts";

const DX10_CLAMP = 1 << 21;
/** From GFX10. The waits rely on loads that return in order. */
const ORDERED_MEMORY = { vertex: 1 << 27, primitive: 1 << 25, fragment: 1 << 25, compute: 1 << 30 };
/** A workgroup may spread over both compute units of a workgroup processor. */
const WHOLE_PROCESSOR = 1 << 29;
/** The primitive stage loads v0 to v2 for each primitive, and v5 to v8 for each vertex. */
const LOADS_PRIMITIVE_ID = 2 << 29;
const LOADS_INSTANCE_ID = 3 << 16;
const LOADS_PROVOKING_VERTICES = 1 << 27;

function floatModeField({ keepDenormals32, flushDenormals64, towardZero32, towardZero64 }: FloatMode): number {
  const rounding = (towardZero32 ? 3 : 0) | (towardZero64 ? 3 << 2 : 0);
  return rounding | (keepDenormals32 ? 3 << 4 : 0) | (flushDenormals64 ? 0 : 3 << 6);
}

export function resourceRegisters(
  chip: Chip,
  shader: ShaderInterface,
  { systemValues }: Needs,
  args: Arguments,
  stats: AmdStats,
): AmdRegisters {
  const isRdna = chip.generation >= Generation.Gfx10;
  const stage = args.isPrimitiveStage ? "primitive" : shader.stage;
  const ldsUnits = stats.ldsBytes / chip.ldsEncodingGranule;
  let first =
    Math.floor((stats.vgprs - 1) / chip.vgprEncodingGranule) | (floatModeField(shader.floatMode) << 12) | DX10_CLAMP;
  first |= isRdna ? ORDERED_MEMORY[stage] : ((stats.sgprs - 1) >> 3) << 6;
  let second = +(stats.scratchBytesPerWave > 0) | ((args.userCount & 31) << 1) | ((args.userCount >> 5) << 27);
  if (stage === "vertex") {
    first |= args.lastInput << 24;
  } else if (stage === "primitive") {
    if (systemValues.has(SystemValue.PrimitiveId)) first |= LOADS_PRIMITIVE_ID;
    second |= (systemValues.has(SystemValue.InstanceIndex) ? LOADS_INSTANCE_ID : 0) | (ldsUnits << 19);
  } else if (stage === "fragment") {
    if (systemValues.has(SystemValue.FirstCorners)) first |= LOADS_PROVOKING_VERTICES;
  } else {
    if (isRdna) first |= WHOLE_PROCESSOR;
    for (let axis = 0; axis < 3; axis++) second |= +systemValues.has(SystemValue.GroupIdX + axis) << (7 + axis);
    second |= (+systemValues.has(SystemValue.SubgroupId) << 10) | (args.lastInput << 11) | (ldsUnits << 15);
  }
  return { PGM_RSRC1: first, PGM_RSRC2: second };
}
