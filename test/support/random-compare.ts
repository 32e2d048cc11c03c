// Runs a random shader in every way that must give the same result, and shrinks one that does not.
import { execFileSync } from "node:child_process";
import { MIN_REGISTERS } from "../../src/adreno/capabilities.ts";
import { type Job, type RunResult, run, runOn } from "../../src/api/run.ts";
import { adrenoSimulator, simulator } from "../../src/api/simulators.ts";
import { hasLavapipe, runOnLavapipe } from "./lavapipe.ts";
import { compileGlsl, required, tools } from "./oracles.ts";
import { type RandomShader, randomShader, VERTEX_SHADER } from "./random-shader.ts";
import { render, shrink } from "./random-tree.ts";

export type RandomStage = "comp" | "frag";

const ENGINES: Record<string, (job: Job) => RunResult> = {
  interpreter: (job) => run(job),
  simulator: (job) => run(job, { on: "gfx600" }),
  spilling: (job) => runOn(simulator({ maxVgprs: 16, maxSgprs: 48 }), job),
  a740: (job) => run(job, { on: "a740" }),
  "a740 spilling": (job) => runOn(adrenoSimulator({ maxRegisters: MIN_REGISTERS }), job),
  lavapipe: (job) => {
    const [result] = runOnLavapipe([job]);
    if (result instanceof Error) throw result;
    return result;
  },
};

let vertex: Uint8Array | undefined;

export function optimize(module: Uint8Array, pass = "-O"): Uint8Array {
  const options = [pass, "--skip-validation", "-", "-o", "-"];
  return new Uint8Array(execFileSync(required(tools.spirvOpt, "spirv-opt"), options, { input: module }));
}

export function jobOf({ job }: RandomShader, stage: RandomStage, module: Uint8Array): Job {
  if (stage === "comp") return { ...job, shader: module };
  vertex ??= compileGlsl(VERTEX_SHADER, "vert");
  return { ...job, draws: [{ vertex, fragment: module, count: 3, colors: ["target"] }] };
}

function outcome(engine: string, job: Job): string {
  try {
    const { buffers, images } = ENGINES[engine](job);
    return `${buffers.result.u32} ${buffers.totals.u32} ${images.target?.bytes}`;
  } catch (error) {
    return `throws ${error}`;
  }
}

/** One engine's failure, or its disagreement with the first. */
export interface Difference {
  engine: string;
  isOptimized: boolean;
  problem: string;
}

function difference(job: Job, engines: string[], isOptimized: boolean): Difference | undefined {
  let expected: string | undefined;
  for (const engine of engines) {
    const found = outcome(engine, job);
    if (found.startsWith("throws")) return { engine, isOptimized, problem: found };
    expected ??= found;
    if (found !== expected) return { engine, isOptimized, problem: `differs from the ${engines[0]}` };
  }
  return undefined;
}

export function findDifference(seed: number, stage: RandomStage): Difference | undefined {
  const shader = randomShader(seed, stage);
  const text = render(shader.source);
  const module = compileGlsl(text, stage);
  const canRun = (engine: string): boolean => !engine.startsWith("a740") || !text.includes("double");
  const ours = Object.keys(ENGINES).filter((engine) => engine !== "lavapipe" && canRun(engine));
  const all = hasLavapipe && !shader.dependsOnSubgroupSize ? [...ours, "lavapipe"] : ours;
  return (
    difference(jobOf(shader, stage, module), all, false) ??
    difference(jobOf(shader, stage, optimize(module)), ours, true)
  );
}

/** The least of the seed's shader that still shows the difference. */
export function shrunkSource(seed: number, stage: RandomStage, { engine, isOptimized, problem }: Difference): string {
  const shader = randomShader(seed, stage);
  const engines = problem.startsWith("throws") ? [engine] : [Object.keys(ENGINES)[0], engine];
  const gist = (text = ""): string => text.replace(/\d+/g, "").slice(0, 40);
  shrink(shader.source, (text) => {
    let module: Uint8Array;
    try {
      module = compileGlsl(text, stage);
    } catch {
      return false;
    }
    const job = jobOf(shader, stage, isOptimized ? optimize(module) : module);
    return gist(difference(job, engines, isOptimized)?.problem) === gist(problem);
  });
  return render(shader.source);
}
