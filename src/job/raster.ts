// Coverage comes from the clipped triangle, snapped to the sub-pixel grid, in integers that a double holds exactly.
// Barycentrics and depth come from the unclipped one in homogeneous coordinates, which stay valid where w <= 0,
// so an engine never sees a vertex that its shader did not make.

import { roundEven } from "../semantics/bits.ts";
import { clamp } from "../semantics/float.ts";
import { clipPrimitive } from "./clip.ts";
import type { DrawState } from "./draw-state.ts";
import { LANES, type QuadBatch, type ShadedVertex } from "./engine.ts";
import type { StepBudget } from "./steps.ts";

const SUBPIXELS = 256;
const MAX_POINT_SIZE = 256;

interface Point {
  x: number;
  y: number;
}

/** On the screen, still multiplied by w. */
interface Corner extends Point {
  w: number;
  /** Whose values it has. */
  vertex: number;
}

/** Twice the signed area; positive if the corners go clockwise on the screen, where y points down. */
function orientation(a: Point, b: Point, c: Point): number {
  return (b.x - a.x) * (c.y - a.y) - (b.y - a.y) * (c.x - a.x);
}

function areaOf(polygon: readonly Point[]): number {
  let area = 0;
  for (let last = 2; last < polygon.length; last++) area += orientation(polygon[0], polygon[last - 1], polygon[last]);
  return area;
}

/** Turns primitives into batches of quads. */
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
  private vertices: readonly ShadedVertex<Outputs>[] = [];
  private bias = 0;

  constructor(
    state: DrawState,
    private readonly steps: StepBudget,
    emit: (batch: QuadBatch<Outputs>) => void,
  ) {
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

  /** A point, a line or a triangle. */
  draw(vertices: readonly ShadedVertex<Outputs>[], primitiveId: number): void {
    const { batch, state } = this;
    this.vertices = [0, 1, 2].map((i) => vertices[i] ?? vertices[0]);
    batch.vertices = this.vertices.map((vertex) => vertex.outputs);
    batch.primitiveId = primitiveId;
    batch.frontFacing = true;
    this.bias = 0;
    if (vertices.length < 3) {
      this.drawThin(0, vertices.length - 1);
      return;
    }
    const polygon = this.outline(vertices);
    const area = areaOf(polygon);
    batch.frontFacing = area > 0 === (state.frontFace === "clockwise");
    if (area === 0 || state.cull === (batch.frontFacing ? "front" : "back")) return;
    if (!this.setPlanes([0, 1, 2].map((vertex) => this.cornerAt(vertex)))) return;
    this.bias = this.depthBias();
    if (state.polygonMode === "fill") this.fill(polygon);
    else for (let i = 0; i < 3; i++) this.drawThin(i, state.polygonMode === "line" ? (i + 1) % 3 : i);
  }

  /** A square for a point, and for a line a parallelogram that is one pixel thick along its shorter axis. */
  private drawThin(from: number, to: number): void {
    const { vertices } = this;
    const ends = this.outline(from === to ? [vertices[from]] : [vertices[from], vertices[to]]);
    if (ends.length === 0) return;
    const [start] = ends;
    const reach = ({ x, y }: Point): number => Math.abs(x - start.x) + Math.abs(y - start.y);
    const end = ends.reduce((farthest, point) => (reach(point) > reach(farthest) ? point : farthest));
    const isFlat = Math.abs(end.x - start.x) >= Math.abs(end.y - start.y);
    const second = from === to ? this.cornerAt(from, 1, 0) : this.cornerAt(to);
    if (!this.setPlanes([this.cornerAt(from), second, this.cornerAt(from, +!isFlat, +isFlat)])) return;
    const size = from === to ? clamp(vertices[from].pointSize ?? 1, 1, MAX_POINT_SIZE) : 1;
    const half = roundEven((size * SUBPIXELS) / 2);
    const [alongX, acrossX, acrossY] = [from === to ? half : 0, isFlat ? 0 : half, isFlat ? half : 0];
    const side = (point: Point, along: number, across: number): Point => {
      return { x: point.x + along * alongX + across * acrossX, y: point.y + across * acrossY };
    };
    this.fill([side(start, -1, -1), side(end, 1, -1), side(end, 1, 1), side(start, -1, 1)]);
  }

  /** What clipping leaves, on the sub-pixel grid. */
  private outline(vertices: readonly ShadedVertex<Outputs>[]): Point[] {
    return clipPrimitive(vertices, this.state.depth?.clamp ?? false).map((position): Point => {
      const { x, y } = this.toScreen(position);
      return { x: roundEven((x / position[3]) * SUBPIXELS), y: roundEven((y / position[3]) * SUBPIXELS) };
    });
  }

  private fill(polygon: Point[]): void {
    if (areaOf(polygon) < 0) polygon.reverse();
    for (let last = 2; last < polygon.length; last++) this.scan([polygon[0], polygon[last - 1], polygon[last]]);
    this.flush();
  }

  /** A place that has a vertex's values, some pixels to the right of it and below. */
  private cornerAt(vertex: number, right = 0, down = 0): Corner {
    const { position } = this.vertices[vertex];
    const { x, y } = this.toScreen(position);
    return { vertex, x: x + right * position[3], y: y + down * position[3], w: position[3] };
  }

  /** Screen coordinates, still multiplied by w. */
  private toScreen(position: readonly number[]): Point {
    const { x, y, width, height } = this.state.viewport;
    const w = position[3];
    return { x: ((position[0] + w) * width) / 2 + x * w, y: ((position[1] + w) * height) / 2 + y * w };
  }

  /** Inverts the matrix of the homogeneous corners. Returns false if they are seen edge on. */
  private setPlanes(corners: readonly Corner[]): boolean {
    const { planes } = this;
    let determinant = 0;
    planes.fill(0);
    corners.forEach(({ vertex, x, y, w }, i) => {
      const a = corners[(i + 1) % 3];
      const b = corners[(i + 2) % 3];
      const plane = [a.y * b.w - a.w * b.y, a.w * b.x - a.x * b.w, a.x * b.y - a.y * b.x];
      for (let term = 0; term < 3; term++) planes[vertex * 3 + term] += plane[term];
      if (i === 0) determinant = plane[0] * x + plane[1] * y + plane[2] * w;
      [, , this.vertexZ[i], this.vertexW[i]] = this.vertices[i].position;
    });
    for (let index = 0; index < 9; index++) planes[index] /= determinant;
    return determinant !== 0;
  }

  /** For the triangle whose planes are set. */
  private depthBias(): number {
    const { depth, viewport } = this.state;
    if (!depth?.bias) return 0;
    const { planes, vertexZ, vertexW } = this;
    const range = viewport.maxDepth - viewport.minDepth;
    const slopeAlong = (axis: number): number =>
      Math.abs(range * vertexZ.reduce((sum, z, i) => sum + z * planes[3 * i + axis], 0));
    const deepest = Math.max(...vertexZ.map((z, i) => Math.abs(viewport.minDepth + (range * z) / vertexW[i])));
    const { kind, widths } = depth.texture.view.format;
    const least = kind === "unorm" ? 2 ** -widths[0] : 2 ** (Math.floor(Math.log2(deepest)) - 23);
    const { constant, slope, clamp: limit } = depth.bias;
    const bias = Math.max(slopeAlong(0), slopeAlong(1)) * slope + least * constant;
    return limit > 0 ? Math.min(bias, limit) : limit < 0 ? Math.max(bias, limit) : bias;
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
    this.steps.countScanning(Math.max(right - left, 0) * Math.max(bottom - top, 0));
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
    const clips = !this.state.depth?.clamp;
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
      batch.z[lane] = minDepth + (isCovered && clips ? clamp(depth, 0, 1) : depth) * (maxDepth - minDepth) + this.bias;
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
