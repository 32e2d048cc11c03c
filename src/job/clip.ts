import type { ShadedVertex } from "./engine.ts";

/** Triangles are cut this many half-viewports from the centre, not at the viewport, so that most keep their edges. */
const GUARD_BAND = 4;

/** The signed distances of a vertex from the planes that clip: near, far, the guard band, and the shader's own. */
function distances({ position: [x, y, z, w], clipDistances }: ShadedVertex<unknown>, clampsDepth: boolean): number[] {
  const band = GUARD_BAND * w;
  return [clampsDepth ? w : z, clampsDepth ? w : w - z, band + x, band - x, band + y, band - y, ...clipDistances];
}

const POSITION_WORDS = 4;

/** The corners of what is left of a primitive, in order. Each starts with its clip-space position, whose w is positive. */
export function clipPrimitive(vertices: readonly ShadedVertex<unknown>[], clampsDepth: boolean): (readonly number[])[] {
  const isCulled = vertices[0].cullDistances.some((_, plane) =>
    vertices.every((vertex) => vertex.cullDistances[plane] < 0),
  );
  if (isCulled) return [];
  let polygon = vertices.map((vertex) => [...vertex.position, ...distances(vertex, clampsDepth)]);
  if (!polygon.every((corner) => corner.every(Number.isFinite))) return [];
  const length = polygon[0].length;
  for (let plane = POSITION_WORDS; plane < length; plane++) {
    if (polygon.some((corner) => corner[plane] < 0)) polygon = cut(polygon, plane);
  }
  // The planes leave a w of zero only at the eye itself.
  return polygon.filter((corner) => corner[3] > 0);
}

function cut(polygon: number[][], plane: number): number[][] {
  const kept: number[][] = [];
  polygon.forEach((corner, index) => {
    const next = polygon[(index + 1) % polygon.length];
    const isInside = corner[plane] >= 0;
    if (isInside) kept.push(corner);
    if (isInside === next[plane] >= 0) return;
    // Always from the inside out, so that two triangles that share the edge get the same point.
    const [inside, outside] = isInside ? [corner, next] : [next, corner];
    const share = inside[plane] / (inside[plane] - outside[plane]);
    kept.push(inside.map((value, word) => value + share * (outside[word] - value)));
  });
  return kept;
}
