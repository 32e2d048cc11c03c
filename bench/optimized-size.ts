// The size of the valid corpus after optimizing, beside spirv-opt -O.
import { peerSizes } from "../test/optimize/spirv-tools.ts";
import { corpusModules } from "../test/support/corpus.ts";
import { printTable, sum } from "./measure.ts";
import type { Library } from "./product.ts";

export function printOptimizedSizes({ optimize }: Pick<Library, "optimize">): void {
  const modules = corpusModules().flatMap(({ valid, bytes }) => (valid ? [bytes] : []));
  const theirs = peerSizes(modules);
  const sizes: Record<string, number[]> = {
    "as they come": modules.map(({ length }) => length),
    "spirv-opt -O": theirs,
    "opt -O": modules.map((module) => optimize(module).length),
    "opt -Os": modules.map((module) => optimize(module, { goal: "size" }).length),
  };
  const rows = Object.entries(sizes).map(([name, each]) => [
    name,
    sum(each).toLocaleString("en"),
    `${((100 * sum(each)) / sum(theirs)).toFixed(1)}%`,
    String(each.filter((size, i) => size < theirs[i]).length),
    String(each.filter((size, i) => size > theirs[i]).length),
  ]);
  printTable([`${modules.length} valid modules`, "Bytes", "Of spirv-opt's", "Modules smaller", "larger"], rows);
}
