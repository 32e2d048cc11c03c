import { Space, SystemValue } from "../lane/ops.ts";
import { entryPointError, type LaneShader } from "../lane/shader.ts";
import { File } from "../machine/program.ts";
import { assignRegisters } from "../machine/registers.ts";
import { alignUp } from "../semantics/integer.ts";
import { assemble } from "./finish/assemble.ts";
import { simplifyBranches } from "./finish/branches.ts";
import { Expander } from "./finish/expand.ts";
import { Frame } from "./finish/frame.ts";
import { insertWaitStates } from "./finish/hazards.ts";
import { insertWaits } from "./finish/waits.ts";
import { Arguments } from "./interface/arguments.ts";
import type { DescriptorLayout } from "./interface/descriptor-layout.ts";
import { Needs } from "./interface/needs.ts";
import type { Interpolant } from "./interface/varyings.ts";
import { SGPR_COUNT, VGPR_COUNT } from "./isa/registers.ts";
import { AmdTarget, MAX_SCRATCH_BYTES_PER_LANE, WAVE_VGPRS } from "./machine.ts";
import { type AmdOptions, WAVE_SIZE } from "./options.ts";
import { prepare, reachesAddresses } from "./prepare.ts";
import type { AmdProgram, AmdRegisters } from "./program.ts";
import { selectInstructions } from "./select/select.ts";
import { assignVcc } from "./select/vcc.ts";

const VCC_SGPRS = 2;
const SGPRS_PER_SIMD = 512;
const MAX_WAVES_PER_SIMD = 10;
const SIMDS_PER_UNIT = 4;
const LDS_PER_UNIT = 65536;
const MAX_LDS_BYTES = 32768;
const LDS_GRANULE = 256;

export interface CompiledCode {
  /** Still without the parts that depend on the stage. */
  program: AmdProgram;
  needs: Needs;
  args: Arguments;
}

/** From Lane IR to machine code. */
export function compileStage(
  shader: LaneShader,
  layout: DescriptorLayout,
  interpolants: readonly Interpolant[],
  options: AmdOptions,
): CompiledCode {
  const needs = new Needs(shader, layout);
  const args = new Arguments(shader, needs, options);
  const addressHigh = options.addressHigh ?? 0;
  checkPushConstants(shader, needs, layout);
  if (needs.accesses(Space.Scratch)) checkScratch(shader, shader.scratchBytes);
  const ldsBytes = needs.accesses(Space.Shared) ? alignUp(shader.sharedBytes, LDS_GRANULE) : 0;
  if (ldsBytes > MAX_LDS_BYTES) {
    refuse(
      shader,
      "unsupported/hardware",
      `needs ${shader.sharedBytes} bytes of shared memory, and GFX6 has ${MAX_LDS_BYTES}`,
    );
  }
  const divergence = prepare(shader, args);
  const machine = selectInstructions({
    shader,
    divergence,
    needs,
    args,
    interpolants,
    addressHigh,
    reachesAddresses: needs.accesses(Space.Global) && reachesAddresses(shader, divergence),
  });
  assignVcc(machine);

  // All waves of a workgroup must fit one compute unit at once.
  const waves = Math.ceil((shader.workgroupSize[0] * shader.workgroupSize[1] * shader.workgroupSize[2]) / WAVE_SIZE);
  const vgprLimit = Math.min(
    options.maxVgprs ?? VGPR_COUNT,
    Math.floor(VGPR_COUNT / Math.ceil(waves / SIMDS_PER_UNIT)) & ~3,
  );
  const sgprLimit = Math.min(SGPR_COUNT, (options.maxSgprs ?? Number.POSITIVE_INFINITY) - VCC_SGPRS);
  const target = new AmdTarget(
    shader,
    sgprLimit,
    vgprLimit - (needs.scans ? WAVE_VGPRS : 0),
    needs.accesses(Space.Scratch),
  );
  const assignment = assignRegisters(machine, target);
  if (typeof assignment === "number") {
    const file = assignment === File.Scalar ? `${sgprLimit + VCC_SGPRS} SGPRs` : `${vgprLimit} VGPRs`;
    return refuse(shader, "limit/registers", `does not fit ${file}, even with spilling`);
  }
  const frame = new Frame(shader, needs, args, assignment);
  checkScratch(shader, frame.scratchBytes);

  const expander = new Expander(machine, assignment, frame);
  if (frame.scratchBytes > 0) expander.setUpScratch(args.require("scratch"), shader.stage !== "compute");
  expander.run();
  const loopHeaders = new Set(machine.labels.filter((label) => label.loopEnd >= 0).map((label) => label.id));
  const instructions = insertWaitStates(insertWaits(simplifyBranches(expander.output), loopHeaders, needs.hasBarrier));
  const assembled = assemble(instructions, expander.labelCount, needs.accesses(Space.Table) ? shader.table : []);

  const sgprs = frame.sgprCount + VCC_SGPRS;
  const vgprs = frame.vgprCount;
  const groupsByLds = ldsBytes === 0 ? Number.POSITIVE_INFINITY : Math.floor(LDS_PER_UNIT / ldsBytes);
  const program: AmdProgram = {
    stage: shader.stage,
    entry: shader.entry,
    target: "gfx600",
    code: assembled.code,
    stats: {
      instructions: assembled.instructions,
      codeBytes: assembled.codeBytes,
      sgprs,
      vgprs,
      spilledSgprs: assignment.spilled[File.Scalar],
      spilledVgprs: assignment.spilled[File.Vector],
      scratchBytesPerWave: frame.scratchBytes * WAVE_SIZE,
      ldsBytes,
      wavesPerSimd: Math.min(
        MAX_WAVES_PER_SIMD,
        Math.floor(VGPR_COUNT / alignUp(vgprs, 4)),
        Math.floor(SGPRS_PER_SIMD / alignUp(sgprs, 8)),
        Math.ceil((groupsByLds * waves) / SIMDS_PER_UNIT),
      ),
    },
    arguments: { sgprs: args.sgprs, vgprs: args.vgprs },
    registers: resourceRegisters(shader, needs, args, frame, ldsBytes),
    addressHigh,
    descriptors: layout.bindings,
    pushConstantBytes: layout.pushConstantBytes,
    assumed: layout.assumed.slice(),
    writesMemory: needs.writesMemory,
  };
  return { program, needs, args };
}

function refuse(shader: LaneShader, code: string, cause: string): never {
  throw entryPointError(shader, code, cause);
}

function checkScratch(shader: LaneShader, bytes: number): void {
  if (bytes <= MAX_SCRATCH_BYTES_PER_LANE) return;
  refuse(
    shader,
    "limit/scratch",
    `needs ${bytes} bytes for each invocation, and GFX6 has ${MAX_SCRATCH_BYTES_PER_LANE}`,
  );
}

function checkPushConstants(shader: LaneShader, needs: Needs, { pushConstantBytes }: DescriptorLayout): void {
  for (const word of needs.pushWords) {
    if (4 * word < pushConstantBytes) continue;
    refuse(
      shader,
      "pipeline/push-constants",
      `reads byte ${4 * word} of the push constants, but the layout has ${pushConstantBytes}`,
    );
  }
}

function resourceRegisters(
  shader: LaneShader,
  needs: Needs,
  args: Arguments,
  frame: Frame,
  ldsBytes: number,
): AmdRegisters {
  const { keepDenormals32, flushDenormals64, towardZero32, towardZero64 } = shader.floatMode;
  const floatMode =
    (towardZero32 ? 3 : 0) |
    (towardZero64 ? 3 << 2 : 0) |
    (keepDenormals32 ? 3 << 4 : 0) |
    (flushDenormals64 ? 0 : 3 << 6);
  const dx10Clamp = 1 << 21;
  let first =
    ((frame.vgprCount - 1) >> 2) | (((frame.sgprCount + VCC_SGPRS - 1) >> 3) << 6) | (floatMode << 12) | dx10Clamp;
  let second = +(frame.scratchBytes > 0) | (args.userCount << 1);
  if (shader.stage === "vertex") first |= (args.vgprCount - 1) << 24;
  if (shader.stage === "compute") {
    for (let axis = 0; axis < 3; axis++) second |= +needs.systemValues.has(SystemValue.GroupIdX + axis) << (7 + axis);
    second |=
      (+needs.systemValues.has(SystemValue.SubgroupId) << 10) |
      ((args.vgprCount - 1) << 11) |
      ((ldsBytes / LDS_GRANULE) << 15);
  }
  return { PGM_RSRC1: first, PGM_RSRC2: second };
}
