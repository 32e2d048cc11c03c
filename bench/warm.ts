// Warm compile times and code quality, beside a driver's.
import { cpuMilliseconds, median, printTable, sum } from "./measure.ts";
import type { Measures, Peer } from "./peers.ts";
import type { Pipeline } from "./pipelines.ts";
import type { Library } from "./product.ts";

const WARM_UP_ROUNDS = 5;

interface Side {
  /** By stage. */
  stats: Measures[];
  /** Milliseconds, by round. */
  times: number[];
}

export interface Comparison extends Pipeline {
  ours: Side;
  theirs: Side;
}

function compile(library: Library, { options }: Peer, inputs: Uint8Array[]) {
  return library.compile(inputs.length === 1 ? inputs[0] : inputs, options);
}

function ourStats(library: Library, peer: Peer, { modules }: Pipeline): Measures[] | undefined {
  try {
    const { stages } = compile(
      library,
      peer,
      modules.map(({ bytes }) => bytes),
    );
    return stages.length === modules.length ? stages.map(peer.measure) : undefined;
  } catch (error) {
    if (!(error instanceof library.ShaderError)) console.log(`A bug of ours, on ${modules[0].name}: ${error}`);
    return undefined;
  }
}

/** Times the pipelines that both sides compile. The sides take turns, and each round goes through the whole set. */
export function compare(library: Library, peer: Peer, pipelines: Pipeline[], rounds: number): Comparison[] {
  const inputsOf = ({ modules }: Pipeline): Uint8Array[] => modules.map(({ bytes }) => bytes);
  const theirs = peer.measures(pipelines.map(inputsOf));
  const ours = pipelines.map((pipeline) => ourStats(library, peer, pipeline));
  const both = pipelines.flatMap((pipeline, index): Comparison[] => {
    const [own, other] = [ours[index], theirs[index]];
    return own && other ? [{ ...pipeline, ours: { stats: own, times: [] }, theirs: { stats: other, times: [] } }] : [];
  });
  const counts = [ours, theirs].map((side) => side.filter(Boolean).length);
  console.log(
    `Of ${pipelines.length} pipelines for ${Object.values(peer.options).join(" in waves of ")} we compile ${counts[0]}, ${peer.name} ${counts[1]}, and both ${both.length}.\n`,
  );

  const inputs = both.map(inputsOf);
  for (let round = 0; round < WARM_UP_ROUNDS && rounds > 0; round++)
    for (const input of inputs) compile(library, peer, input);
  for (let round = 0; round < rounds; round++) {
    // The driver starts afresh each time, so its first pass only warms it up.
    const [, peerRound] = peer.times(inputs, 2);
    // Each round starts elsewhere, or garbage collections would fall on the same pipelines every time.
    const first = Math.floor((round * inputs.length) / rounds);
    for (let turn = 0; turn < inputs.length; turn++) {
      const index = (first + turn) % inputs.length;
      both[index].ours.times.push(cpuMilliseconds(() => compile(library, peer, inputs[index])));
      both[index].theirs.times.push(peerRound[index]);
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

function worst<Item>(group: Item[], badness: (item: Item) => number): Item {
  return group.reduce((a, b) => (badness(b) > badness(a) ? b : a));
}

export function printTimes(peer: Peer, all: Comparison[]): void {
  const typical = ({ times }: Side): number => median(times);
  // The total is that of a whole round, so it includes the collections that a median would drop.
  const statistics: Record<string, (sides: Side[]) => number> = {
    total: (sides) => median(sides[0].times.map((_, round) => sum(sides.map(({ times }) => times[round])))),
    median: (sides) => median(sides.map(typical)),
    slowest: (sides) => Math.max(...sides.map(typical)),
  };
  const rows = groupsOf(all).flatMap(([name, group]) =>
    Object.entries(statistics).map(([label, of]) => {
      const [ours, theirs] = [of(group.map(({ ours }) => ours)), of(group.map(({ theirs }) => theirs))];
      return [`${name}, ${label}`, ours.toFixed(3), theirs.toFixed(3), `${(theirs / ours).toFixed(2)}x`];
    }),
  );
  printTable(
    [`Warm compile, CPU ms, median of ${all[0].ours.times.length} rounds`, "ours", peer.name, "speed-up"],
    rows,
  );
  const slowdown = ({ ours, theirs }: Comparison): number => typical(ours) / typical(theirs);
  const least = worst(all, slowdown);
  console.log(`The least speed-up is ${(1 / slowdown(least)).toFixed(2)}x, on ${nameOf(least)}.\n`);
}

const labelsOf = (all: Comparison[]): string[] => Object.keys(all[0].ours.stats[0]);

/** The one measure of which more is better. It is shown as a mean, and the others as totals. */
const WAVES = "waves";

/** Medians and worst cases are of single shaders. */
export function printCode(peer: Peer, all: Comparison[]): void {
  const notes: string[] = [];
  const rows = groupsOf(all).flatMap(([name, group]) =>
    labelsOf(all).map((label) => {
      const shaders = group.flatMap(({ modules, ours, theirs }) =>
        modules.map(({ name }, stage) => ({
          name,
          ours: ours.stats[stage][label],
          theirs: theirs.stats[stage][label],
        })),
      );
      const ratio = ({ ours, theirs }: { ours: number; theirs: number }): number =>
        ours === theirs ? 1 : ours / theirs;
      const totals = { ours: sum(shaders.map(({ ours }) => ours)), theirs: sum(shaders.map(({ theirs }) => theirs)) };
      const furthest = worst(shaders, (shader) => (label === WAVES ? -1 : 1) * ratio(shader));
      if (group === all)
        notes.push(`The worst for ${label} is ${furthest.name}: ${furthest.ours} to ${furthest.theirs}.`);
      const shown = (total: number): string => (label === WAVES ? (total / shaders.length).toFixed(2) : `${total}`);
      const ratios = [ratio(totals), median(shaders.map(ratio)), ratio(furthest)];
      return [
        `${name}, ${label}`,
        shown(totals.ours),
        shown(totals.theirs),
        ...ratios.map((value) => (Number.isFinite(value) ? `${value.toFixed(2)}x` : "it has none")),
      ];
    }),
  );
  printTable(["Code", "ours", peer.name, "ratio", "median", "worst"], rows);
  console.log(`${notes.join("\n")}\n`);
}

/** A row for each stage. The times are those of its whole pipeline. */
export function toCsv(peer: Peer, all: Comparison[]): string {
  const prefix = peer.name.toLowerCase();
  const header = ["pipeline", "module", "stage", "large", "ms", `${prefix}_ms`];
  for (const label of labelsOf(all)) header.push(label.toLowerCase(), `${prefix}_${label.toLowerCase()}`);
  const quote = (text: string): string => (/[",\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text);
  const rows = all.flatMap((comparison) => {
    const sides = [comparison.ours, comparison.theirs];
    return comparison.modules.map((module, stage) => [
      ...[nameOf(comparison), module.name, module.stages[0]].map(quote),
      +comparison.isLarge,
      ...sides.map(({ times }) => (times.length > 0 ? median(times).toFixed(4) : "")),
      ...labelsOf(all).flatMap((label) => sides.map(({ stats }) => stats[stage][label])),
    ]);
  });
  return [header, ...rows].map((row) => `${row.join(",")}\n`).join("");
}
