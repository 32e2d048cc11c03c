// The level of detail before any bias or clamp, from the gradients of normalized coordinates.
import { cubeFace, cubeMajor, cubeS, cubeT } from "../semantics/cube.ts";
import type { ImageView } from "./resources.ts";

export function isCube(view: ImageView): boolean {
  return view.type === "cube" || view.type === "cubeArray";
}

/**
 * `gradients` holds ds/dx, dt/dx, dr/dx, ds/dy, dt/dy and dr/dy; those of axes that the image lacks are ignored.
 * A cube's are the gradients of its face coordinates, which run from 0 to 1.
 */
export function gradientLod(view: ImageView, gradients: ArrayLike<number>): number {
  const height = view.type === "1d" || view.type === "1dArray" ? 0 : view.height;
  const depth = view.type === "3d" ? view.depth : 0;
  let longest = 0;
  for (let first = 0; first < 6; first += 3) {
    const u = gradients[first] * view.width;
    const v = height && gradients[first + 1] * height;
    const w = depth && gradients[first + 2] * depth;
    longest = Math.max(longest, u * u + v * v + w * w);
  }
  return Math.log2(longest) / 2;
}

const quadGradients = new Float64Array(6);
const origin = new Float64Array(3);
const neighbour = new Float64Array(3);

/**
 * The implicit level of detail of the quad whose top left lane is `first`, from each lane's coordinates.
 * For a cube, `s` and `t` are face coordinates from 0 to 1 and `r` is the face, which may differ between lanes.
 */
export function quadLod(view: ImageView, s: Float32Array, t: Float32Array, r: Float32Array, first: number): number {
  for (let axis = 0; axis < 2; axis++) {
    const other = first + 1 + axis;
    quadGradients[axis * 3] = s[other] - s[first];
    quadGradients[axis * 3 + 1] = t[other] - t[first];
    quadGradients[axis * 3 + 2] = r[other] - r[first];
    if (!isCube(view) || r[other] === r[first]) continue;
    cubeDirection(r[first], s[first], t[first], origin);
    cubeDirection(r[other], s[other], t[other], neighbour);
    for (let component = 0; component < 3; component++)
      quadGradients[axis * 3 + component] = neighbour[component] - origin[component];
    projectCubeGradient(origin, quadGradients, axis * 3);
  }
  return gradientLod(view, quadGradients);
}

/** The directions of s, of t and of the major axis on each face, as the inverse of the projection. */
const FACE_AXES = [0, 1, 2, 3, 4, 5].map((face) => {
  const major = [0, 0, 0];
  major[face >> 1] = face & 1 ? -1 : 1;
  const along = (project: typeof cubeS): number[] =>
    major.map((_, axis) => {
      const [x, y, z] = major.map((value, other) => value * 2 + Number(other === axis));
      return project(x, y, z);
    });
  return { s: along(cubeS), t: along(cubeT), major };
});

/** The direction of a point on a face, or on the face's plane beyond its edges. */
export function cubeDirection(face: number, s: number, t: number, out: Float64Array): void {
  const axes = FACE_AXES[face] ?? FACE_AXES[0];
  for (let axis = 0; axis < 3; axis++) {
    out[axis] = axes.major[axis] + (2 * s - 1) * axes.s[axis] + (2 * t - 1) * axes.t[axis];
  }
}

/** Turns the three gradients of `direction` at `first` into the two of its face coordinates, in place. */
export function projectCubeGradient(direction: Float64Array, gradients: Float64Array, first: number): void {
  const x = direction[0];
  const y = direction[1];
  const z = direction[2];
  const axes = FACE_AXES[cubeFace(x, y, z)];
  let ds = 0;
  let dt = 0;
  let dMajor = 0;
  for (let axis = 0; axis < 3; axis++) {
    ds += axes.s[axis] * gradients[first + axis];
    dt += axes.t[axis] * gradients[first + axis];
    dMajor += axes.major[axis] * gradients[first + axis];
  }
  const major = Math.abs(cubeMajor(x, y, z));
  gradients[first] = (ds * major - cubeS(x, y, z) * dMajor) / (2 * major * major);
  gradients[first + 1] = (dt * major - cubeT(x, y, z) * dMajor) / (2 * major * major);
}
