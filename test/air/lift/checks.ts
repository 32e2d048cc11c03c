import { expect } from "vitest";
import { compile } from "../../../src/api/compile.ts";
import type { EngineName } from "../../../src/api/run.ts";
import { tools } from "../../support/oracles.ts";
import { validationErrors } from "../../support/spirv-val.ts";
import { hasLlvm, type Launch, liftKernel, moduleOf, runInLlvm, runLifted } from "./kernels.ts";

export const lacksTools: boolean = !hasLlvm || !tools.spirvVal;
export const ENGINES: EngineName[] = ["cpu", "gfx600", "a740"];

/** The kernel `k` of the text, which spirv-val and the Metal writer have taken. */
export function lifted(text: string, threads = 1): Uint8Array {
  return accepted(liftKernel(moduleOf(text), { name: "k", threads }));
}

function accepted(shader: Uint8Array): Uint8Array {
  expect(validationErrors(shader)).toBe("");
  compile(shader, { target: "msl" });
  return shader;
}

/** `canonical` maps words that may differ, such as NaNs, to one. */
export function expectSameAsLlvm(
  text: string,
  launches: readonly Launch[],
  module = moduleOf(text),
  canonical = (word: number): number => word,
): void {
  const expected = runInLlvm(text, module, launches);
  const words = (buffers: number[][]): number[][] => buffers.map((buffer) => buffer.map(canonical));
  for (const [i, launch] of launches.entries()) {
    const shader = accepted(liftKernel(module, launch));
    expect(expected[i], `${launch.name} writes something`).not.toEqual(launch.buffers);
    for (const on of ENGINES) {
      expect(words(runLifted(shader, launch.buffers, on)), `${launch.name} on ${on}`).toEqual(words(expected[i]));
    }
  }
}
