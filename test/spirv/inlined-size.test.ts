import { expect, test } from "vitest";
import { Declarations } from "../../src/spirv/declarations.ts";
import { inlinedSizes } from "../../src/spirv/inlined-size.ts";
import { decodeModule } from "../../src/spirv/module.ts";
import { type Kernel, kernel } from "../lower/kernel.ts";
import { callChain } from "../lower/parts.ts";

function sizeOfMain(parts: Kernel): number {
  const module = decodeModule(kernel(parts));
  const sizeOf = inlinedSizes(module);
  const [{ functionId }] = new Declarations(module).entryPoints;
  sizeOf(functionId);
  return sizeOf(functionId);
}

/** `main` with its call, and a function that does nothing. */
const [MAIN, EMPTY] = [9, 4];

test("a function counts once for each call that reaches it", () => {
  expect(sizeOfMain(callChain(1, 2))).toBe(MAIN + EMPTY);
  expect(sizeOfMain(callChain(4, 2))).toBe(MAIN + 7 * (EMPTY + 2) + 8 * EMPTY);
});

test("a long chain of calls does not exhaust the stack", () => {
  expect(sizeOfMain(callChain(20_000, 1))).toBe(MAIN + 19_999 * (EMPTY + 1) + EMPTY);
});

test("recursion and a callee that is no function end the count", () => {
  expect(sizeOfMain(callChain(2, 1, "%again = OpFunctionCall %void %f0"))).toBeLessThan(100);
  expect(sizeOfMain({ body: "%call = OpFunctionCall %void %io" })).toBe(MAIN);
});
