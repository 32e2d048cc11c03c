import { Space, SystemValue } from "../lane/ops.ts";
import { entryPointError, type LaneShader } from "../lane/shader.ts";
import { File } from "../machine/program.ts";
import { assignRegisters } from "../machine/registers.ts";
import { mapSource } from "../machine/source-map.ts";
import { Trace } from "../machine/trace.ts";
import { alignUp } from "../semantics/integer.ts";
import { firstTargetWith } from "./capabilities.ts";
import { assemble } from "./finish/assemble.ts";
import { Expander } from "./finish/expand.ts";
import { finishInstructions } from "./finish/finish.ts";
import { Frame } from "./finish/frame.ts";
import { Arguments } from "./interface/arguments.ts";
import type { DescriptorLayout } from "./interface/descriptor-layout.ts";
import { Needs } from "./interface/needs.ts";
import { resourceRegisters } from "./interface/resource-registers.ts";
import type { Interpolant } from "./interface/varyings.ts";
import { type Chip, Feature, hasFeature, reservedSgprs, vgprsForWaves, wavesPerSimd } from "./isa/chip.ts";
import { Reg, VGPR_COUNT } from "./isa/registers.ts";
import { AmdTarget, MAX_SCRATCH_BYTES_PER_LANE } from "./machine.ts";
import type { AmdOptions } from "./options.ts";
import { prepare, reachesAddresses } from "./prepare.ts";
import type { AmdProgram, AmdStats } from "./program.ts";
import { scheduleInstructions } from "./schedule/schedule.ts";
import { selectInstructions } from "./select/select.ts";
import { assignVcc } from "./select/vcc.ts";
import { profileCode } from "./simulator/cycles.ts";

/** A word for each thread of the largest group of the primitive stage. */
const PRIMITIVE_ID_BYTES = 4 * 256;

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
  const ldsBytes = ldsBytesOf(chip, shader, needs, args);
  const divergence = prepare(chip, shader, args);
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

  // All waves of a workgroup must fit one compute unit at once.
  const waves = Math.ceil(
    (shader.workgroupSize[0] * shader.workgroupSize[1] * shader.workgroupSize[2]) / chip.waveSize,
  );
  const vgprLimit = Math.min(options.maxVgprs ?? VGPR_COUNT, vgprsForWaves(chip, Math.ceil(waves / chip.simdsPerUnit)));
  const sgprLimit = Math.min(chip.sgprs, (options.maxSgprs ?? Number.POSITIVE_INFINITY) - chip.extraSgprs);
  const target = new AmdTarget(chip, sgprLimit, vgprLimit, needs.accesses(Space.Scratch), machine.waveVgprs);
  const hasScratch = hasFeature(chip, Feature.ScratchBase) || args.find("scratch") >= 0;
  const mayPark = hasScratch && shader.scratchBytes < MAX_SCRATCH_BYTES_PER_LANE / 2;
  const parked = scheduleInstructions(chip, machine, target, mayPark ? wavesPerSimd(chip, 1, 1, ldsBytes, waves) : 0);
  assignVcc(machine, chip);
  const trace = options.sourceMap ? new Trace(machine) : undefined;
  const assignment = assignRegisters(machine, target, trace);
  if (typeof assignment === "number") {
    const file = assignment === File.Scalar ? `${sgprLimit + chip.extraSgprs} SGPRs` : `${vgprLimit} VGPRs`;
    return refuse(shader, "limit/registers", `does not fit ${file}, even with spilling`);
  }
  const frame = new Frame(chip, shader, needs, args, assignment, machine.waveVgprs);
  checkScratch(shader, frame.scratchBytes);

  const expander = new Expander(machine, assignment, frame);
  if (frame.scratchOffsetArgument !== Reg.None)
    expander.setUpScratch(args.require("scratch"), shader.stage !== "compute");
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
  const stats: AmdStats = {
    instructions: assembled.instructions,
    codeBytes: assembled.codeBytes,
    sgprs,
    vgprs,
    spilledSgprs: assignment.spilled[File.Scalar],
    spilledVgprs: assignment.spilled[File.Vector] + parked,
    scratchBytesPerWave: frame.scratchBytes * chip.waveSize,
    ldsBytes,
    wavesPerSimd: wavesPerSimd(chip, sgprs, vgprs, ldsBytes, waves),
  };
  const program: AmdProgram = {
    stage: shader.stage,
    entry: shader.entry,
    target: chip.name,
    waveSize: chip.waveSize,
    code: assembled.code,
    stats,
    arguments: { sgprs: args.sgprs, vgprs: args.vgprs },
    registers: resourceRegisters(chip, shader, needs, args, stats),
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
    `needs ${bytes} bytes for each invocation, and the hardware allows ${MAX_SCRATCH_BYTES_PER_LANE}`,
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

function ldsBytesOf(chip: Chip, shader: LaneShader, needs: Needs, args: Arguments): number {
  if (args.isPrimitiveStage) return needs.systemValues.has(SystemValue.PrimitiveId) ? PRIMITIVE_ID_BYTES : 0;
  const bytes = needs.accesses(Space.Shared) ? shader.sharedBytes : 0;
  if (bytes <= chip.maxLdsBytes) return alignUp(bytes, chip.ldsGranule);
  const advice = firstTargetWith((other) => bytes <= other.maxLdsBytes);
  const cause = `needs ${bytes} bytes of shared memory, and ${chip.family} has ${chip.maxLdsBytes}${advice}`;
  return refuse(shader, "unsupported/hardware", cause);
}
