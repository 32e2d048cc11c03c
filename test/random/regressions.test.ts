// Random programs that once showed a fault, reduced. A seed would not do: a change to the generator gives it another program.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { MIN_SGPRS, MIN_VGPRS } from "../../src/amd/options.ts";
import { compile, optimize, validate } from "../../src/index.ts";
import { runOnBoth } from "../compile/engines.ts";
import { checkout } from "../support/oracles.ts";

const folder = join(checkout, "test/random/regressions");

test.each(readdirSync(folder))("%s stays valid when optimized, and compiles with few registers", (name) => {
  const module = new Uint8Array(readFileSync(join(folder, name)));
  expect(validate(optimize(module))).toEqual([]);
  expect(compile(module, { target: "gfx600", maxVgprs: MIN_VGPRS, maxSgprs: MIN_SGPRS }).stages).toHaveLength(1);
});

test.each([
  ["wide-zero.spvasm", 1],
  ["padding-after-loop.spvasm", 1089],
])("%s stores %i on every engine", (name, word) => {
  const shader = new Uint8Array(readFileSync(join(folder, name)));
  const job = { shader, buffers: { out: { set: 0, binding: 0, size: 4 } }, pushConstants: { size: 32, fill: 2 } };
  for (const [engine, { buffers }] of runOnBoth(job)) expect(buffers.out.u32, engine).toEqual([word]);
});
