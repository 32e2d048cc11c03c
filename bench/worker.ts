// A round trip to the persistent worker, beside starting a peer for the same shader.
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { corpusModules } from "../test/support/corpus.ts";
import { required, tools } from "../test/support/oracles.ts";
import { median, printTable, sum } from "./measure.ts";
import { commandPath } from "./product.ts";

const JOBS = [
  { ours: ["opt", "-O"], peer: "spirv-opt", path: tools.spirvOpt, theirs: ["-O", "-o"] },
  {
    ours: ["compile", "--target", "msl"],
    peer: "spirv-cross",
    path: tools.spirvCross,
    theirs: ["--msl", "--msl-version", "20300", "--output"],
  },
];

/** `request` gives the exit status. */
export function startWorker(first: string[], cwd?: string): { request(args: string[]): Promise<number>; end(): void } {
  const worker = spawn(process.execPath, [commandPath(), ...first, "--persistent_worker"], { cwd });
  const responses = createInterface(worker.stdout);
  return {
    async request(args) {
      worker.stdin.write(`${JSON.stringify({ arguments: args })}\n`);
      const [line] = await once(responses, "line");
      return JSON.parse(line).exitCode;
    },
    end: () => worker.stdin.end(),
  };
}

/** Each shader is sent once, to a worker that has seen no other before the first. Only those that both sides take count. */
export async function printWorkerTimes(): Promise<void> {
  const paths = corpusModules().flatMap(({ valid, textVersion, path }) => (valid && !textVersion ? [path] : []));
  const folder = mkdtempSync(join(tmpdir(), "shaderwright-"));
  const rows: string[][] = [];
  for (const { ours, peer, path: program, theirs } of JOBS) {
    const worker = startWorker(ours);
    const pairs: number[][] = [];
    for (const [n, path] of paths.entries()) {
      const start = performance.now();
      const ownStatus = await worker.request([path, "-o", join(folder, `${peer}-ours-${n}.out`)]);
      const middle = performance.now();
      const { status } = spawnSync(required(program, peer), [path, ...theirs, join(folder, `${peer}-${n}.out`)], {
        stdio: "ignore",
      });
      if (status === 0 && ownStatus === 0) pairs.push([middle - start, performance.now() - middle]);
    }
    worker.end();
    for (const [name, average] of Object.entries({ median, mean: (times: number[]) => sum(times) / times.length })) {
      const [own, other] = [0, 1].map((side) => average(pairs.map((pair) => pair[side])));
      rows.push([
        `${peer}, ${name} of ${pairs.length}`,
        own.toFixed(2),
        other.toFixed(2),
        `${(other / own).toFixed(1)}x`,
      ]);
    }
  }
  rmSync(folder, { recursive: true });
  printTable(["Wall ms for a shader", "worker", "peer's process", "ratio"], rows);
}
