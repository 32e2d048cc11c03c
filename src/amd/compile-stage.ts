import { Space, SystemValue } from "../lane/ops.ts";
import { entryPointError, type LaneShader } from "../lane/shader.ts";
import { File } from "../machine/program.ts";
import { assignRegisters } from "../machine/registers.ts";
import { mapSource } from "../machine/source-map.ts";
import { Trace } from "../machine/trace.ts";
import { alignUp } from "../semantics/integer.ts";
import { assemble } from "./finish/assemble.ts";
import { Expander } from "./finish/expand.ts";
import { finishInstructions } from "./finish/finish.ts";
import { Frame } from "./finish/frame.ts";
import { Arguments } from "./interface/arguments.ts";
import type { DescriptorLayout } from "./interface/descriptor-layout.ts";
import { Needs } from "./interface/needs.ts";
import type { Interpolant } from "./interface/varyings.ts";
import { type Chip, Feature, Generation, hasFeature, reservedSgprs, vgprsForWaves, wavesPerSimd } from "./isa/chip.ts";
import { VGPR_COUNT } from "./isa/registers.ts";
import { AmdTarget, MAX_SCRATCH_BYTES_PER_LANE, WAVE_VGPRS } from "./machine.ts";
import type { AmdOptions } from "./options.ts";
import { prepare, reachesAddresses } from "./prepare.ts";
import type { AmdProgram, AmdRegisters } from "./program.ts";
import { selectInstructions } from "./select/select.ts";
import { assignVcc } from "./select/vcc.ts";
import { profileCode } from "./simulator/cycles.ts";

/** In PGM_RSRC1 from GFX10. The waits rely on loads that return in order. A workgroup also gets a whole processor. */
const ORDERED_MEMORY = { vertex: 1 << 27, fragment: 1 << 25, compute: 3 << 29 };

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
  chip: Chip,
): CompiledCode {
  const needs = new Needs(shader, layout);
  const args = new Arguments(shader, needs, options, chip);
  const addressHigh = options.addressHigh ?? 0;
  checkPushConstants(shader, needs, layout);
  if (needs.accesses(Space.Scratch)) checkScratch(shader, shader.scratchBytes);
  const ldsBytes = needs.accesses(Space.Shared) ? alignUp(shader.sharedBytes, chip.ldsGranule) : 0;
  if (ldsBytes > chip.maxLdsBytes) {
    refuse(
      shader,
      "unsupported/hardware",
      `needs ${shader.sharedBytes} bytes of shared memory, and ${chip.family} has ${chip.maxLdsBytes}`,
    );
  }
  const divergence = prepare(shader, args);
  const machine = selectInstructions({
    chip,
    shader,
    divergence,
    needs,
    args,
    interpolants,
    addressHigh,
    reachesAddresses:
      hasFeature(chip, Feature.Addr64) && needs.accesses(Space.Global) && reachesAddresses(shader, divergence),
  });
  assignVcc(machine);

  // All waves of a workgroup must fit one compute unit at once.
  const waves = Math.ceil(
    (shader.workgroupSize[0] * shader.workgroupSize[1] * shader.workgroupSize[2]) / chip.waveSize,
  );
  const vgprLimit = Math.min(options.maxVgprs ?? VGPR_COUNT, vgprsForWaves(chip, Math.ceil(waves / chip.simdsPerUnit)));
  const sgprLimit = Math.min(chip.sgprs, (options.maxSgprs ?? Number.POSITIVE_INFINITY) - chip.extraSgprs);
  const target = new AmdTarget(
    chip,
    shader,
    sgprLimit,
    vgprLimit - (needs.scans ? WAVE_VGPRS : 0),
    needs.accesses(Space.Scratch),
  );
  const trace = options.sourceMap ? new Trace(machine) : undefined;
  const assignment = assignRegisters(machine, target, trace);
  if (typeof assignment === "number") {
    const file = assignment === File.Scalar ? `${sgprLimit + chip.extraSgprs} SGPRs` : `${vgprLimit} VGPRs`;
    return refuse(shader, "limit/registers", `does not fit ${file}, even with spilling`);
  }
  const frame = new Frame(chip, shader, needs, args, assignment);
  checkScratch(shader, frame.scratchBytes);

  const expander = new Expander(machine, assignment, frame);
  if (frame.scratchBytes > 0) expander.setUpScratch(args.require("scratch"), shader.stage !== "compute");
  expander.run(trace);
  const loopHeaders = new Set(machine.labels.filter((label) => label.loopEnd >= 0).map((label) => label.id));
  const instructions = finishInstructions(chip, expander.output, loopHeaders, expander.hasFences);
  const assembled = assemble(
    chip,
    instructions,
    expander.labelCount,
    needs.accesses(Space.Table) ? shader.table : [],
    trace,
  );

  const sgprs = frame.sgprCount + reservedSgprs(chip, frame.scratchBytes > 0);
  const vgprs = frame.vgprCount;
  const program: AmdProgram = {
    stage: shader.stage,
    entry: shader.entry,
    target: chip.name,
    waveSize: chip.waveSize,
    code: assembled.code,
    stats: {
      instructions: assembled.instructions,
      codeBytes: assembled.codeBytes,
      sgprs,
      vgprs,
      spilledSgprs: assignment.spilled[File.Scalar],
      spilledVgprs: assignment.spilled[File.Vector],
      scratchBytesPerWave: frame.scratchBytes * chip.waveSize,
      ldsBytes,
      wavesPerSimd: wavesPerSimd(chip, sgprs, vgprs, ldsBytes, waves),
    },
    arguments: { sgprs: args.sgprs, vgprs: args.vgprs },
    registers: resourceRegisters(shader, needs, args, frame, ldsBytes),
    addressHigh,
    descriptors: layout.bindings,
    pushConstantBytes: layout.pushConstantBytes,
    assumed: layout.assumed.slice(),
    writesMemory: needs.writesMemory,
  };
  if (trace) {
    const profile = profileCode(chip, assembled.code.subarray(0, assembled.codeBytes));
    program.sourceMap = mapSource(shader.module, trace.finish(), profile, ["sgprs", "vgprs"]);
  }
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
  const { chip } = frame;
  const isRdna = chip.generation >= Generation.Gfx10;
  const sgprBlocks = isRdna ? 0 : (frame.sgprCount + reservedSgprs(chip, frame.scratchBytes > 0) - 1) >> 3;
  let first =
    Math.floor((frame.vgprCount - 1) / chip.vgprEncodingGranule) | (sgprBlocks << 6) | (floatMode << 12) | dx10Clamp;
  if (isRdna) first |= ORDERED_MEMORY[shader.stage];
  let second = +(frame.scratchBytes > 0) | (args.userCount << 1);
  if (shader.stage === "vertex") first |= (args.vgprCount - 1) << 24;
  if (shader.stage === "compute") {
    for (let axis = 0; axis < 3; axis++) second |= +needs.systemValues.has(SystemValue.GroupIdX + axis) << (7 + axis);
    second |=
      (+needs.systemValues.has(SystemValue.SubgroupId) << 10) |
      ((args.vgprCount - 1) << 11) |
      ((ldsBytes / chip.ldsEncodingGranule) << 15);
  }
  return { PGM_RSRC1: first, PGM_RSRC2: second };
}
