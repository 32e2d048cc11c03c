// Finds the family of an `air.*` function.
import type { EntryContext } from "../entry/context.ts";
import type { Call } from "../lift/lifter.ts";
import type { Value } from "../lift/values.ts";
import { synchronization } from "./atomics.ts";
import { convert } from "./convert.ts";
import { groupIntrinsic } from "./groups.ts";
import { integers } from "./integers.ts";
import { math } from "./math.ts";
import { pack, unpack } from "./packing.ts";
import { type Intrinsic, Site } from "./site.ts";
import { builtInIntrinsic, stageFunctions } from "./stage.ts";
import { textureIntrinsic } from "./textures.ts";
import { vectors } from "./vectors.ts";

/** Features that are Metal's, but not ours. */
const REFUSED: [sign: RegExp, feature: string][] = [
  [/intersect|acceleration_structure/, "ray tracing"],
  [/_mesh/, "mesh shading"],
  [/imageblock/, "image blocks"],
  [/simdgroup_matrix|tensor/, "SIMD-group matrices and tensors"],
  [/async_copy|simdgroup_event/, "asynchronous copies"],
  [/_command/, "indirect command buffers"],
  [/function_table/, "function tables"],
  [/^map_(physical|screen)/, "variable rasterization rates"],
];

/** Some compilers call routines of Metal's runtime, such as `___metal_fract_v2float`, in place of an intrinsic. */
const RUNTIME_ROUTINE = /^_+metal_(\w+?)_(?:v\d)?(?:float|half)/;

let byName: Map<string, Intrinsic> | undefined;

export function intrinsic(cx: EntryContext, call: Call): Value | undefined {
  const name = call.name.startsWith("air.") ? call.name.slice(4) : (RUNTIME_ROUTINE.exec(call.name)?.[1] ?? "");
  const site: Site = new Site(cx, call, name);
  byName ??= new Map(
    Object.entries({
      ...math(),
      ...integers(),
      ...vectors(),
      ...synchronization(),
      ...stageFunctions(),
      convert,
      pack,
      unpack,
    }),
  );
  let write = byName.get(site.base);
  if (!write) {
    const feature = REFUSED.find(([sign]) => sign.test(name))?.[1];
    if (feature) site.unsupported(`is not supported: it belongs to ${feature}`);
    write = textureIntrinsic(site) ?? groupIntrinsic(site) ?? builtInIntrinsic(site) ?? site.unknown();
  }
  return site.checked(write(site));
}
