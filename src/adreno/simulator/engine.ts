// The Adreno 740 simulator as an engine for jobs. It knows a program by its bytes and its two records alone.
import type { ComputeEngine, DrawEngine, DrawEnvironment, Environment } from "../../job/engine.ts";
import { ResultSlot } from "../interface/slots.ts";
import type { AdrenoProgram } from "../program.ts";
import { ComputeSimulator } from "./compute.ts";
import { FragmentSimulator } from "./fragment.ts";
import { VertexSimulator } from "./vertex.ts";

export function simulateCompute(program: AdrenoProgram, environment: Environment): ComputeEngine {
  return new ComputeSimulator(program, environment);
}

export function simulateDraw(
  vertexProgram: AdrenoProgram,
  fragmentProgram: AdrenoProgram,
  environment: DrawEnvironment,
): DrawEngine<Int32Array> {
  const vertex = new VertexSimulator(vertexProgram, environment);
  const fragment = new FragmentSimulator(fragmentProgram, environment, vertex);
  const { ir3 } = fragmentProgram;
  return {
    fragment: {
      earlyFragmentTests: ir3.fragment?.early_fragment_tests ?? false,
      writesDepth: ir3.outputs.some(({ slot }) => slot === ResultSlot.Depth),
      writesMemory: ir3.writes_memory,
    },
    shadeVertices: (batch) => vertex.shade(batch),
    shadeQuads: (batch, results) => fragment.shade(batch, results),
  };
}
