import { CHIP_NAMES } from "../amd/isa/chip.ts";
import { ShaderError } from "../base/errors.ts";
import { DEFAULT_LOOP_BUDGET, type GuardOptions } from "../guard/options.ts";
import type { FaultReport } from "../guard/report/fault.ts";
import { headlineOf } from "../guard/report/text.ts";
import { interpretCompute, interpretDraw } from "../interpret/engine.ts";
import { checkDrawInterface, checkResources } from "../job/check-shader.ts";
import { draw } from "../job/draw.ts";
import type { ComputeEngine, DrawEngine, Environment } from "../job/engine.ts";
import { Field } from "../job/field.ts";
import type { Job, ReadFile, RunResult } from "../job/job.ts";
import {
  collectResult,
  type JobShader,
  type LoadedDispatch,
  type LoadedDraw,
  type LoadedJob,
  loadJob,
  naming,
  pickEntry,
} from "../job/load.ts";
import type { StepTally } from "../job/steps.ts";
import { type LaneShader, REFERENCE_CAPABILITIES } from "../lane/shader.ts";
import { lowerEntryPoint } from "../lower/entry-point.ts";
import type { Source } from "../lower/source.ts";
import { stageOf } from "../pipeline/stage.ts";
import type { Specialization } from "../pipeline/state.ts";
import { Declarations } from "../spirv/declarations.ts";
import { decodeModule } from "../spirv/module.ts";
import { readShader } from "../spirv/read.ts";
import { guardJob } from "./guard-job.ts";
import { translateJob } from "./metal-job.ts";
import { adrenoSimulator, simulator } from "./simulators.ts";
import { readWaveSize } from "./wave-size.ts";

export type * from "../job/job.ts";
export { encodePng } from "../job/png.ts";

export const ENGINES = ["cpu", ...CHIP_NAMES, "a740"] as const;
export type EngineName = (typeof ENGINES)[number];

/** Lets a loop spend the guards' budget: each access that faults takes a few hundred steps. */
const STEP_LIMIT_AFTER_FAULT = DEFAULT_LOOP_BUDGET * 4096;

export interface RunOptions {
  /** `cpu`, the interpreter, by default. A target's name compiles for it and runs the bytes in its simulator. */
  on?: EngineName;
  /** For an AMD chip: 64 lanes by default, or 32 from gfx1030. */
  waveSize?: 32 | 64;
  /** Gives the bytes of a path in the job. */
  readFile?: ReadFile;
  /** Guards the shaders first, and reports their faults. */
  guard?: boolean | GuardOptions;
}

/** A job's shader: the entry point that it picks, and that in reference Lane IR. */
interface Stage {
  source: Source;
  shader: LaneShader;
}

/** What runs a job's shaders. */
export interface Backend {
  compute(stage: Stage, dispatch: LoadedDispatch): ComputeEngine;
  draw(vertex: Stage, fragment: Stage, draw: LoadedDraw): DrawEngine<unknown>;
}

/** Runs the job's dispatch and then its draws. The job is left as it was. */
export function run(job: Job, options: RunOptions = {}): RunResult<FaultReport> {
  return jobRunner(options)(job);
}

/** Runs jobs one after another, under one limit on all their steps. */
export function jobRunner(options: RunOptions): (job: Job) => RunResult<FaultReport> {
  const { on, waveSize, readFile, guard } = new Field(options, "options").members([
    "on",
    "waveSize",
    "readFile",
    "guard",
  ]);
  if (readFile.given && typeof readFile.value !== "function") throw readFile.expected("a function");
  if (guard.given && typeof guard.value !== "boolean" && !(guard.value instanceof Object))
    throw guard.expected("a boolean or options");
  const engine = on.or("cpu").oneOf(ENGINES);
  return runnerOn(backendOf(engine, readWaveSize(waveSize, engine)), options);
}

export function runnerOn(backend: Backend, { readFile, guard }: RunOptions): (job: Job) => RunResult<FaultReport> {
  const tally = { steps: 0, subgroups: 0 };
  return (job) => runOn(backend, job, readFile, guard, tally);
}

function backendOf(engine: EngineName, waveSize: RunOptions["waveSize"]): Backend {
  return engine === "cpu"
    ? INTERPRETER
    : engine === "a740"
      ? adrenoSimulator()
      : simulator({ target: engine, waveSize });
}

export function runOn(
  backend: Backend,
  job: Job,
  readFile?: ReadFile,
  guard?: RunOptions["guard"],
  tally: StepTally = { steps: 0, subgroups: 0 },
): RunResult<FaultReport> {
  const loaded = loadJob(job, readFile);
  translateJob(loaded);
  const guarded = guard ? guardJob(loaded, guard === true ? {} : guard) : undefined;
  let endless: ShaderError | undefined;
  loaded.steps.continueFrom(tally);
  // A simulator is many times slower than the interpreter, and knows nothing of the source's loops.
  loaded.steps.whenLong = () => {
    const found = findEndless(() => runOn(INTERPRETER, job, readFile, guard, { ...tally }));
    endless = found && new ShaderError({ ...found.diagnostic, code: "simulate/step-limit" });
    if (endless) throw endless;
  };
  try {
    execute(backend, loaded);
  } catch (error) {
    if (error === endless || !isStepLimit(error)) throw error;
    const options = guard === true ? {} : guard;
    const hasBudget = options && options.loopBudget !== false;
    const fault = guarded?.faults()[0] ?? (hasBudget ? unreportedFault(job, readFile, options, tally) : undefined);
    if (fault === undefined) throw error;
    // Only a job that has faulted gets the higher limit, so that an endless loop in any other is still refused soon.
    if (job.stepLimit === undefined && hasBudget)
      return runOn(backend, { ...job, stepLimit: STEP_LIMIT_AFTER_FAULT }, readFile, guard, tally);
    const hint = `${error.diagnostic.hint ?? ""} It came after a fault: ${headlineOf(fault)}`.trimStart();
    throw new ShaderError({ ...error.diagnostic, hint });
  }
  Object.assign(tally, loaded.steps.tally);
  return { ...collectResult(loaded), faults: guarded?.faults() ?? [] };
}

/** A loop's faults are reported when it ends, unless there is no budget to end it. So this runs the job without one. */
function unreportedFault(
  job: Job,
  readFile: ReadFile | undefined,
  options: GuardOptions,
  tally: StepTally,
): FaultReport | undefined {
  const loaded = loadJob(job, readFile);
  translateJob(loaded);
  const guarded = guardJob(loaded, { ...options, loopBudget: false });
  loaded.steps.continueFrom(tally);
  findEndless(() => execute(INTERPRETER, loaded));
  return guarded.faults()[0];
}

function isStepLimit(error: unknown): error is ShaderError {
  return error instanceof ShaderError && error.code.endsWith("/step-limit");
}

/** The refusal of a run that passes the step limit. Other refusals are for the engine that was asked for to give. */
export function findEndless(interpret: () => unknown): ShaderError | undefined {
  try {
    interpret();
  } catch (error) {
    if (isStepLimit(error)) return error;
    if (!(error instanceof ShaderError)) throw error;
  }
  return undefined;
}

function execute(backend: Backend, loaded: LoadedJob): void {
  const { dispatch } = loaded;
  if (dispatch) backend.compute(prepare(dispatch.shader, dispatch), dispatch).dispatch(dispatch.groups);
  for (const call of loaded.draws) {
    const vertex = prepare(call.vertex, call);
    const fragment = prepare(call.fragment, call);
    checkDrawInterface(vertex.shader, fragment.shader, call);
    draw(call, backend.draw(vertex, fragment, call));
  }
}

export const INTERPRETER: Backend = {
  compute: ({ shader }, { environment }) => interpretCompute(shader, environment),
  draw: (vertex, fragment, { environment }) => interpretDraw(vertex.shader, fragment.shader, environment),
};

export function chooseEntry(given: JobShader): Source {
  const declarations = naming(given, () => new Declarations(decodeModule(readShader(given.bytes))));
  const ofStage = declarations.entryPoints.filter((entry) => stageOf(entry) === given.stage);
  return { declarations, entry: pickEntry(given, ofStage), metal: given.metal };
}

/** Lowers a job's shader, and checks that the job has what it uses. */
export function prepare(
  given: JobShader,
  { specialization, environment }: { specialization: Specialization; environment: Environment },
): Stage {
  const source = chooseEntry(given);
  const options = { capabilities: REFERENCE_CAPABILITIES, specialization, samples: 1 };
  const shader = naming(given, () => lowerEntryPoint(source.declarations, source.entry, options));
  checkResources(shader, given, environment);
  return { source, shader };
}
