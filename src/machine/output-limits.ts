// What every chip allows a stage to write.
import { MAX_COLOR_TARGETS } from "../job/engine.ts";
import { entryPointError, type LocationType, type ShaderInterface } from "../lane/shader.ts";

const MAX_DISTANCES = 8;

export function checkColorTarget(
  shader: ShaderInterface,
  { location, wide }: Pick<LocationType, "location" | "wide">,
): void {
  if (location < MAX_COLOR_TARGETS && !wide) return;
  const cause = wide ? "which has 64-bit components" : `but the last is ${MAX_COLOR_TARGETS - 1}`;
  throw entryPointError(shader, "limit/locations", `writes colour target ${location}, ${cause}`);
}

export function checkDistances(shader: ShaderInterface, count: number): void {
  if (count <= MAX_DISTANCES) return;
  throw entryPointError(shader, "limit/distances", `writes more than ${MAX_DISTANCES} clip and cull distances`);
}
