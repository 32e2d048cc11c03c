/** Runs a job's shaders by compiling them and simulating the bytes. */

import * as adreno from "../adreno/simulator/engine.ts";
import type { ChipName } from "../amd/isa/chip.ts";
import * as amd from "../amd/simulator/engine.ts";
import {
  type ComputeEngine,
  type DrawEngine,
  type DrawEnvironment,
  type Environment,
  resourcesAt,
} from "../job/engine.ts";
import type { LaneShader } from "../lane/shader.ts";
import { type DescriptorBinding, PRIMITIVES } from "../pipeline/state.ts";
import { ADRENO } from "./machines/adreno.ts";
import { amdMachine } from "./machines/amd.ts";
import type { Machine, MachineCode, MachineOptions } from "./machines/machine.ts";
import type { Backend } from "./run.ts";

interface Simulator<Program> {
  simulateCompute(program: Program, environment: Environment): ComputeEngine;
  simulateDraw(vertex: Program, fragment: Program, environment: DrawEnvironment): DrawEngine<unknown>;
}

/** Compiles with `options` on top of the job's state. */
export function simulator(options: MachineOptions & { target?: ChipName } = {}): Backend {
  return simulating(amdMachine(options.target ?? "gfx600"), amd, options);
}

export function adrenoSimulator(options: MachineOptions = {}): Backend {
  return simulating(ADRENO, adreno, options);
}

function simulating<Program extends MachineCode>(
  { compileAlone, compileLinked }: Machine<Program>,
  { simulateCompute, simulateDraw }: Simulator<Program>,
  options: MachineOptions,
): Backend {
  return {
    compute({ source, shader }, { environment, specialization }) {
      const descriptors = layoutOf([shader], environment);
      const program = compileAlone(source, { descriptors, specialization, ...options });
      return simulateCompute(program, environment);
    },
    draw(vertex, fragment, { environment, specialization, state }) {
      const [vertexProgram, fragmentProgram] = compileLinked(vertex.source, fragment.source, {
        descriptors: layoutOf([vertex.shader, fragment.shader], environment),
        specialization,
        vertexInput: environment.vertexInput,
        colorFormats: state.colors.map((target) => target?.texture.view.format.name ?? null),
        samples: 1,
        primitives: PRIMITIVES.find((kind) => state.topology.startsWith(kind.slice(0, -1))),
        ...options,
      });
      return simulateDraw(vertexProgram, fragmentProgram, environment);
    },
  };
}

/** The compiler derives the layout by itself, unless only the job knows the length of a descriptor array. */
function layoutOf(shaders: readonly LaneShader[], environment: Environment): DescriptorBinding[] | undefined {
  const resources = shaders.flatMap((shader) => shader.resources);
  if (resources.every(({ count }) => count > 0)) return undefined;
  const layout = new Map<string, DescriptorBinding>();
  for (const { set, binding, type, count } of resources) {
    const elements = resourcesAt(environment, set, binding);
    const last = elements.at(-1);
    const isCombined = last?.image && last.sampler && (type === "sampler" || type === "sampledImage");
    const length = Math.max(count, elements.length, 1);
    layout.set(`${set} ${binding}`, { set, binding, type: isCombined ? "combinedImageSampler" : type, count: length });
  }
  return [...layout.values()];
}
