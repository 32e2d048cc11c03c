import { ShaderError } from "../../src/base/errors.ts";

/** What GFX6 has and the Adreno 740 has not. Any other refusal of what GFX6 compiles is a fault. */
const MISSING = [
  "double precision",
  "32-bit denormals",
  "32-bit results toward zero",
  "64-bit texels",
  "64-bit atomics on shared memory",
  "multisampled storage images",
  "gathering from another level",
  "sets of a740",
  "null pointer",
];

export function lacksOnAdreno(error: unknown): boolean {
  return error instanceof ShaderError && MISSING.some((feature) => error.message.includes(feature));
}
