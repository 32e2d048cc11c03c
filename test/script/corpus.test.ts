// Each script runs on one engine in turn, or on all with SHADERWRIGHT_CORPUS=all.
import { describe, expect, test } from "vitest";
import { ShaderError } from "../../src/index.ts";
import { executeScript } from "../../src/script/run.ts";
import { runScriptsIsolated } from "../../src/vulkan/isolated.ts";
import { ALL_ENGINES } from "../support/chips.ts";
import { hasCorpus, takesAll } from "../support/corpus.ts";
import { tools } from "../support/oracles.ts";
import { corpusScripts } from "../support/scripts.ts";
import { bundleProgram, driverEnvironment, hasVulkan } from "../support/vulkan.ts";

/** Those that docs/scripts.md lists. */
const REASONS =
  /tessellation|geometry|ray tracing|multisampling|subgroup-size control|HLSL|stencil test|depths outside|OpTypeVectorIdEXT|double precision|no descriptor for|cannot make job.images/;
/** The first takes subgroups to have at least 32 lanes, and lavapipe lacks the long vectors of the second. */
const NOT_FOR_LAVAPIPE = /subgroupshuffle-index-uniform|long_vector_shuffle/;

const engines = [...ALL_ENGINES.map(({ name }) => name), "vulkan"];

function attempt(action) {
  try {
    return action();
  } catch (error) {
    if (error instanceof ShaderError) return error;
    throw error;
  }
}

function outcomesOn(on, scripts) {
  const parsed = scripts.map((script) => attempt(script.parse));
  const runnable = parsed.filter((script) => !(script instanceof ShaderError));
  const outcomes =
    on === "vulkan"
      ? runScriptsIsolated(bundleProgram("src/vulkan/worker.ts"), runnable, { env: driverEnvironment() })
      : runnable.map((script) => attempt(() => executeScript(script, ALL_ENGINES[engines.indexOf(on)].run)));
  return parsed.map((script) => (script instanceof ShaderError ? script : outcomes.shift()));
}

describe.skipIf(!hasCorpus || !tools.glslang || !hasVulkan)("the corpus's scripts", () => {
  test.each(engines)("give no wrong answer on %s", { timeout: 600_000 }, (on) => {
    const scripts = corpusScripts()
      .filter((_, i) => takesAll || engines[i % engines.length] === on)
      .filter(({ name }) => on !== "vulkan" || !NOT_FOR_LAVAPIPE.test(name));
    const passed = { compute: 0, graphics: 0 };
    const wrong = [];
    outcomesOn(on, scripts).forEach((outcome, i) => {
      const { name, tags } = scripts[i];
      if (outcome.code?.includes("unsupported") && REASONS.test(outcome.message)) return;
      if ((outcome.verdict === "passed") === tags.includes("expect-fail"))
        wrong.push([name, outcome.message ?? outcome.failures]);
      else passed[tags.includes("pipeline-graphics") ? "graphics" : "compute"]++;
    });
    expect(wrong).toEqual([]);
    if (takesAll) console.log(on, passed);
    expect(passed.compute).toBeGreaterThanOrEqual(takesAll ? 180 : 140 / engines.length);
    expect(passed.graphics).toBeGreaterThanOrEqual(takesAll ? 155 : 140 / engines.length);
  });
});
