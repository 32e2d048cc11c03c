import type { DrawState, Topology } from "./draw-state.ts";
import { type DrawEngine, LANES, type ShadedVertex, type VertexBatch } from "./engine.ts";
import { FragmentStage } from "./fragment.ts";
import type { LoadedDraw } from "./load.ts";
import { Rasterizer } from "./raster.ts";

/** By topology: the vertices of the first primitive, and those that each further one takes. */
const SHAPES: Record<Topology, [size: number, step: number]> = {
  pointList: [1, 1],
  lineList: [2, 2],
  lineStrip: [2, 1],
  triangleList: [3, 3],
  triangleStrip: [3, 1],
  triangleFan: [3, 1],
};

/** Where in the stream of vertices each primitive's corners are, the provoking one first. */
function* primitivesOf({ topology, count, indices, primitiveRestart }: DrawState): Generator<number[]> {
  const [size, step] = SHAPES[topology];
  const restart = primitiveRestart && indices ? 2 ** (8 * indices.BYTES_PER_ELEMENT) - 1 : -1;
  for (let start = 0, last = 0; last < count; last++) {
    const first = last + 1 - size;
    if (indices?.[last] === restart) start = last + 1;
    else if (first < start || (first - start) % step !== 0) continue;
    else if (size < 3) yield size === 1 ? [last] : [first, last];
    else if (topology === "triangleFan") yield [first + 1, last, start];
    else
      yield topology === "triangleStrip" && (first - start) & 1 ? [first, last, first + 1] : [first, first + 1, last];
  }
}

/** Runs a draw. Primitives are taken in order, as many at a time as one batch of distinct vertices serves. */
export function draw<Outputs>({ state, environment }: LoadedDraw, engine: DrawEngine<Outputs>): void {
  const { indices, baseVertex, baseInstance } = state;
  const fragments = new FragmentStage(state, engine);
  const rasterizer = new Rasterizer<Outputs>(state, environment.steps, (quads) => fragments.shade(quads));
  const batch: VertexBatch = { count: 0, vertexIds: new Int32Array(LANES), instanceId: 0, baseVertex, baseInstance };
  const waiting: number[][] = [];
  let primitiveId = 0;
  const laneOf = (position: number): number => {
    const id = (indices ? indices[position] : position) | 0;
    const lane = batch.count > 0 ? batch.vertexIds.lastIndexOf(id, batch.count - 1) : -1;
    if (lane >= 0) return lane;
    batch.vertexIds[batch.count] = id;
    return batch.count++;
  };
  const flush = (): void => {
    const vertices = batch.count > 0 ? engine.shadeVertices(batch) : [];
    for (const lanes of waiting)
      rasterizer.draw(
        lanes.map((lane): ShadedVertex<Outputs> => vertices[lane]),
        primitiveId++,
      );
    batch.count = waiting.length = 0;
  };
  for (; batch.instanceId < state.instances; batch.instanceId++) {
    primitiveId = 0;
    for (const corners of primitivesOf(state)) {
      waiting.push(corners.map(laneOf));
      if (batch.count + 3 > LANES || waiting.length === 4 * LANES) flush();
    }
    flush();
  }
}
