// How time and memory grow when a module grows tenfold in one dimension, on every command.
import { spawnSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { GCProfiler, getHeapStatistics } from "node:v8";
import { kernel } from "../test/lower/kernel.ts";
import { cpuMilliseconds, printTable } from "./measure.ts";
import { commandPath, type Library } from "./product.ts";
import { SHAPES, type Shape } from "./shapes.ts";

const GROWTH = 10;
/** The corpus's largest module. */
const LARGEST_BYTES = 585_636;

interface Input {
  module: Uint8Array;
  text: string;
}

interface Command {
  line: string;
  call(input: Input): unknown;
}

/** CPU milliseconds and megabytes, or nothing for a refusal. */
type Cost = [time: number, memory: number] | undefined;

const BUFFERS = { io: { set: 0, binding: 0, size: 4096 } };

function commandsOf(library: Library): Record<string, Command> {
  const compiles = library.TARGETS.map((target): [string, Command] => [
    target,
    { line: `compile --target ${target} module -o out/`, call: ({ module }) => library.compile(module, { target }) },
  ]);
  return {
    ...Object.fromEntries(compiles),
    guard: { line: "guard module -o out/", call: ({ module }) => library.guard(module) },
    validate: { line: "validate module", call: ({ module }) => library.validate(module) },
    opt: { line: "opt -O module -o out/", call: ({ module }) => library.optimize(module) },
    dis: { line: "dis module -o out/", call: ({ module }) => library.disassemble(module) },
    asm: { line: "asm text -o out/", call: ({ text }) => library.assemble(text) },
    reflect: { line: "reflect module", call: ({ module }) => library.reflect(module) },
    run: { line: "run job", call: ({ module }) => library.run({ shader: module, buffers: BUFFERS }) },
  };
}

/** The size at which the shape is as large as the corpus's largest module, unless a limit keeps it smaller. */
function sizeOf({ make, most = Number.POSITIVE_INFINITY }: Shape): number {
  const bytesEach = (kernel(make(200)).length - kernel(make(100)).length) / 100;
  return Math.floor(Math.min(most / GROWTH, LARGEST_BYTES / bytesEach));
}

const REPORT_USAGE = `process.on("exit", () => require("fs").writeFileSync("usage", JSON.stringify(process.resourceUsage())))`;

/** A whole process, and its peak of resident memory. */
function costOfCommand({ line }: Command, { module, text }: Input): Cost {
  const cwd = mkdtempSync(join(tmpdir(), "shaderwright-scaling-"));
  const files = {
    module,
    text,
    job: JSON.stringify({ shader: "module", buffers: BUFFERS }),
    "usage.cjs": REPORT_USAGE,
  };
  for (const [name, data] of Object.entries(files)) writeFileSync(join(cwd, name), data);
  const flags = ["--max-old-space-size=1024", "--require", "./usage.cjs"];
  const { status } = spawnSync(process.execPath, [...flags, commandPath(), ...line.split(" ")], {
    cwd,
    stdio: "ignore",
  });
  if (status !== 0 && status !== 1) throw new Error(`${line} ended with ${status} in ${cwd}`);
  const { userCPUTime, systemCPUTime, maxRSS } = JSON.parse(readFileSync(join(cwd, "usage"), "utf8"));
  rmSync(cwd, { recursive: true });
  return status === 0 ? [(userCPUTime + systemCPUTime) / 1000, maxRSS / 1024] : undefined;
}

/** A call in a running process, and all that it takes from the heap. Unlike a peak, that does not depend on when V8 collects. */
function costOfCall({ call }: Command, input: Input, times: number): Cost {
  const profiler = new GCProfiler();
  profiler.start();
  const before = getHeapStatistics().used_heap_size;
  let isRefused = false;
  const time = cpuMilliseconds(() => {
    try {
      for (let round = 0; round < times; round++) call(input);
    } catch (error) {
      if ((error as Error).name !== "ShaderError") throw error;
      isRefused = true;
    }
  });
  let bytes = getHeapStatistics().used_heap_size - before;
  for (const { beforeGC, afterGC } of profiler.stop().statistics) {
    bytes += beforeGC.heapStatistics.usedHeapSize - afterGC.heapStatistics.usedHeapSize;
  }
  return isRefused ? undefined : [time / times, bytes / times / 2 ** 20];
}

function costsOf(command: Command, inputs: Input[], isWarm: boolean): Cost[] {
  if (!isWarm) return inputs.map((input) => costOfCommand(command, input));
  costOfCall(command, inputs[0], 3);
  // A single small call would often end before its garbage is collected.
  return [costOfCall(command, inputs[0], GROWTH), costOfCall(command, inputs[1], 1)];
}

/** SCALING_SHAPES and SCALING_COMMANDS, as regular expressions, pick some. */
export function printScaling(library: Library, isWarm: boolean): void {
  const chosen = <T>(all: Record<string, T>, pattern = ""): [string, T][] =>
    Object.entries(all).filter(([name]) => new RegExp(pattern).test(name));
  const commands = chosen(commandsOf(library), process.env.SCALING_COMMANDS);
  const most = [0, 0];
  const rows = chosen(SHAPES, process.env.SCALING_SHAPES).map(([name, shape]) => {
    const size = sizeOf(shape);
    const modules = [size, GROWTH * size].map((n) => kernel(shape.make(n)));
    const inputs = modules.map((module) => ({ module, text: library.disassemble(module) }));
    const cells = commands.map(([, command]) => {
      const [small, large] = costsOf(command, inputs, isWarm);
      if (!small || !large) return "refused";
      for (const n of [0, 1]) most[n] = Math.max(most[n], large[n]);
      return large.map((cost, n) => (cost / small[n]).toFixed(1)).join(" / ");
    });
    return [name, String(size), ...cells];
  });
  printTable([`Growth of time / memory at ${GROWTH}n`, "n", ...commands.map(([name]) => name)], rows);
  console.log(`The most at ${GROWTH}n: ${most[0].toFixed(0)} ms and ${most[1].toFixed(0)} MB.\n`);
}
