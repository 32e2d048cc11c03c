// The CPU engine. It runs Lane IR that was lowered with the reference capabilities.
import type { ComputeEngine, DrawEngine, DrawEnvironment, Environment } from "../job/engine.ts";
import { Slot } from "../lane/ops.ts";
import type { LaneShader } from "../lane/shader.ts";
import { ComputeInterpreter } from "./compute.ts";
import { FragmentInterpreter } from "./fragment.ts";
import { VertexInterpreter } from "./vertex.ts";

export function interpretCompute(shader: LaneShader, environment: Environment): ComputeEngine {
  return new ComputeInterpreter(shader, environment);
}

export function interpretDraw(
  vertexShader: LaneShader,
  fragmentShader: LaneShader,
  environment: DrawEnvironment,
): DrawEngine<Int32Array> {
  const vertex = new VertexInterpreter(vertexShader, environment);
  const fragment = new FragmentInterpreter(fragmentShader, environment, vertex.outputWords);
  const { outputs, writesMemory } = fragment.program;
  return {
    fragment: {
      earlyFragmentTests: fragmentShader.earlyFragmentTests,
      writesDepth: outputs.has(Slot.Depth * 4),
      writesMemory,
    },
    shadeVertices: (batch) => vertex.shade(batch),
    shadeQuads: (batch, results) => fragment.shade(batch, results),
  };
}
