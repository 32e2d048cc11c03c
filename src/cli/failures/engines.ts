/** Engines that disagree on a job. */
import { setImmediate } from "node:timers/promises";
import type { Job, ReadFile, RunResult } from "../../api/run.ts";
import { InternalError, ShaderError } from "../../base/errors.ts";
import { loadJob } from "../../job/load.ts";
import { firstDifference } from "../../reduce/results.ts";
import { type Engine, runJobOn } from "../engines.ts";
import { UsageError } from "../terminal.ts";
import { doesNotFail, type Failure, type TimeLimit } from "./failure.ts";

/** Our engines count steps, not seconds. The limit grows by a factor from here, until the input stays within it. */
const LEAST_STEPS = 1 << 16;
const STEP_FACTOR = 8;
const MOST_STEPS = 2 ** 31;
const RESULTS_DIFFER = "results differ";

type Outcome = RunResult | ShaderError | InternalError;

const ranTooLong = (outcome: Outcome): boolean =>
  outcome instanceof ShaderError && outcome.code.endsWith("/step-limit");

export class EngineFailure implements Failure {
  readonly module: Uint8Array;
  private readonly path: string;
  private stepLimit = LEAST_STEPS;
  private first: string | undefined;

  constructor(
    private readonly job: Job,
    private readonly readFile: ReadFile,
    path: string | undefined,
    private readonly engines: readonly Engine[],
    private readonly limit: TimeLimit,
  ) {
    loadJob(job, readFile);
    const paths = [...(job.draws ?? []).flatMap(({ vertex, fragment }) => [vertex, fragment]), job.shader].filter(
      (each) => typeof each === "string",
    );
    const chosen = paths.filter((each) => path === undefined || each === path).at(-1);
    if (chosen === undefined)
      throw new UsageError(`--shader takes one of the job's: ${[...new Set(paths)].join(", ")}`);
    this.path = chosen;
    this.module = readFile(chosen);
  }

  async showsOn(module: Uint8Array): Promise<boolean> {
    // Lets a signal be heard.
    await setImmediate();
    if (this.first !== undefined) return this.compare(module).kind === this.first;
    while (this.stepLimit < MOST_STEPS && this.engines.some((engine) => ranTooLong(this.runOn(engine, module))))
      this.stepLimit *= STEP_FACTOR;
    const { kind, whyNot } = this.compare(module);
    if (kind === undefined) throw doesNotFail(whyNot ?? `${this.engines.map(({ on }) => on).join(" and ")} agree`);
    this.first = kind;
    this.limit.inputIsDone();
    return true;
  }

  close(): void {}

  /** All engines but the last must give one result. `kind` tells how the last parts from them. */
  private compare(module: Uint8Array): { kind?: string; whyNot?: string } {
    const [reference, ...others] = this.engines;
    const expected = this.runOn(reference, module);
    if (expected instanceof Error)
      return { whyNot: `the first engine must give a result, and ${reference.on} says: ${expected.message}` };
    for (const engine of others) {
      const found = this.runOn(engine, module);
      const kind = found instanceof Error ? kindOf(found) : firstDifference(expected, found) && RESULTS_DIFFER;
      if (engine === others.at(-1)) return { kind };
      if (kind) return { whyNot: `only the last engine may disagree with ${reference.on}, and ${engine.on} does` };
    }
    return {};
  }

  private runOn(engine: Engine, module: Uint8Array): Outcome {
    const job = { ...this.job, stepLimit: this.stepLimit };
    const timeoutSeconds = engine.on === "vulkan" ? this.limit.seconds : undefined;
    try {
      const result = runJobOn({ ...engine, timeoutSeconds }, job, (path) =>
        path === this.path ? module : this.readFile(path),
      );
      // Each engine has addresses of its own.
      for (const { in: name, offset = 0 } of job.addresses ?? [])
        result.buffers[name]?.u32.fill(0, offset >> 2, (offset + 11) >> 2);
      return result;
    } catch (error) {
      if (error instanceof ShaderError || error instanceof InternalError) return error;
      throw error;
    }
  }
}

function kindOf(error: ShaderError | InternalError): string {
  return error instanceof ShaderError ? error.code : error.message.replace(/\d+/g, "");
}
