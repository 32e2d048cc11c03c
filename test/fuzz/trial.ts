// One seed's trial: which reader it damages, and what counts as a fault.
import { spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { compile, disassemble, guard, optimize, reflect, ShaderError, TARGETS, validate } from "../../src/index.ts";
import { REFERENCE_FRAGMENT, REFERENCE_VERTEX } from "../amd/reference-shaders.ts";
import { Random } from "../support/random.ts";
import { READERS, type Trial } from "./readers.ts";

export const HANG_SECONDS = 30;
/** The readers with the most code behind them come up more often. */
const TURNS = [
  ...Object.keys(READERS),
  "SPIR-V binary",
  "SPIR-V binary",
  "SPIR-V in a job",
  "bitcode",
  "bitcode",
  "bitcode",
];
/** Primes, so that each reader gets its turn. */
const SEEDS_PER_COMMAND = 211;
const SEEDS_PER_HEALTH_CHECK = 23;

export interface Outcome {
  seed: number;
  reader: string;
  results: number;
  refusals: number;
  commands: number;
  faults: { call: string; problem: string }[];
}

export const readerOf = (seed: number): string => TURNS[seed % TURNS.length];
export const trialOf = (seed: number): Trial => READERS[readerOf(seed)](new Random(Math.imul(seed, 0x2c1b3c6d)));

/** What the library makes of sound input. No failed call may change it. */
function soundResults(): string {
  const each = [guard, validate, optimize, reflect, disassemble].map((call) => call(REFERENCE_FRAGMENT));
  return JSON.stringify([each, TARGETS.map((target) => compile([REFERENCE_VERTEX, REFERENCE_FRAGMENT], { target }))]);
}
const SOUND = soundResults();

/** @param main The built command. Without it, only the library is called. */
export function runTrial(seed: number, main?: string): Outcome {
  const outcome: Outcome = { seed, reader: readerOf(seed), results: 0, refusals: 0, commands: 0, faults: [] };
  const trial = trialOf(seed);
  let checksHealth = seed % SEEDS_PER_HEALTH_CHECK === 0;
  for (const [call, perform] of Object.entries(trial.calls)) {
    try {
      perform();
      outcome.results++;
    } catch (error) {
      if (!(error instanceof ShaderError)) outcome.faults.push({ call, problem: `${(error as Error).stack}` });
      else if (/\p{Cc}|\[object /u.test(error.message))
        outcome.faults.push({ call, problem: `an untidy message: ${error.message}` });
      else outcome.refusals++;
      if (checksHealth && soundResults() !== SOUND)
        outcome.faults.push({ call, problem: "sound input gives other results now" });
      checksHealth = false;
    }
  }
  if (main !== undefined && seed % SEEDS_PER_COMMAND === 0) {
    const call = new Random(seed).pick(trial.commands);
    const problem = problemOfCommand(main, call, trial);
    if (problem !== undefined) outcome.faults.push({ call, problem });
    outcome.commands++;
  }
  return outcome;
}

export function saveFiles(trial: Trial, folder: string): void {
  mkdirSync(folder, { recursive: true });
  for (const [name, data] of Object.entries(trial.files())) writeFileSync(join(folder, name), data);
}

function problemOfCommand(main: string, command: string, trial: Trial): string | undefined {
  const root = mkdtempSync(join(tmpdir(), "shaderwright-fuzz-"));
  const cwd = join(root, "a/b");
  const outsideOutput = (): string =>
    readdirSync(root, { recursive: true, encoding: "utf8" })
      .filter((path) => !path.startsWith("a/b/out"))
      .map((path) => [path, statSync(join(root, path)).isFile() && readFileSync(join(root, path), "hex")])
      .join();
  try {
    saveFiles(trial, cwd);
    const before = outsideOutput();
    const capped = [`ulimit -t ${HANG_SECONDS}; exec "$@"`, "sh", process.execPath, "--max-old-space-size=1024", main];
    const { status, signal, stderr } = spawnSync("sh", ["-c", ...capped, ...command.split(" ")], {
      cwd,
      encoding: "utf8",
      stdio: ["ignore", "ignore", "pipe"],
      maxBuffer: 2 ** 28,
    });
    if (outsideOutput() !== before) return "the command wrote outside its output";
    const isFine = status !== null && status <= 3 && !/^\s+at .*:\d+:\d+|internal error/m.test(stderr);
    return isFine ? undefined : `the command ended with ${status ?? signal}: ${stderr.slice(0, 1000)}`;
  } finally {
    rmSync(root, { recursive: true });
  }
}
