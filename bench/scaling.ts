// How time and memory grow when a module grows tenfold in one dimension, on every command.
import { GCProfiler, getHeapStatistics } from "node:v8";
import { kernel, kernelText } from "../test/lower/kernel.ts";
import { type Command, type Cost, chosen, commandsOf, costOfCommand, type Input } from "./commands.ts";
import { cpuMilliseconds, printTable } from "./measure.ts";
import type { Library } from "./product.ts";
import { SHAPES, type Shape } from "./shapes.ts";

const GROWTH = 10;
/** The corpus's largest module. */
const LARGEST_BYTES = 585_636;

/** The size at which the shape is as large as the corpus's largest module, unless a limit keeps it smaller. */
function sizeOf({ make, most = Number.POSITIVE_INFINITY }: Shape): number {
  const bytesEach = (kernel(make(200)).length - kernel(make(100)).length) / 100;
  return Math.floor(Math.min(most / GROWTH, LARGEST_BYTES / bytesEach));
}

/** A call in a running process, and all that it takes from the heap. Unlike a peak, that does not depend on when V8 collects. */
function costOfCall({ call }: Command, input: Input, times: number): Cost {
  const profiler = new GCProfiler();
  profiler.start();
  const before = getHeapStatistics().used_heap_size;
  let status = 0;
  const time = cpuMilliseconds(() => {
    try {
      for (let round = 0; round < times; round++) call(input);
    } catch (error) {
      if ((error as Error).name !== "ShaderError") throw error;
      status = 1;
    }
  });
  let bytes = getHeapStatistics().used_heap_size - before;
  for (const { beforeGC, afterGC } of profiler.stop().statistics) {
    bytes += beforeGC.heapStatistics.usedHeapSize - afterGC.heapStatistics.usedHeapSize;
  }
  return { milliseconds: time / times, megabytes: bytes / times / 2 ** 20, status };
}

function costsOf(command: Command, inputs: Input[], isWarm: boolean): Cost[] {
  if (!isWarm) return inputs.map((input) => costOfCommand(command, input));
  costOfCall(command, inputs[0], 3);
  // A single small call would often end before its garbage is collected.
  return [costOfCall(command, inputs[0], GROWTH), costOfCall(command, inputs[1], 1)];
}

export function printScaling(library: Library, isWarm: boolean): void {
  const commands = chosen(commandsOf(library), "BENCH_COMMANDS");
  const rows = chosen(SHAPES, "BENCH_INPUTS").map(([name, shape]) => {
    const size = sizeOf(shape);
    const inputs = [size, GROWTH * size].map((n): Input => {
      const parts = shape.make(n);
      const text = kernelText(parts);
      return { module: kernel(parts), text: () => text };
    });
    const cells = commands.map(([, command]) => {
      const [small, large] = costsOf(command, inputs, isWarm);
      if (large.status !== 0) return large.status === 1 ? "refused" : `ended with ${large.status}`;
      return `${(large.milliseconds / small.milliseconds).toFixed(1)} / ${(large.megabytes / small.megabytes).toFixed(1)}`;
    });
    return [name, String(size), ...cells];
  });
  printTable([`Growth of time / memory at ${GROWTH}n`, "n", ...commands.map(([name]) => name)], rows);
}
