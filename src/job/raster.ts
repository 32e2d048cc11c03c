// Coverage comes from the clipped triangle, snapped to the sub-pixel grid, in integers that a double holds exactly.
// Barycentrics and depth come from the unclipped one in homogeneous coordinates, which stay valid where w <= 0,
// so an engine never sees a vertex that its shader did not make.
import { roundEven } from "../semantics/bits.ts";
import { clipTriangle } from "./clip.ts";
import type { DrawState } from "./draw-state.ts";
import { LANES, type QuadBatch, type ShadedVertex } from "./engine.ts";
import { clamp } from "./texel.ts";

const SUBPIXELS = 256;

interface Point {
  x: number;
  y: number;
}

/** Twice the signed area; positive if the corners go clockwise on the screen, where y points down. */
function orientation(a: Point, b: Point, c: Point): number {
  return (b.x - a.x) * (c.y - a.y) - (b.y - a.y) * (c.x - a.x);
}

/** Turns triangles into batches of quads. */
export class Rasterizer<Outputs> {
  private readonly state: DrawState;
  private readonly emit: (batch: QuadBatch<Outputs>) => void;
  private readonly batch: QuadBatch<Outputs>;
  /** The pixels whose centres are in both the viewport and the targets; `right` and `bottom` are just outside. */
  private readonly bounds: { left: number; top: number; right: number; bottom: number };
  /** Three coefficients for each vertex: its linear barycentric over its w is `a * x + b * y + c`. */
  private readonly planes = new Float64Array(9);
  /** Three for each edge, of the same form over pixel numbers. A pixel is inside where none is negative. */
  private readonly edges = new Float64Array(9);
  private readonly vertexZ = new Float64Array(3);
  private readonly vertexW = new Float64Array(3);

  constructor(state: DrawState, emit: (batch: QuadBatch<Outputs>) => void) {
    this.state = state;
    this.emit = emit;
    const { x, y, width, height } = state.viewport;
    const edge = (position: number, size: number): number => clamp(Math.ceil(position - 0.5), 0, size);
    this.bounds = {
      left: edge(x, state.width),
      right: edge(x + width, state.width),
      top: edge(Math.min(y, y + height), state.height),
      bottom: edge(Math.max(y, y + height), state.height),
    };
    const lanes = (): Float32Array => new Float32Array(LANES);
    this.batch = {
      quadCount: 0,
      vertices: [],
      frontFacing: true,
      primitiveId: 0,
      covered: new Uint8Array(LANES),
      perspectiveI: lanes(),
      perspectiveJ: lanes(),
      linearI: lanes(),
      linearJ: lanes(),
      x: lanes(),
      y: lanes(),
      z: lanes(),
      w: lanes(),
    };
  }

  drawTriangle(triangle: readonly ShadedVertex<Outputs>[], primitiveId: number): void {
    const { batch, state } = this;
    const polygon = clipTriangle(triangle).map((position): Point => {
      const { x, y } = this.toScreen(position);
      return { x: roundEven((x / position[3]) * SUBPIXELS), y: roundEven((y / position[3]) * SUBPIXELS) };
    });
    let area = 0;
    for (let last = 2; last < polygon.length; last++) area += orientation(polygon[0], polygon[last - 1], polygon[last]);
    batch.frontFacing = area > 0 === (state.frontFace === "clockwise");
    if (area === 0 || state.cull === (batch.frontFacing ? "front" : "back") || !this.setPlanes(triangle)) return;
    batch.vertices = triangle.map((vertex) => vertex.outputs);
    batch.primitiveId = primitiveId;
    if (area < 0) polygon.reverse();
    for (let last = 2; last < polygon.length; last++) this.scan([polygon[0], polygon[last - 1], polygon[last]]);
    this.flush();
  }

  /** Screen coordinates, still multiplied by w. */
  private toScreen(position: readonly number[]): Point {
    const { x, y, width, height } = this.state.viewport;
    const w = position[3];
    return { x: ((position[0] + w) * width) / 2 + x * w, y: ((position[1] + w) * height) / 2 + y * w };
  }

  /** Inverts the matrix of the homogeneous vertices. Returns false if the triangle is seen edge on. */
  private setPlanes(triangle: readonly ShadedVertex<Outputs>[]): boolean {
    const { planes } = this;
    const corners = triangle.map(({ position }) => ({ ...this.toScreen(position), w: position[3] }));
    for (let vertex = 0; vertex < 3; vertex++) {
      const a = corners[(vertex + 1) % 3];
      const b = corners[(vertex + 2) % 3];
      planes[vertex * 3] = a.y * b.w - a.w * b.y;
      planes[vertex * 3 + 1] = a.w * b.x - a.x * b.w;
      planes[vertex * 3 + 2] = a.x * b.y - a.y * b.x;
      this.vertexZ[vertex] = triangle[vertex].position[2];
      this.vertexW[vertex] = corners[vertex].w;
    }
    const determinant = planes[0] * corners[0].x + planes[1] * corners[0].y + planes[2] * corners[0].w;
    for (let index = 0; index < 9; index++) planes[index] /= determinant;
    return determinant !== 0;
  }

  /** Walks the quads under a clockwise triangle. */
  private scan(corners: Point[]): void {
    const [a, b, c] = corners;
    if (orientation(a, b, c) <= 0) return;
    const { edges, bounds } = this;
    for (let edge = 0; edge < 3; edge++) {
      const from = corners[edge];
      const dx = corners[(edge + 1) % 3].x - from.x;
      const dy = corners[(edge + 1) % 3].y - from.y;
      const isTopOrLeft = dy < 0 || (dy === 0 && dx > 0);
      edges[edge * 3] = -dy * SUBPIXELS;
      edges[edge * 3 + 1] = dx * SUBPIXELS;
      edges[edge * 3 + 2] = dx * (SUBPIXELS / 2 - from.y) - dy * (SUBPIXELS / 2 - from.x) - (isTopOrLeft ? 0 : 1);
    }
    const left = Math.max(Math.floor(Math.min(a.x, b.x, c.x) / SUBPIXELS), bounds.left);
    const top = Math.max(Math.floor(Math.min(a.y, b.y, c.y) / SUBPIXELS), bounds.top);
    const right = Math.min(Math.ceil(Math.max(a.x, b.x, c.x) / SUBPIXELS), bounds.right);
    const bottom = Math.min(Math.ceil(Math.max(a.y, b.y, c.y) / SUBPIXELS), bounds.bottom);
    for (let y = top & ~1; y < bottom; y += 2) {
      for (let x = left & ~1; x < right; x += 2) {
        let coverage = 0;
        for (let corner = 0; corner < 4; corner++) {
          if (this.covers(x + (corner & 1), y + (corner >> 1))) coverage |= 1 << corner;
        }
        if (coverage !== 0) this.addQuad(x, y, coverage);
      }
    }
  }

  private covers(x: number, y: number): boolean {
    const { edges, bounds } = this;
    for (let first = 0; first < 9; first += 3) {
      if (edges[first] * x + edges[first + 1] * y + edges[first + 2] < 0) return false;
    }
    return x >= bounds.left && x < bounds.right && y >= bounds.top && y < bounds.bottom;
  }

  private addQuad(left: number, top: number, coverage: number): void {
    const { batch, planes, vertexZ, vertexW } = this;
    const { minDepth, maxDepth } = this.state.viewport;
    for (let corner = 0; corner < 4; corner++) {
      const lane = batch.quadCount * 4 + corner;
      const x = left + (corner & 1) + 0.5;
      const y = top + (corner >> 1) + 0.5;
      const first = planes[0] * x + planes[1] * y + planes[2];
      const second = planes[3] * x + planes[4] * y + planes[5];
      const third = planes[6] * x + planes[7] * y + planes[8];
      const w = 1 / (first + second + third);
      const isCovered = (coverage >> corner) & 1;
      const depth = first * vertexZ[0] + second * vertexZ[1] + third * vertexZ[2];
      batch.covered[lane] = isCovered;
      batch.perspectiveI[lane] = second * w;
      batch.perspectiveJ[lane] = third * w;
      batch.linearI[lane] = second * vertexW[1];
      batch.linearJ[lane] = third * vertexW[2];
      batch.x[lane] = x;
      batch.y[lane] = y;
      // Snapping can cover a pixel just outside the true triangle, and so just outside the depth range.
      batch.z[lane] = minDepth + (isCovered ? clamp(depth, 0, 1) : depth) * (maxDepth - minDepth);
      batch.w[lane] = w;
    }
    if (++batch.quadCount * 4 === LANES) this.flush();
  }

  private flush(): void {
    const { batch } = this;
    if (batch.quadCount === 0) return;
    batch.covered.fill(0, batch.quadCount * 4);
    this.emit(batch);
    batch.quadCount = 0;
  }
}
