// Random programs, plain and optimized, run as Metal source beside the interpreter.
import { describe, expect, test } from "vitest";
import { run } from "../../src/api/run.ts";
import { range } from "../compile/lane-table.ts";
import { compileGlsl, tools } from "../support/oracles.ts";
import { jobOf, optimize } from "../support/random-compare.ts";
import { randomShader } from "../support/random-shader.ts";
import { render } from "../support/random-tree.ts";
import { hasClang } from "./clang.ts";
import { takesAll } from "./corpus.ts";
import { runAsMetal } from "./run.ts";

const summary = ({ buffers }) => `${buffers.result.u32} ${buffers.totals.u32}`;

describe.skipIf(!hasClang || !tools.glslang || !tools.spirvOpt)(
  "random programs in Metal",
  { timeout: 600_000 },
  () => {
    test("give the interpreter's results", async () => {
      const programs = range(takesAll ? 120 : 16).flatMap((seed) => {
        const shader = randomShader(seed, "comp");
        const source = render(shader.source);
        // Metal has no doubles, and the test header cannot run subgroups.
        if (/\bdouble\b|subgroup[A-Z]/.test(source)) return [];
        const module = compileGlsl(source, "comp");
        return [module, optimize(module)].map((each) => ({ seed, job: jobOf(shader, "comp", each) }));
      });
      const results = await runAsMetal(programs.map(({ job }) => job));
      const wrong = programs.flatMap(({ seed, job }, index) => {
        const result = results[index];
        if (result instanceof Error) return [`seed ${seed}: ${result.message}`];
        return summary(result) === summary(run(job)) ? [] : [`seed ${seed} differs`];
      });
      expect(wrong).toEqual([]);
      expect(programs.length).toBeGreaterThan(8);
    });
  },
);
