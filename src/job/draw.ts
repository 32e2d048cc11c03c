import type { DrawState, Topology } from "./draw-state.ts";
import { type DrawEngine, LANES, type ShadedVertex, type VertexBatch } from "./engine.ts";
import { FragmentStage } from "./fragment.ts";
import { Rasterizer } from "./raster.ts";

/** Where in the stream of vertices a triangle's corners are, the provoking one first. */
function cornersOf(topology: Topology, triangle: number): number[] {
  if (topology === "triangleList") return [triangle * 3, triangle * 3 + 1, triangle * 3 + 2];
  if (topology === "triangleFan") return [triangle + 1, triangle + 2, 0];
  return [triangle, triangle + 1 + (triangle & 1), triangle + 2 - (triangle & 1)];
}

/** Runs a draw. Triangles are taken in order, as many at a time as one batch of distinct vertices serves. */
export function draw<Outputs>(state: DrawState, engine: DrawEngine<Outputs>): void {
  const { indices, count, topology, baseVertex, baseInstance } = state;
  const fragments = new FragmentStage(state, engine);
  const rasterizer = new Rasterizer<Outputs>(state, (quads) => fragments.shade(quads));
  const triangleCount = topology === "triangleList" ? Math.floor(count / 3) : count - 2;
  const batch: VertexBatch = { count: 0, vertexIds: new Int32Array(LANES), instanceId: 0, baseVertex, baseInstance };
  const laneOf = (position: number): number => {
    const id = (indices ? indices[position] : position) | 0;
    const lane = batch.count > 0 ? batch.vertexIds.lastIndexOf(id, batch.count - 1) : -1;
    if (lane >= 0) return lane;
    batch.vertexIds[batch.count] = id;
    return batch.count++;
  };
  for (; batch.instanceId < state.instances; batch.instanceId++) {
    for (let first = 0; first < triangleCount; ) {
      const triangles: number[][] = [];
      batch.count = 0;
      while (first + triangles.length < triangleCount && batch.count + 3 <= LANES && triangles.length < 4 * LANES) {
        triangles.push(cornersOf(topology, first + triangles.length).map(laneOf));
      }
      const vertices = engine.shadeVertices(batch);
      for (const lanes of triangles) {
        rasterizer.drawTriangle(
          lanes.map((lane): ShadedVertex<Outputs> => vertices[lane]),
          first++,
        );
      }
    }
  }
}
