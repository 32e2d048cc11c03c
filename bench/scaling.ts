import { GCProfiler, getHeapStatistics } from "node:v8";
import { kernel } from "../test/lower/kernel.ts";
import { cpuMilliseconds, printTable } from "./measure.ts";
import { type Library, TARGET } from "./product.ts";
import { SHAPES } from "./shapes.ts";

const GROWTH = 10;
const ROUNDS = 4;

function leastMilliseconds(work: () => unknown): number {
  return Math.min(...Array.from({ length: ROUNDS }, () => cpuMilliseconds(work)));
}

/** All that `work` takes from the heap, freed or not. Unlike a peak, it does not depend on when V8 collects. */
function allocatedMegabytes(work: () => unknown): number {
  const profiler = new GCProfiler();
  profiler.start();
  const before = getHeapStatistics().used_heap_size;
  work();
  let bytes = getHeapStatistics().used_heap_size - before;
  for (const { beforeGC, afterGC } of profiler.stop().statistics) {
    bytes += beforeGC.heapStatistics.usedHeapSize - afterGC.heapStatistics.usedHeapSize;
  }
  return bytes / 2 ** 20;
}

/** Prints how time and memory grow when a shader grows tenfold in one dimension. */
export function printScaling({ compile }: Pick<Library, "compile">, names = Object.keys(SHAPES)): void {
  const rows = names.map((name) => {
    const { size, make } = SHAPES[name];
    const [small, large] = [size, GROWTH * size].map((n) => kernel(make(n)));
    const columns = [leastMilliseconds, allocatedMegabytes].flatMap((measure) => {
      const after = measure(() => compile(large, { target: TARGET }));
      // A single small compile would often end before its garbage is collected.
      const before = measure(() => Array.from({ length: GROWTH }, () => compile(small, { target: TARGET }))) / GROWTH;
      return [before.toFixed(1), after.toFixed(1), `${(after / before).toFixed(1)}x`];
    });
    return [name, String(size), ...columns];
  });
  const header = [
    "Shape",
    "n",
    "CPU ms at n",
    `at ${GROWTH}n`,
    "growth",
    "MB allocated at n",
    `at ${GROWTH}n`,
    "growth",
  ];
  printTable(header, rows);
}
