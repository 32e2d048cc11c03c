// Each tool through each interface, cold and warm, beside a process of its peer.
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { required, tools } from "../test/support/oracles.ts";
import { bundleProgram } from "../test/support/vulkan.ts";
import { PLAIN_ENVIRONMENT } from "./cold.ts";
import { commandsOf } from "./commands.ts";
import { median, printTable, wallMilliseconds } from "./measure.ts";
import { commandPath, type Library } from "./product.ts";
import { startWorker } from "./worker.ts";

/** Mesa's compilers have no command, so the machine targets have no peer here. */
const PEERS: Record<string, [program: string | undefined, line: string] | undefined> = {
  validate: [tools.spirvVal, "module"],
  opt: [tools.spirvOpt, "-O module -o peer"],
  dis: [tools.spirvDis, "module -o peer"],
  asm: [tools.spirvAs, "text -o peer"],
  reflect: [tools.spirvCross, "module --reflect"],
  guard: [tools.spirvOpt, "--graphics-robust-access module -o peer"],
  msl: [tools.spirvCross, "module --msl --msl-version 20300 --output peer"],
  gfx600: undefined,
  gfx1100: undefined,
  a740: undefined,
};

const WARM_MS = 600;
const LEAST_WARM_CALLS = 6;

/** The median of the later half of the calls. */
async function warm(call: () => unknown): Promise<number> {
  const times: number[] = [];
  for (const end = performance.now() + WARM_MS; times.length < LEAST_WARM_CALLS || performance.now() < end; ) {
    const start = performance.now();
    await call();
    times.push(performance.now() - start);
  }
  return median(times.slice(times.length >> 1));
}

export async function printInterfaces(library: Library, paths: string[], rounds: number): Promise<void> {
  const cwd = mkdtempSync(join(tmpdir(), "shaderwright-"));
  const env = PLAIN_ENVIRONMENT;
  const repeated = <T>(action: () => T): T[] => Array.from({ length: rounds }, action);
  const cold = (program: string, args: string[]): number =>
    median(repeated(() => wallMilliseconds(() => execFileSync(program, args, { cwd, env, stdio: "ignore" }))));
  const imports: number[] = [];
  for (const path of paths) {
    const module = readFileSync(path);
    const text = library.disassemble(module);
    writeFileSync(join(cwd, "module"), module);
    writeFileSync(join(cwd, "text"), text);
    const rows: string[][] = [];
    for (const [name, peer] of Object.entries(PEERS)) {
      const { line, call } = commandsOf(library)[name];
      const probe = [bundleProgram("bench/first-call.ts"), name, join(cwd, "module"), join(cwd, "text")];
      const firsts: number[][] = repeated(() =>
        JSON.parse(execFileSync(process.execPath, probe, { env, encoding: "utf8" })),
      );
      imports.push(...firsts.map(([imported]) => imported));
      const worker = startWorker([], cwd);
      const times = [
        peer && cold(required(peer[0], `the peer of ${name}`), peer[1].split(" ")),
        cold(process.execPath, [commandPath(), ...line.split(" ")]),
        await warm(() => worker.request(line.split(" "))),
        median(firsts.map(([, first]) => first)),
        await warm(() => call({ module, text: () => text })),
      ];
      worker.end();
      rows.push([name, ...times.map((time) => time?.toFixed(time < 1 ? 2 : time < 10 ? 1 : 0) ?? "")]);
    }
    const title = `${basename(path)}, ${(readFileSync(path).length / 1000).toFixed(0)} KB, wall ms`;
    printTable([title, "peer's process", "command", "warm worker", "library, first call", "library, warm"], rows);
  }
  writeFileSync(join(cwd, "empty.cjs"), "");
  const empty = cold(process.execPath, ["empty.cjs"]);
  console.log(
    `An empty node takes ${empty.toFixed(0)} ms, and importing the library ${median(imports).toFixed(0)} ms.\n`,
  );
  rmSync(cwd, { recursive: true });
}
