// Warm compile times and code quality, beside ACO's.
import type { AmdStats } from "../src/amd/program.ts";
import type { CompileResult } from "../src/api/compile.ts";
import { alignUp } from "../src/semantics/integer.ts";
import { acoStats, acoTimes } from "../test/support/aco.ts";
import { cpuMilliseconds, median, printTable, sum } from "./measure.ts";
import type { Pipeline } from "./pipelines.ts";
import { type Library, TARGET } from "./product.ts";

const WARM_UP_ROUNDS = 5;
/** The hardware allocates VGPRs in fours, and ACO reports them so. */
const VGPR_GRANULE = 4;

interface Side {
  /** By stage. */
  stats: AmdStats[];
  /** Milliseconds, by round. */
  times: number[];
}

export interface Comparison extends Pipeline {
  ours: Side;
  aco: Side;
}

function compile(library: Library, inputs: Uint8Array[]): CompileResult<typeof TARGET> {
  return library.compile(inputs.length === 1 ? inputs[0] : inputs, { target: TARGET });
}

function ourStats(library: Library, { modules }: Pipeline): AmdStats[] | undefined {
  try {
    const { stages } = compile(
      library,
      modules.map(({ bytes }) => bytes),
    );
    return stages.length === modules.length ? stages.map(({ stats }) => stats) : undefined;
  } catch (error) {
    if (!(error instanceof library.ShaderError)) console.log(`A bug of ours, on ${modules[0].name}: ${error}`);
    return undefined;
  }
}

/** Times the pipelines that both sides compile. The sides take turns, and each round goes through the whole set. */
export function compare(library: Library, pipelines: Pipeline[], rounds: number): Comparison[] {
  const inputsOf = ({ modules }: Pipeline): Uint8Array[] => modules.map(({ bytes }) => bytes);
  const theirs = acoStats(pipelines.map(inputsOf));
  const ours = pipelines.map((pipeline) => ourStats(library, pipeline));
  const both = pipelines.flatMap((pipeline, index): Comparison[] => {
    const [own, aco] = [ours[index], theirs[index]];
    return own && aco ? [{ ...pipeline, ours: { stats: own, times: [] }, aco: { stats: aco, times: [] } }] : [];
  });
  const counts = [ours, theirs].map((side) => side.filter(Boolean).length);
  console.log(`Of ${pipelines.length} pipelines we compile ${counts[0]}, ACO ${counts[1]}, and both ${both.length}.\n`);

  const inputs = both.map(inputsOf);
  for (let round = 0; round < WARM_UP_ROUNDS; round++) for (const input of inputs) compile(library, input);
  for (let round = 0; round < rounds; round++) {
    // The driver starts afresh each time, so its first pass only warms it up.
    const [, acoRound] = acoTimes(inputs, 2);
    // Each round starts elsewhere, or garbage collections would fall on the same pipelines every time.
    const first = Math.floor((round * inputs.length) / rounds);
    for (let turn = 0; turn < inputs.length; turn++) {
      const index = (first + turn) % inputs.length;
      both[index].ours.times.push(cpuMilliseconds(() => compile(library, inputs[index])));
      both[index].aco.times.push(acoRound[index]);
    }
  }
  return both;
}

function groupsOf(all: Comparison[]): [string, Comparison[]][] {
  const groups: [string, Comparison[]][] = [
    ["all", all],
    ["large", all.filter(({ isLarge }) => isLarge)],
  ];
  return groups.filter(([, group]) => group.length > 0).map(([name, group]) => [`${name} ${group.length}`, group]);
}

const nameOf = ({ modules }: Pipeline): string => modules[0].name;

function worst(group: Comparison[], badness: (comparison: Comparison) => number): Comparison {
  return group.reduce((a, b) => (badness(b) > badness(a) ? b : a));
}

export function printTimes(all: Comparison[]): void {
  const typical = ({ times }: Side): number => median(times);
  // The total is that of a whole round, so it includes the collections that a median would drop.
  const statistics: Record<string, (sides: Side[]) => number> = {
    total: (sides) => median(sides[0].times.map((_, round) => sum(sides.map(({ times }) => times[round])))),
    median: (sides) => median(sides.map(typical)),
    slowest: (sides) => Math.max(...sides.map(typical)),
  };
  const rows = groupsOf(all).flatMap(([name, group]) =>
    Object.entries(statistics).map(([label, of]) => {
      const [ours, aco] = [of(group.map(({ ours }) => ours)), of(group.map(({ aco }) => aco))];
      return [`${name}, ${label}`, ours.toFixed(3), aco.toFixed(3), `${(aco / ours).toFixed(2)}x`];
    }),
  );
  printTable([`Warm compile, CPU ms, median of ${all[0].ours.times.length} rounds`, "ours", "ACO", "speed-up"], rows);
  const slowdown = ({ ours, aco }: Comparison): number => typical(ours) / typical(aco);
  const least = worst(all, slowdown);
  console.log(`The least speed-up is ${(1 / slowdown(least)).toFixed(2)}x, on ${nameOf(least)}.\n`);
}

const MEASURES: Record<string, (stats: AmdStats) => number> = {
  bytes: ({ codeBytes }) => codeBytes,
  instructions: ({ instructions }) => instructions,
  VGPRs: ({ vgprs }) => alignUp(vgprs, VGPR_GRANULE),
};

export function printCode(all: Comparison[]): void {
  const notes: string[] = [];
  const rows = groupsOf(all).flatMap(([name, group]) =>
    Object.entries(MEASURES).map(([label, measure]) => {
      const amount = ({ stats }: Side): number => sum(stats.map(measure));
      const ratio = ({ ours, aco }: Comparison): number => amount(ours) / amount(aco);
      const [ours, aco] = [sum(group.map(({ ours }) => amount(ours))), sum(group.map(({ aco }) => amount(aco)))];
      const highest = worst(group, ratio);
      if (group === all) notes.push(`The worst for ${label} is ${nameOf(highest)}.`);
      const ratios = [ours / aco, median(group.map(ratio)), ratio(highest)];
      return [`${name}, ${label}`, `${ours}`, `${aco}`, ...ratios.map((value) => `${value.toFixed(2)}x`)];
    }),
  );
  printTable(["Code", "ours", "ACO", "ratio", "median", "worst"], rows);
  console.log(`${notes.join("\n")}\n`);
}

/** A row for each stage. The times are those of its whole pipeline. */
export function toCsv(all: Comparison[]): string {
  const header = ["pipeline", "module", "stage", "large", "ms", "aco_ms"];
  for (const label of Object.keys(MEASURES)) header.push(label.toLowerCase(), `aco_${label.toLowerCase()}`);
  const quote = (text: string): string => (/[",\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text);
  const rows = all.flatMap((comparison) => {
    const sides = [comparison.ours, comparison.aco];
    return comparison.modules.map((module, stage) => [
      ...[nameOf(comparison), module.name, module.stages[0]].map(quote),
      +comparison.isLarge,
      ...sides.map(({ times }) => median(times).toFixed(4)),
      ...Object.values(MEASURES).flatMap((measure) => sides.map(({ stats }) => measure(stats[stage]))),
    ]);
  });
  return [header, ...rows].map((row) => `${row.join(",")}\n`).join("");
}
