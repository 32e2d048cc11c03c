// npm run fuzz -- [--minutes N] [--seed N] [--count N] [--save FOLDER]
// The trials run in a thread, so that this one can name the seed of a hang or of a heap that ran out, and go on.
import { join } from "node:path";
import { parseArgs } from "node:util";
import { isMainThread, parentPort, Worker, workerData } from "node:worker_threads";
import { printTable } from "../../bench/measure.ts";
import { checkout } from "../support/oracles.ts";
import { HANG_SECONDS, type Outcome, readerOf, runTrial, saveFiles, trialOf } from "./trial.ts";

const SLOW_SECONDS = 4;
const COUNTS = ["results", "refusals", "commands"] as const;

function cpuSeconds(): number {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1e6;
}

async function supervise(): Promise<void> {
  const text = { type: "string" } as const;
  const { values } = parseArgs({ options: { minutes: text, seed: text, count: text, save: text, command: text } });
  const first = Number(values.seed ?? Math.floor(Math.random() * 2 ** 30));
  if (values.save !== undefined) saveFiles(trialOf(first), values.save);
  const end = first + Number(values.count ?? Number.POSITIVE_INFINITY);
  const deadline = Date.now() + 60_000 * Number(values.minutes ?? (values.count ? Number.POSITIVE_INFINITY : 1));
  const main = values.command ?? join(checkout, "dist/cli/main.cjs");
  const rows = new Map<string, number[]>();
  const kinds = new Set<string>();
  let [next, since] = [first, cpuSeconds()];

  function record(outcome: Outcome): void {
    const { seed, reader, faults } = outcome;
    const seconds = cpuSeconds() - since;
    if (seconds > SLOW_SECONDS) console.log(`seed ${seed} (${reader}) took ${seconds.toFixed(0)} s`);
    const added = [1, ...COUNTS.map((name) => outcome[name]), faults.length, seconds];
    rows.set(
      reader,
      added.map((count, column) => count + (rows.get(reader)?.[column] ?? 0)),
    );
    for (const { call, problem } of faults) {
      const lines = problem.split("\n").slice(0, 6);
      const kind = lines.slice(0, 2).join().replace(/\d+/g, "").slice(0, 300);
      if (!kinds.has(kind) || call === "the trial")
        console.log(`seed ${seed} (${reader}), ${call}: ${lines.join("\n").slice(0, 1500)}`);
      kinds.add(kind);
      process.exitCode = 1;
    }
    [next, since] = [seed + 1, cpuSeconds()];
  }

  while (next < end && Date.now() < deadline) {
    const worker = new Worker(new URL(import.meta.url), {
      workerData: { first: next, end, deadline, main },
      // The stack is the main thread's.
      resourceLimits: { maxOldGenerationSizeMb: 1024, stackSizeMb: 1.2 },
    });
    let problem: string | undefined;
    const watchdog = setInterval(() => {
      if (cpuSeconds() - since < HANG_SECONDS) return;
      problem = `it is still running after ${HANG_SECONDS} s`;
      worker.terminate();
    }, 1000);
    worker.on("message", record).on("error", (error) => {
      problem = error.stack;
    });
    await new Promise((resolve) => worker.on("exit", resolve));
    clearInterval(watchdog);
    if (problem === undefined) continue;
    record({
      seed: next,
      reader: readerOf(next),
      results: 0,
      refusals: 0,
      commands: 0,
      faults: [{ call: "the trial", problem }],
    });
  }
  printTable(
    ["Reader", "inputs", ...COUNTS, "faults", "CPU s"],
    [...rows].sort().map(([reader, row]) => [reader, ...row.map((count) => count.toFixed(0))]),
  );
  console.log(
    `Seeds ${first} to ${next - 1}: ${(process.uptime() / 60).toFixed(1)} minutes, ${(cpuSeconds() / 60).toFixed(1)} of CPU time.`,
  );
}

if (isMainThread) {
  await supervise();
} else {
  const { first, end, deadline, main } = workerData;
  for (let seed = first; seed < end && Date.now() < deadline; seed++) parentPort?.postMessage(runTrial(seed, main));
}
