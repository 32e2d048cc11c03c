// The AMD simulator as an engine for jobs. It knows a program by its bytes, arguments and register values alone.

import type { ComputeEngine, DrawEngine, DrawEnvironment, Environment } from "../../job/engine.ts";
import type { AmdProgram } from "../program.ts";
import { ComputeSimulator } from "./compute.ts";
import { FragmentSimulator } from "./fragment.ts";
import { DepthControl } from "./pixel-exports.ts";
import { Rules } from "./rules.ts";
import { type Parameters, VertexSimulator } from "./vertex.ts";

export function simulateCompute(
  program: AmdProgram,
  environment: Environment,
  rules: Rules = Rules.Current,
): ComputeEngine {
  return new ComputeSimulator(program, environment, rules);
}

export function simulateDraw(
  vertexProgram: AmdProgram,
  fragmentProgram: AmdProgram,
  environment: DrawEnvironment,
  rules: Rules = Rules.Current,
): DrawEngine<Parameters> {
  const vertex = new VertexSimulator(vertexProgram, environment, rules);
  const fragment = new FragmentSimulator(fragmentProgram, environment, rules, vertex);
  const { depthControl } = fragment.exports;
  return {
    fragment: {
      earlyFragmentTests: (depthControl & DepthControl.DepthBeforeShader) !== 0,
      writesDepth: (depthControl & DepthControl.ExportsDepth) !== 0,
      writesMemory: (depthControl & DepthControl.RunsOnDepthFail) !== 0,
    },
    shadeVertices: (batch) => vertex.shade(batch),
    shadeQuads: (batch, results) => fragment.shade(batch, results),
  };
}
