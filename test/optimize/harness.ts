import { expect } from "vitest";
import { type OptimizeOptions, optimize } from "../../src/api/optimize.ts";
import { run } from "../../src/api/run.ts";
import { disassemble } from "../../src/api/text.ts";
import { type Kernel, kernel } from "../lower/kernel.ts";
import { tools } from "../support/oracles.ts";
import { validationErrors } from "../support/spirv-val.ts";

export function resultsOf(shader: Uint8Array): number[] {
  const u32 = Array.from({ length: 128 }, (_, i) => (i * 7 + 3) % 11);
  return run({ shader, buffers: { io: { set: 0, binding: 0, u32 } } }).buffers.io.u32;
}

/** The optimized module as text, once spirv-val has passed both. */
export function optimizedText(module: Uint8Array, options?: OptimizeOptions): string {
  const output = optimize(module, options);
  if (tools.spirvVal) expect([validationErrors(module), validationErrors(output)]).toEqual(["", ""]);
  return disassemble(output);
}

/** Likewise, once it has also given the kernel's results. */
export function optimizedKernel(parts: Kernel, options?: OptimizeOptions): string {
  const module = kernel(parts);
  expect(resultsOf(optimize(module, options))).toEqual(resultsOf(module));
  return optimizedText(module, options);
}

export function count(text: string, pattern: string): number {
  return text.match(new RegExp(`\\b${pattern}\\b`, "g"))?.length ?? 0;
}
