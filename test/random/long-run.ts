/** `npm run random`. docs/testing.md describes it. */
import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Command, InvalidArgumentError, Option } from "commander";
import { wholeNumber } from "../../src/cli/definitions/common.ts";
import { runIsolated } from "../../src/vulkan/isolated.ts";
import { compareSeeds, inRotation, onEngine, type Plan, problemsIn, type Verdict } from "./compare.ts";
import { type Engine, FORMS, type Form, fitsDriver, INTERPRETER, SIMULATORS } from "./engines.ts";

const RECORD_VERSION = 2;
/** Seeds between two writes of the record. Batches for the judges are gathered from as many. */
const PIECE = 1000;
/** Makes the bundle the child process that holds a driver, so that one file is all that a machine needs. */
const AS_WORKER = "SHADERWRIGHT_RANDOM_WORKER";

interface Flags {
  seeds: [first: number, last: number];
  on?: string;
  form?: Form;
  device?: string;
  subgroupSize: number;
  record?: string;
  save?: string;
}

interface Progress {
  version: number;
  /** The flags that chose the work. */
  work: string;
  next: number;
  programs: number;
  counts: Record<string, Partial<Record<Form, number>>>;
  problems: string[];
  /** By the known fault of a driver: the seeds whose problems it accounts for. */
  explained: Record<string, number[]>;
}

function range(text: string): [number, number] {
  const [first, last = first] = text.split("-").map((part) => wholeNumber(part));
  if (last < first || last >= 2 ** 31) throw new InvalidArgumentError("It takes a seed, or a range such as 0-99999.");
  return [first, last];
}

function driver({ device, subgroupSize }: Flags): Engine {
  const options = { device, env: { ...process.env, [AS_WORKER]: "1" } };
  const run: Engine["run"] = (jobs, guard) => {
    const outcomes = runIsolated(process.argv[1], jobs, { ...options, guard });
    const [first] = outcomes;
    if (first instanceof Error && first.code.startsWith("vulkan/no-")) throw first;
    return outcomes;
  };
  return { name: "vulkan", isDriver: true, takes: fitsDriver(subgroupSize), run };
}

async function plansFor(flags: Flags): Promise<Plan[]> {
  const engines = [INTERPRETER, ...SIMULATORS, driver(flags)];
  if (!engines.some(({ name }) => name === flags.on)) {
    // Only these need the checkout.
    const { LAVAPIPE, METAL } = await import("./judges.ts");
    const judges = [LAVAPIPE, METAL].filter(({ isInstalled }) => isInstalled);
    for (const { name, isInstalled } of [LAVAPIPE, METAL])
      if (!isInstalled) console.error(`${name} is not installed, and is left out`);
    if (flags.on === undefined) return [inRotation, ...judges.map((judge) => onEngine(judge, judge.period))];
    engines.push(...judges);
  }
  const engine = engines.find(({ name }) => name === flags.on);
  if (!engine) throw new Error(`--on takes one of ${engines.map(({ name }) => name).join(", ")}`);
  return [onEngine(engine, 1, flags.form ? [flags.form] : FORMS)];
}

function resume({ seeds, on, form, record }: Flags): Progress {
  const work = [`from ${seeds[0]}`, on, form].filter(Boolean).join(", ");
  if (record === undefined || !existsSync(record))
    return { version: RECORD_VERSION, work, next: seeds[0], programs: 0, counts: {}, problems: [], explained: {} };
  const progress: Progress = JSON.parse(readFileSync(record, "utf8"));
  if (progress.version !== RECORD_VERSION || progress.work !== work)
    throw new Error(`${record} is the record of another run`);
  return progress;
}

/** As a job that `shaderwright run` and `shaderwright reduce` take. */
function save({ seed, engine, form, job }: Verdict, folder: string): void {
  const stem = `${seed}-${form}-${engine}`;
  mkdirSync(folder, { recursive: true });
  const text = JSON.stringify(job, (key, value) => {
    if (!(value instanceof Uint8Array)) return value;
    if (key === "u8") return [...value];
    const name = key === "vertex" ? `${stem}.vert.spv` : `${stem}.spv`;
    writeFileSync(join(folder, name), value);
    return name;
  });
  writeFileSync(join(folder, `${stem}.json`), text);
}

async function longRun(flags: Flags): Promise<void> {
  if (flags.form && !flags.on) throw new Error("--form needs --on");
  const plans = await plansFor(flags);
  const progress = resume(flags);
  const [, last] = flags.seeds;
  for (const problem of progress.problems) console.log(problem);
  while (progress.next <= last) {
    const seeds = Array.from({ length: Math.min(PIECE, last + 1 - progress.next) }, (_, i) => progress.next + i);
    const verdicts = await compareSeeds(seeds, ...plans);
    for (const verdict of verdicts) {
      const { seed, engine, form, problem, cause } = verdict;
      if (cause) progress.explained[cause] = [...(progress.explained[cause] ?? []), seed];
      progress.counts[engine] = { ...progress.counts[engine], [form]: (progress.counts[engine]?.[form] ?? 0) + 1 };
      if (problem && flags.save !== undefined) save(verdict, flags.save);
    }
    for (const problem of problemsIn(verdicts)) {
      progress.problems.push(problem);
      console.log(problem);
    }
    progress.programs += new Set(verdicts.map(({ seed }) => seed)).size;
    progress.next += seeds.length;
    console.error(`up to seed ${progress.next - 1}, after ${Math.round(process.uptime())} s`);
    if (flags.record === undefined) continue;
    writeFileSync(`${flags.record}.partial`, JSON.stringify(progress));
    renameSync(`${flags.record}.partial`, flags.record);
  }
  console.table(Object.fromEntries(Object.entries(progress.counts).sort()), [...FORMS]);
  for (const [cause, seeds] of Object.entries(progress.explained)) console.log(`${cause}: seeds ${seeds.join(", ")}`);
  const unexplained = progress.problems.length - Object.values(progress.explained).flat().length;
  console.log(`${progress.programs} programs, ${progress.problems.length} disagreements, ${unexplained} unexplained`);
  process.exitCode = unexplained > 0 ? 1 : 0;
}

if (process.env[AS_WORKER]) void import("../../src/vulkan/worker.ts");
else {
  const command = new Command("npm run random --")
    .description("Runs random shaders on the interpreter and on other engines, and compares the results.")
    .option("--seeds <first-last>", "the programs to run", range, [0, 999])
    .option("--on <engine>", "run every program on this engine, where by default they take turns")
    .addOption(new Option("--form <form>", "with --on: run only this form").choices(FORMS))
    .option("--device <name>", "with --on vulkan: part of the device's name")
    .option("--subgroup-size <count>", "with --on vulkan: the least that the device uses", wholeNumber, 8)
    .option("--record <file>", "keep the counts here, and go on from them")
    .option("--save <folder>", "write the job and the module of each disagreement here")
    .parse();
  longRun(command.opts()).catch((error) => command.error(`error: ${error.message}`, { exitCode: 2 }));
}
