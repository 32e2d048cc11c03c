import fc from "fast-check";
import { expect, test } from "vitest";
import { run } from "../../src/api/run.ts";
import { compileGlsl, tools } from "../support/oracles.ts";
import { validationErrors } from "../support/spirv-val.ts";
import { entriesOf, guardedJob, PRELUDE } from "./one-range.ts";

const DECLARATIONS = "uint g = 1; Words far; shared uint s; void bump(inout uint x) { x += g++; }";
const number = fc.constantFrom("a", "b", "g", "s", "pair.y", "results[0]", "1");
const pointer = fc.constantFrom("p", "q", "far", "data");
const element = fc.tuple(pointer, number, fc.nat(5)).map(([p, n, k]) => `${p}.at[(${n} + ${k}) % 11]`);
const target = fc.constantFrom("a", "b", "g", "s", "pair.y", "pair.x", "results[0]");
const statement = fc.oneof(
  { weight: 4, arbitrary: fc.tuple(target, element).map(([to, from]) => `${to} += ${from};`) },
  { weight: 2, arbitrary: fc.tuple(element, number).map(([to, from]) => `${to} = ${from} + 3;`) },
  { weight: 2, arbitrary: fc.tuple(target, number).map(([to, from]) => `${to} = ${from} * 3 + 1;`) },
  fc.tuple(target, element).map(([to, from]) => `${to} = atomicAdd(${from}, 5);`),
  fc.tuple(fc.constantFrom("p", "q", "far"), pointer).map(([to, from]) => `${to} = ${from};`),
  fc.constantFrom("p = Words(uvec2(p) + uvec2(4, 0));", "bump(a);", "pair = pair.yx;"),
);

/** The translate profile moves no code and merges no checks, and for aligned words it must give the same. */
test.skipIf(!tools.glslang || !tools.spirvVal)(
  "merging checks changes no value and no count",
  { timeout: 60_000 },
  () => {
    const property = fc.property(fc.array(statement, { minLength: 40, maxLength: 40 }), (statements) => {
      const start = "uint a = 0, b = 2; uvec2 pair = uvec2(3, 4); Words p = data, q = data; far = data; s = 1;";
      const end = "results[1] = a; results[2] = b; results[3] = g; results[4] = s; results[5] = pair.x + pair.y;";
      const module = compileGlsl(
        `${PRELUDE}${DECLARATIONS}\nvoid main() { ${start} ${statements.join("\n")} ${end} }`,
        "comp",
      );
      const jobs = [{}, { profile: "translate" }].map((options) =>
        guardedJob(module, [5, 1, 4, 1, 5, 9, 2, 6], options),
      );
      const [merged, apart] = jobs.map((job) => {
        const result = run(job);
        return [result.buffers.data.u32, result.buffers.io.u32, entriesOf(result).map(({ count }) => count)];
      });
      expect(validationErrors(jobs[0].shader)).toBe("");
      expect(merged).toEqual(apart);
    });
    fc.assert(property, { seed: 11, numRuns: 8 });
  },
);
