// npm run fuzz -- [--minutes N] [--seed N] [--count N] [--save FOLDER]
// The trials run in a child process, so that this one can name the seed of a hang or of a heap that ran out, and go on.
import { fork } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { printTable } from "../../bench/measure.ts";
import { checkout } from "../support/oracles.ts";
import { HANG_SECONDS, type Outcome, readerOf, runTrial, saveFiles, trialOf } from "./trial.ts";

const SLOW_SECONDS = 4;
/** Wall time, so it leaves room for a busy machine. */
const WATCHDOG_SECONDS = 5 * HANG_SECONDS;
const COUNTS = ["results", "refusals", "commands"] as const;

interface Timed extends Outcome {
  /** Of CPU time. */
  seconds: number;
}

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
  let [next, totalSeconds] = [first, 0];

  function record(outcome: Timed): void {
    const { seed, reader, faults, seconds } = outcome;
    if (seconds > HANG_SECONDS) faults.push({ call: "the trial", problem: `it took over ${HANG_SECONDS} s` });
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
    [next, totalSeconds] = [seed + 1, totalSeconds + seconds];
  }

  while (next < end && Date.now() < deadline) {
    const execArgv = ["--max-old-space-size=1024"];
    const child = fork(process.argv[1], [next, end, deadline, main].map(String), { execArgv });
    const watchdog = setTimeout(() => child.kill("SIGKILL"), 1000 * WATCHDOG_SECONDS);
    child.on("message", (outcome: Timed) => {
      watchdog.refresh();
      record(outcome);
    });
    const [status, signal] = await once(child, "close");
    clearTimeout(watchdog);
    if (status === 0) continue;
    const problem = signal === "SIGKILL" ? "it hung" : `its process ended with ${signal ?? status}`;
    record({
      seed: next,
      reader: readerOf(next),
      results: 0,
      refusals: 0,
      commands: 0,
      seconds: 0,
      faults: [{ call: "the trial", problem }],
    });
  }
  printTable(
    ["Reader", "inputs", ...COUNTS, "faults", "CPU s"],
    [...rows].sort().map(([reader, row]) => [reader, ...row.map((count) => count.toFixed(0))]),
  );
  console.log(
    `Seeds ${first} to ${next - 1}: ${(process.uptime() / 60).toFixed(1)} minutes, ${(totalSeconds / 60).toFixed(1)} of CPU time.`,
  );
}

async function tryEach(first: number, end: number, deadline: number, main: string): Promise<void> {
  for (let seed = first; seed < end && Date.now() < deadline; seed++) {
    const start = cpuSeconds();
    const outcome: Timed = { ...runTrial(seed, main), seconds: cpuSeconds() - start };
    await new Promise((sent) => process.send?.(outcome, sent));
  }
}

if (process.send === undefined) await supervise();
else {
  const [first, end, deadline, main] = process.argv.slice(2);
  await tryEach(Number(first), Number(end), Number(deadline), main);
}
