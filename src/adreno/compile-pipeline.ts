import { markConstantLoads } from "../lane/constant-loads.ts";
import { entryPointError, type LaneShader } from "../lane/shader.ts";
import { lowerStage, type Source } from "../lower/source.ts";
import { stageOf } from "../pipeline/stage.ts";
import type { PipelineState } from "../pipeline/state.ts";
import { ADRENO_CAPABILITIES, SHARED_BYTES } from "./capabilities.ts";
import { compileStage } from "./compile-stage.ts";
import { CONSTANT_FILE_BYTES, ConstantFile } from "./constants/file.ts";
import { Bindings, type Layout, layoutOf } from "./interface/bindings.ts";
import { metalSlots, uniformSlots } from "./interface/buffer-slots.ts";
import { describeMetal, describeSpirv } from "./interface/declared.ts";
import { StageIo } from "./interface/stage-io.ts";
import { Varyings } from "./interface/varyings.ts";
import type { AdrenoProgram } from "./program.ts";
import { finishBinary } from "./record.ts";

export interface AdrenoOptions extends PipelineState {
  /** Values beyond this many vec4 registers are spilled. */
  maxRegisters?: number;
  /** Adds a `sourceMap` to each stage. The code stays the same. */
  sourceMap?: boolean;
}

/** Shared memory and two copies of a kernel's constants divide this between them. */
const LOCAL_BUFFER_BYTES = 40960;

/** A stage in Lane IR. */
interface Lowered {
  source: Source;
  shader: LaneShader;
  varyings: Varyings;
}

/** Compiles one entry point with nothing known of its neighbours. */
export function compileAlone(source: Source, options: AdrenoOptions): AdrenoProgram {
  const stage = lower(source, options, new StageIo(options));
  const { shader } = stage;
  if (shader.sharedBytes > SHARED_BYTES) {
    const cause = `needs ${shader.sharedBytes} bytes of shared memory, and a740 has ${SHARED_BYTES}`;
    throw entryPointError(shader, "unsupported/hardware", cause);
  }
  const isWhole = shader.sharedBytes + 2 * CONSTANT_FILE_BYTES <= LOCAL_BUFFER_BYTES;
  return finish(stage, layoutOf([shader], options), CONSTANT_FILE_BYTES / (isWhole ? 1 : 2), options);
}

/**
 * The fragment shader goes first: the vertex shader computes only what that reads, and gets the constants it leaves.
 * If some of those varyings turn out constant, both are lowered again without them.
 */
export function compileLinked(vertexSource: Source, fragmentSource: Source, options: AdrenoOptions): AdrenoProgram[] {
  let fragment = lower(fragmentSource, options, new StageIo(options));
  const state = fragment.shader.readsViewIndex ? { multiview: true, ...options } : options;
  const outputs = new StageIo(state, fragment.varyings);
  let vertex = lower(vertexSource, state, outputs);
  if (outputs.constantOutputs.size > 0) {
    fragment = lower(fragmentSource, options, new StageIo(options, undefined, outputs.constantOutputs));
    vertex = lower(vertexSource, state, new StageIo(state, fragment.varyings));
  }
  const layout = layoutOf([vertex.shader, fragment.shader], options);
  const last = finish(fragment, layout, CONSTANT_FILE_BYTES / 2, options);
  return [finish(vertex, layout, CONSTANT_FILE_BYTES - last.ir3.constant_bytes, options), last];
}

function lower(source: Source, options: AdrenoOptions, io: StageIo): Lowered {
  const shader = lowerStage(source, {
    capabilities: ADRENO_CAPABILITIES,
    specialization: options.specialization,
    samples: options.samples,
    machineInterface: stageOf(source.entry) === "compute" ? undefined : io,
    sizesBlocks: true,
    optimizes: true,
    sourceMap: options.sourceMap,
  });
  return { source, shader, varyings: new Varyings(shader) };
}

function finish(stage: Lowered, layout: Layout, constantBytes: number, options: AdrenoOptions): AdrenoProgram {
  const { shader, varyings } = stage;
  const { metal } = stage.source;
  markConstantLoads(shader);
  const bindings = new Bindings(shader, layout, metal ? metalSlots(metal) : uniformSlots(shader));
  const constants = new ConstantFile(shader, bindings, constantBytes);
  const context = { constants, bindings, varyings, maxRegisters: options.maxRegisters, sourceMap: options.sourceMap };
  const compiled = compileStage(shader, context);
  const { code, ir3 } = finishBinary(shader, compiled, context, layout);
  const assumed = layout.assumed.slice();
  if (options.samples === undefined && shader.dependsOnSampleCount) assumed.push("samples");
  if (options.multiview === undefined && ir3.driver_parameters.includes("view_index")) assumed.push("multiview");
  return {
    stage: shader.stage,
    entry: shader.entry,
    target: "a740",
    code,
    stats: {
      instructions: ir3.main_instructions,
      codeBytes: compiled.code.length,
      fullRegisters: compiled.maxFullRegister + 1,
      halfRegisters: compiled.maxHalfRegister + 1,
      spilledRegisters: compiled.spilled,
      privateBytes: compiled.privateBytes,
      constantBytes: ir3.constant_bytes,
    },
    ir3,
    interface: metal ? describeMetal(shader, metal) : describeSpirv(shader, ir3, bindings, varyings),
    assumed,
    ...(compiled.sourceMap && { sourceMap: compiled.sourceMap }),
  };
}
