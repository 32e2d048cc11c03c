// The interpreter and a simulator of each kind, on one textured draw.
import { REFERENCE_FRAGMENT, REFERENCE_VERTEX, referenceJob } from "../test/support/aco-reference.ts";
import { compileGlsl } from "../test/support/oracles.ts";
import { cpuMilliseconds, median, printTable } from "./measure.ts";
import { type Library, TARGET } from "./product.ts";

const SIZE = 512;
const RUNS = 4;

export function printDrawTimes(library: Library): void {
  const { draw, ...resources } = referenceJob(SIZE);
  const shaders = { vertex: compileGlsl(REFERENCE_VERTEX, "vert"), fragment: compileGlsl(REFERENCE_FRAGMENT, "frag") };
  const job = { ...resources, draws: [{ ...draw, ...shaders }] };
  const rows = (["cpu", TARGET, "a740"] as const).map((on) => {
    const [first, ...later] = Array.from({ length: RUNS }, () => cpuMilliseconds(() => library.run(job, { on })));
    return [on, first.toFixed(0), median(later).toFixed(0)];
  });
  printTable([`A ${SIZE}x${SIZE} textured draw, CPU ms`, "first", "later"], rows);
}
