// The command line, in fresh processes.
import { execFileSync, type SpawnSyncReturns, spawnSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { corpusFolder } from "../test/support/corpus.ts";
import { withTemporaryFolder } from "../test/support/oracles.ts";
import { median, printTable, wallMilliseconds } from "./measure.ts";
import { commandPath, TARGET } from "./product.ts";

const STARTS = 21;
export const SMALL_SHADER = "sascha-willems/glsl/texture/texture.frag.spv";

/** These would slow an empty Node down too, and so flatter the ratio. */
export const PLAIN_ENVIRONMENT = { ...process.env, NODE_OPTIONS: undefined, NODE_EXTRA_CA_CERTS: undefined };

export function printColdStart(): void {
  withTemporaryFolder((folder) => {
    const empty = join(folder, "empty.cjs");
    writeFileSync(empty, "");
    const time = (...options: string[]): number =>
      wallMilliseconds(() => execFileSync(process.execPath, options, { env: PLAIN_ENVIRONMENT }));
    const compile = [commandPath(), "compile", "--target", TARGET, join(corpusFolder, SMALL_SHADER)];
    const starts = Array.from({ length: STARTS }, (_, n) => [
      time(...compile, "-o", join(folder, `${n}.bin`)),
      time(empty),
    ]);
    const [ours, bare] = [0, 1].map((side) => median(starts.map((pair) => pair[side])));
    const row = [SMALL_SHADER, ours.toFixed(1), bare.toFixed(1), `${(ours / bare).toFixed(2)}x`];
    printTable([`Cold command, wall ms, median of ${STARTS}`, "ours", "empty node", "ratio"], [row]);
  });
}

/** Runs the command with a hook in `folder` that notes its peak memory, which counts its threads too. */
export function measureCommand(
  folder: string,
  options: string[],
): { run: SpawnSyncReturns<string>; seconds: number; megabytes: number } {
  // Linux's own figure for the process. The one of getrusage starts at the parent's.
  const [hook, status] = [join(folder, "hook.cjs"), join(folder, "status")];
  const save = `fs.writeFileSync(${JSON.stringify(status)}, fs.readFileSync("/proc/self/status"))`;
  writeFileSync(hook, `const fs = require("node:fs"); process.on("exit", () => ${save});`);
  const start = performance.now();
  const run = spawnSync(process.execPath, ["--require", hook, commandPath(), ...options], {
    env: PLAIN_ENVIRONMENT,
    encoding: "utf8",
    maxBuffer: 1 << 30,
  });
  const seconds = (performance.now() - start) / 1000;
  const kibibytes = Number(/VmHWM:\s*(\d+)/.exec(readFileSync(status, "utf8"))?.[1]);
  return { run, seconds, megabytes: (kibibytes * 1024) / 1e6 };
}

export function printPeakMemory(what: string, inputs: string, target: string): void {
  withTemporaryFolder((folder) => {
    const options = ["compile", "--target", target, "--json", inputs, "-o", join(folder, "out")];
    const { run, seconds, megabytes } = measureCommand(folder, options);
    const lines = run.stdout.split("\n").flatMap((line) => (line ? [JSON.parse(line)] : []));
    if (lines.length === 0) throw new Error(`The command compiled nothing: ${run.stderr}`);
    const figures = [
      lines.length,
      lines.filter(({ ok }) => ok).length,
      run.status,
      seconds.toFixed(1),
      megabytes.toFixed(0),
    ];
    printTable(
      ["One command", "inputs", "compiled", "exit status", "wall s", "peak MB"],
      [[what, ...figures.map(String)]],
    );
  });
}
