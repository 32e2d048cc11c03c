// How time and memory grow when a module grows tenfold in one dimension, on every command.
import { GCProfiler, getHeapStatistics } from "node:v8";
import { kernel, kernelText } from "../test/lower/kernel.ts";
import { type Command, type Cost, chosen, commandsOf, costOfCommand, type Input } from "./commands.ts";
import { printTable } from "./measure.ts";
import type { Library } from "./product.ts";
import { SHAPES, type Shape } from "./shapes.ts";

const GROWTH = 10;
/** The corpus's largest module. */
const LARGEST_BYTES = 585_636;
/** One each for long blocks, many blocks, many phis and many types, and two for deep nesting. */
const USUAL_SHAPES = /^(long block|divergent ifs|nested ifs|nested loops with variables|phis at a join|types)$/;
/** Of CPU time. Quick calls are repeated for this long, first so that V8 compiles them and then to be measured. */
const LEAST_MILLISECONDS = 250;

/** The size at which the shape is as large as the corpus's largest module, unless a limit keeps it smaller. */
function sizeOf({ make, most = Number.POSITIVE_INFINITY }: Shape): number {
  const bytesEach = (kernel(make(200)).length - kernel(make(100)).length) / 100;
  return Math.floor(Math.min(most / GROWTH, LARGEST_BYTES / bytesEach));
}

/** A call in a running process, and all that it takes from the heap. Unlike a peak, that does not depend on when V8 collects. */
async function costOfCall({ call }: Command, input: Input, leastCalls: number): Promise<Cost> {
  const profiler = new GCProfiler();
  profiler.start();
  const before = getHeapStatistics().used_heap_size;
  const start = process.cpuUsage();
  let status = 0;
  let calls = 0;
  let milliseconds = 0;
  try {
    while (calls < leastCalls || milliseconds < LEAST_MILLISECONDS) {
      calls++;
      await call(input);
      const { user, system } = process.cpuUsage(start);
      milliseconds = (user + system) / 1000;
    }
  } catch (error) {
    if ((error as Error).name !== "ShaderError") throw error;
    status = 1;
  }
  let bytes = getHeapStatistics().used_heap_size - before;
  for (const { beforeGC, afterGC } of profiler.stop().statistics) {
    bytes += beforeGC.heapStatistics.usedHeapSize - afterGC.heapStatistics.usedHeapSize;
  }
  return { milliseconds: milliseconds / calls, megabytes: bytes / calls / 2 ** 20, status };
}

async function warmCosts(command: Command, [small, large]: Input[]): Promise<Cost[]> {
  await costOfCall(command, small, 3);
  await costOfCall(command, large, 1);
  // A single small call would often end before its garbage is collected.
  return [await costOfCall(command, small, GROWTH), await costOfCall(command, large, 1)];
}

export async function printScaling(library: Library, isWarm: boolean): Promise<void> {
  const commands = chosen(commandsOf(library), "BENCH_COMMANDS");
  const rows: string[][] = [];
  for (const [name, shape] of chosen(SHAPES, "BENCH_INPUTS", USUAL_SHAPES)) {
    const size = sizeOf(shape);
    const inputs = [size, GROWTH * size].map((n): Input => {
      const parts = shape.make(n);
      const text = kernelText(parts);
      return { module: kernel(parts), text: () => text };
    });
    const row = [name, String(size)];
    for (const [, command] of commands) {
      const [small, large] = isWarm
        ? await warmCosts(command, inputs)
        : inputs.map((input) => costOfCommand(command, input));
      const growth = [large.milliseconds / small.milliseconds, large.megabytes / small.megabytes];
      if (large.status === 0) row.push(growth.map((times) => times.toFixed(1)).join(" / "));
      else row.push(large.status === 1 ? "refused" : `ended with ${large.status}`);
    }
    rows.push(row);
  }
  printTable([`Growth of time / memory at ${GROWTH}n`, "n", ...commands.map(([name]) => name)], rows);
}
