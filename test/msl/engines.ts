/** Feeds a job's dispatches, vertices and quads to translated shaders. */
import {
  type DrawEngine,
  type DrawEnvironment,
  LANES,
  type QuadBatch,
  type VertexBatch,
} from "../../src/job/engine.ts";
import type { Region } from "../../src/job/memory.ts";
import { decodeTexel } from "../../src/job/texel.ts";
import type { MslProgram } from "../../src/msl/program.ts";
import { parseFormat } from "../../src/pipeline/formats.ts";
import { floatBits, toFloat } from "../../src/semantics/bits.ts";
import type { Harness, Port } from "./harness.ts";
import type { Host } from "./host.ts";

export interface Shader extends Harness {
  program: MslProgram;
  /** In the built program. */
  index: number;
}

/** The job needs something that the model of Metal cannot run. */
export class NotModelled extends Error {}

type Values = Record<string, readonly number[]>;
/** Words by location * 4 + component. */
type Varyings = number[];

function laneOf({ inputs }: Shader, builtIns: Values, varying?: (port: Port) => number[], isHelper = false): number[] {
  const words = inputs.flatMap((port) => {
    const value = /^(user|attribute)/.test(port.attribute) ? varying?.(port) : builtIns[port.attribute];
    if (!value) throw new NotModelled(port.attribute);
    return Array.from({ length: port.length }, (_, i) => value[i] ?? 0);
  });
  return [+isHelper, ...words];
}

function runLanes(host: Host, shader: Shader, lanes: number[][], isThreaded: boolean) {
  const words = shader.outputs.reduce((sum, { length }) => sum + length, 0);
  return host.run(shader.index, lanes, words, isThreaded).map(([isDiscarded, ...rest]) => ({
    isDiscarded,
    outputs: shader.outputs.map(({ attribute, length }) => ({ attribute, words: rest.splice(0, length) })),
  }));
}

function* grid([width, height, depth]: readonly number[]): Generator<number[]> {
  for (let i = 0; i < width * height * depth; i++)
    yield [i % width, Math.floor(i / width) % height, Math.floor(i / width / height)];
}

export function dispatch(host: Host, shader: Shader, groups: readonly number[]): void {
  const size = shader.program.workgroupSize ?? [];
  for (const group of grid(groups)) {
    const lanes = [...grid(size)].map((local, index) =>
      laneOf(shader, {
        thread_position_in_grid: local.map((value, axis) => group[axis] * size[axis] + value),
        thread_position_in_threadgroup: local,
        thread_index_in_threadgroup: [index],
        threadgroup_position_in_grid: group,
        threadgroups_per_grid: groups,
        threads_per_threadgroup: size,
      }),
    );
    runLanes(host, shader, lanes, shader.program.code.includes("threadgroup_barrier"));
  }
}

function firstWord(attribute: string): number | undefined {
  const [, location, component] = attribute.match(/^user\(locn(\d+)(?:_(\d))?\)/) ?? [];
  return location ? 4 * +location + +(component ?? 0) : undefined;
}

function fetchAttribute(
  environment: DrawEnvironment,
  batch: VertexBatch,
  vertex: number,
  { attribute }: Port,
): number[] {
  const { vertexInput, vertexBuffers, memory } = environment;
  const found = vertexInput.attributes.find(({ location }) => attribute === `attribute(${location})`);
  const binding = vertexInput.bindings.find(({ binding }) => binding === found?.binding);
  const view = binding && vertexBuffers.get(binding.binding);
  if (!found || !binding || !view) return [];
  const element = binding.rate === "instance" ? batch.baseInstance + batch.instanceId : vertex;
  const region = memory.find(view.address, view.size) as Region;
  const texel = new Int32Array(8);
  const offset = view.address - region.address + found.offset + element * binding.stride;
  decodeTexel(parseFormat(found.format), region.view, offset, texel);
  return [...texel];
}

function interpolate(batch: QuadBatch<Varyings>, lane: number, { attribute, length, isFloat }: Port): number[] {
  const first = firstWord(attribute);
  if (first === undefined) throw new NotModelled(attribute);
  const isLinear = attribute.includes("no_perspective");
  const [i, j] = isLinear ? [batch.linearI, batch.linearJ] : [batch.perspectiveI, batch.perspectiveJ];
  return Array.from({ length }, (_, component) => {
    const corners = batch.vertices.map((words) => words[first + component] ?? 0);
    if (!isFloat || attribute.includes("flat")) return corners[0];
    const [a, b, c] = corners.map(toFloat);
    return floatBits(Math.fround(a + i[lane] * Math.fround(b - a)) + j[lane] * Math.fround(c - a));
  });
}

export function drawEngine(
  host: Host,
  vertex: Shader,
  fragment: Shader,
  environment: DrawEnvironment,
): DrawEngine<Varyings> {
  const { code, resources } = fragment.program;
  // Metal drops the stores of helper lanes and the model only their atomics, so they run only where they are needed.
  const needsHelpers = /\b(dfdx|dfdy|fwidth)\(/.test(code);
  return {
    fragment: {
      earlyFragmentTests: code.includes("early_fragment_tests"),
      writesDepth: fragment.outputs.some(({ attribute }) => attribute.startsWith("depth")),
      writesMemory: resources.some(({ writable }) => writable),
    },
    shadeVertices(batch) {
      host.bind(vertex.program, environment);
      const lanes = [...batch.vertexIds.subarray(0, batch.count)].map((id) => {
        const builtIns = {
          vertex_id: [id + batch.baseVertex],
          instance_id: [batch.instanceId + batch.baseInstance],
          base_vertex: [batch.baseVertex],
          base_instance: [batch.baseInstance],
        };
        return laneOf(vertex, builtIns, (port) => fetchAttribute(environment, batch, id + batch.baseVertex, port));
      });
      const results = runLanes(host, vertex, lanes, false);
      host.bind(fragment.program, environment);
      return results.map(({ outputs }) => {
        const floats = (name: string): number[] =>
          outputs.find(({ attribute }) => attribute.startsWith(name))?.words.map(toFloat) ?? [];
        const varyings: Varyings = [];
        for (const { attribute, words } of outputs) {
          const first = firstWord(attribute);
          if (first !== undefined) for (const [i, word] of words.entries()) varyings[first + i] = word;
        }
        return {
          position: floats("position"),
          clipDistances: floats("clip_distance"),
          cullDistances: [],
          outputs: varyings,
        };
      });
    },
    shadeQuads(batch, results) {
      for (let quad = 0; quad < batch.quadCount; quad++) {
        const chosen = [0, 1, 2, 3].map((i) => 4 * quad + i).filter((lane) => needsHelpers || batch.covered[lane]);
        const lanes = chosen.map((lane) => {
          const builtIns = {
            position: [batch.x[lane], batch.y[lane], batch.z[lane], 1 / batch.w[lane]].map(floatBits),
            front_facing: [+batch.frontFacing],
            primitive_id: [batch.primitiveId],
            sample_id: [0],
            sample_mask: [batch.covered[lane]],
          };
          return laneOf(fragment, builtIns, (port) => interpolate(batch, lane, port), !batch.covered[lane]);
        });
        for (const [index, { isDiscarded, outputs }] of runLanes(host, fragment, lanes, needsHelpers).entries()) {
          const lane = chosen[index];
          if (isDiscarded) results.alive[lane] = 0;
          for (const { attribute, words } of outputs) {
            if (attribute.startsWith("depth")) results.depth[lane] = toFloat(words[0]);
            if (attribute === "sample_mask") results.sampleMask[lane] = words[0];
            const target = attribute.match(/^color\((\d)\)(?!.*index\(1\))/)?.[1];
            if (!target) continue;
            for (const [i, word] of words.entries()) results.colors[+target][i * LANES + lane] = word;
            results.colorMask |= ((1 << words.length) - 1) << (4 * +target);
          }
        }
      }
    },
  };
}
