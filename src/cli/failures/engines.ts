/** Engines that disagree on a job. */
import { setImmediate } from "node:timers/promises";
import type { Job, ReadFile, RunResult } from "../../api/run.ts";
import { InternalError, ShaderError } from "../../base/errors.ts";
import type { FaultReport } from "../../guard/report/fault.ts";
import { Hazard } from "../../interpret/hazards.ts";
import { loadJob } from "../../job/load.ts";
import { differenceAt, firstDifferingPlace, type Place } from "../../reduce/results.ts";
import { DriverSession } from "../../vulkan/isolated.ts";
import { type Engine, runJobOn, workerPath } from "../engines.ts";
import { UsageError } from "../terminal.ts";
import { doesNotFail, type Failure, type TimeLimit } from "./failure.ts";
import { hazardsOf } from "./hazards.ts";

/** Our engines count steps, not seconds. The limit grows by a factor from here, until the input stays within it. */
const LEAST_STEPS = 1 << 16;
const STEP_FACTOR = 8;
const MOST_STEPS = 2 ** 31;
const RESULTS_DIFFER = "results differ";

const GUARD_REPORTS = "a guard reports a fault";

/** How the last engine parts from the others, or else why that does not count. */
interface Comparison {
  kind?: string;
  detail?: string;
}

type Outcome = RunResult<FaultReport> | ShaderError | InternalError;

const ranTooLong = (outcome: Outcome): boolean =>
  outcome instanceof ShaderError && outcome.code.endsWith("/step-limit");

export class EngineFailure implements Failure {
  readonly module: Uint8Array;
  private readonly path: string;
  private stepLimit = LEAST_STEPS;
  private first: string | undefined;
  /** Where the input's results first differ. A try must differ there too, or it may show another fault. */
  private place: Place | undefined;
  private detail = "";
  /** Those of the best module so far. A try may have no other. */
  private hazards = new Set<Hazard>();
  private readonly driver = new DriverSession(workerPath());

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
    if (this.first === undefined) return this.showsOnInput(module);
    // These come first, so that no driver is given what could hang or crash it through no fault of its own.
    const hazards = this.hazardsOf(module);
    if ([...hazards].some((hazard) => !this.hazards.has(hazard))) return false;
    const { kind, detail = "" } = await this.compare(module);
    if (kind !== this.first) return false;
    this.hazards = hazards;
    this.detail = detail;
    return true;
  }

  notes(): string[] {
    return [
      this.detail,
      ...[...this.hazards].map((hazard) => `engines may rightly differ, since the module ${hazard}`),
    ];
  }

  close(): void {
    this.driver.close();
  }

  private async showsOnInput(module: Uint8Array): Promise<true> {
    const counting: Engine[] = [{ on: "cpu", guard: {} }, ...this.engines.filter(({ on }) => on !== "vulkan")];
    for (const engine of counting)
      while (this.stepLimit < MOST_STEPS && ranTooLong(await this.runOn(engine, module))) this.stepLimit *= STEP_FACTOR;
    const { kind, detail } = await this.compare(module);
    if (kind === undefined || kind.startsWith("vulkan/no-"))
      throw doesNotFail(detail ?? `${this.engines.map(({ on }) => on).join(" and ")} agree`);
    this.first = kind;
    this.detail = detail ?? "";
    this.hazards = this.hazardsOf(module);
    this.limit.inputIsDone();
    return true;
  }

  /** All engines but the last must give one result. */
  private async compare(module: Uint8Array): Promise<Comparison> {
    const [reference, ...others] = this.engines;
    const expected = await this.runOn(reference, module);
    if (expected instanceof Error)
      return { detail: `the first engine must give a result, and ${reference.on} says: ${expected.message}` };
    for (const engine of others.slice(0, -1)) {
      const found = await this.runOn(engine, module);
      if (found instanceof Error || firstDifferingPlace(expected, found))
        return { detail: `only the last engine may disagree with ${reference.on}, and ${engine.on} does` };
    }
    const last = others[others.length - 1];
    const found = await this.runOn(last, module);
    if (found instanceof Error) return { kind: kindOf(found), detail: `${last.on} says: ${found.message}` };
    if (this.first === undefined) this.place = firstDifferingPlace(expected, found);
    const difference = this.place && differenceAt(this.place, expected, found);
    if (difference) return { kind: RESULTS_DIFFER, detail: `${difference}, on ${reference.on} and ${last.on}` };
    const isFalseAlarm = found.faults.length > 0 && !this.hazardsOf(module).has(Hazard.OutOfBounds);
    return isFalseAlarm ? { kind: GUARD_REPORTS, detail: `${GUARD_REPORTS} on ${last.on}` } : {};
  }

  private hazardsOf(module: Uint8Array): Set<Hazard> {
    return hazardsOf(module, (each) => this.jobWith(each));
  }

  private jobWith(module: Uint8Array): { job: Job; readFile: ReadFile } {
    const readFile: ReadFile = (path) => (path === this.path ? module : this.readFile(path));
    return { job: { ...this.job, stepLimit: this.stepLimit }, readFile };
  }

  private async runOn(engine: Engine, module: Uint8Array): Promise<Outcome> {
    const { job, readFile } = this.jobWith(module);
    const { on, device, guard } = engine;
    try {
      const outcome =
        on === "vulkan"
          ? await this.driver.run(job, { device, guard, readFile, timeoutSeconds: this.limit.seconds })
          : runJobOn(engine, job, readFile);
      if (outcome instanceof Error) return outcome;
      // Each engine has addresses of its own.
      for (const { in: name, offset = 0 } of job.addresses ?? [])
        outcome.buffers[name]?.u32.fill(0, offset >> 2, (offset + 11) >> 2);
      return outcome;
    } catch (error) {
      if (error instanceof ShaderError || error instanceof InternalError) return error;
      throw error;
    }
  }
}

function kindOf(error: ShaderError | InternalError): string {
  return error instanceof ShaderError ? error.code : error.message.replace(/\d+/g, "");
}
