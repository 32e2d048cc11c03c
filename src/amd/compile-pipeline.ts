import { SystemValue } from "../lane/ops.ts";
import type { LaneShader, MachineInterface } from "../lane/shader.ts";
import { lowerStage, type Source } from "../lower/source.ts";
import { stageOf } from "../pipeline/stage.ts";
import { capabilitiesOf } from "./capabilities.ts";
import { compileStage } from "./compile-stage.ts";
import { DescriptorLayout } from "./interface/descriptor-layout.ts";
import { FragmentStage } from "./interface/fragment-stage.ts";
import { type Interpolant, type NeedlessVaryings, planInterpolants } from "./interface/varyings.ts";
import { VertexStage } from "./interface/vertex-stage.ts";
import { type Chip, Generation } from "./isa/chip.ts";
import type { AmdOptions } from "./options.ts";
import type { AmdProgram } from "./program.ts";

/** In COMPUTE_DISPATCH_INITIATOR. */
const WAVE32 = 1 << 15;
/** Saving one word of the varyings is worth lowering this many rows again. */
const ROWS_PER_VARYING = 256;

function lower(source: Source, options: AmdOptions, chip: Chip, machineInterface?: MachineInterface): LaneShader {
  const { specialization, samples, primitives, sourceMap } = options;
  return lowerStage(source, {
    capabilities: capabilitiesOf(chip),
    specialization,
    samples,
    primitives,
    sourceMap,
    machineInterface,
    optimizes: true,
  });
}

/** Compiles one entry point with nothing known of its neighbours. */
export function compileAlone(source: Source, options: AmdOptions, chip: Chip): AmdProgram {
  const stage = stageOf(source.entry);
  if (stage === "vertex") {
    const vertex = new VertexStage(options, chip, undefined);
    const shader = lower(source, options, chip, vertex);
    return finishVertex(shader, vertex, new DescriptorLayout([shader], options), options, chip);
  }
  if (stage === "fragment") {
    const fragment = new FragmentStage(options, chip);
    const shader = lower(source, options, chip, fragment);
    const layout = new DescriptorLayout([shader], options);
    return finishFragment(shader, fragment, layout, planInterpolants(shader, false), false, options, chip);
  }
  const shader = lower(source, options, chip);
  const { program } = compileStage(shader, new DescriptorLayout([shader], options), [], options, chip);
  const { registers } = program;
  program.workgroupSize = shader.workgroupSize;
  [registers.COMPUTE_NUM_THREAD_X, registers.COMPUTE_NUM_THREAD_Y, registers.COMPUTE_NUM_THREAD_Z] =
    shader.workgroupSize;
  if (chip.generation >= Generation.Gfx10) registers.COMPUTE_DISPATCH_INITIATOR = chip.waveSize === 32 ? WAVE32 : 0;
  return program;
}

interface FirstLowering {
  needless: NeedlessVaryings;
  /** A constant varying may fold the read away, but the pipeline still draws several views. */
  readsViewIndex: boolean;
}

/**
 * The fragment shader goes first, so that the vertex shader computes only what that one reads. If enough of that turns
 * out constant or repeated, both are lowered again without it.
 */
export function compileLinked(
  vertexSource: Source,
  fragmentSource: Source,
  options: AmdOptions,
  chip: Chip,
  earlier?: FirstLowering,
): AmdProgram[] {
  const fragment = new FragmentStage(options, chip, earlier?.needless);
  const fragmentShader = lower(fragmentSource, options, chip, fragment);
  const interpolants = planInterpolants(fragmentShader, true);
  const { readsViewIndex } = earlier ?? fragmentShader;
  const vertex = new VertexStage(readsViewIndex ? { multiview: true, ...options } : options, chip, interpolants);
  const vertexShader = lower(vertexSource, options, chip, vertex);
  const { needless } = vertex;
  if (!earlier && needless && needless.count * ROWS_PER_VARYING >= fragmentShader.code.length) {
    return compileLinked(vertexSource, fragmentSource, options, chip, { needless, readsViewIndex });
  }
  const layout = new DescriptorLayout([vertexShader, fragmentShader], options);
  return [
    finishVertex(vertexShader, vertex, layout, options, chip),
    finishFragment(fragmentShader, fragment, layout, interpolants, true, options, chip),
  ];
}

function finishVertex(
  shader: LaneShader,
  stage: VertexStage,
  layout: DescriptorLayout,
  options: AmdOptions,
  chip: Chip,
): AmdProgram {
  const { program, needs } = compileStage(shader, layout, [], options, chip);
  Object.assign(program.registers, stage.registers());
  program.vertexInput = stage.vertexInput(shader);
  program.vertex = stage.facts(needs.vertexBuffers);
  if (!options.vertexInput && shader.attributes.length > 0) program.assumed.push("vertexInput");
  if (options.multiview === undefined && needs.systemValues.has(SystemValue.ViewIndex))
    program.assumed.push("multiview");
  return program;
}

function finishFragment(
  shader: LaneShader,
  stage: FragmentStage,
  layout: DescriptorLayout,
  interpolants: readonly Interpolant[],
  isLinked: boolean,
  options: AmdOptions,
  chip: Chip,
): AmdProgram {
  const { program, needs, args } = compileStage(shader, layout, interpolants, options, chip);
  const usage = {
    interpolants,
    isLinked,
    inputEnable: args.inputEnable,
    discards: needs.discards,
    writesMemory: needs.writesMemory,
  };
  Object.assign(program.registers, stage.registers(shader, usage));
  program.colorFormats = stage.colorFormats(shader);
  program.fragment = stage.facts(shader, usage);
  if (!options.colorFormats && shader.colors.length > 0) program.assumed.push("colorFormats");
  if (options.samples === undefined && shader.dependsOnSampleCount) program.assumed.push("samples");
  if (options.primitives === undefined && shader.dependsOnPrimitives) program.assumed.push("primitives");
  return program;
}
