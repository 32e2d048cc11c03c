/** What changed between the statistics of two batches. */

import type { AdrenoStats } from "../adreno/program.ts";
import type { AmdStats } from "../amd/program.ts";
import { ShaderError } from "../base/errors.ts";

type Numbers = Readonly<Record<string, number>>;

export interface StatisticsRow {
  /** With the next two, it names the shader. */
  input: string;
  entry: string;
  stage: string;
  stats: Numbers | AmdStats | AdrenoStats;
}

export type ShaderName = Omit<StatisticsRow, "stats">;

export interface StatisticChange {
  statistic: string;
  before: number;
  after: number;
}

export interface ShaderChange extends ShaderName {
  /** Its costs that changed: the largest change of its list's kind comes first. */
  changes: StatisticChange[];
}

/** Sums over the shaders that both sides have. */
export interface StatisticTotal extends StatisticChange {
  /** In how many of them it went up, and down. */
  rose: number;
  fell: number;
}

export interface Comparison {
  /** How many shaders both sides have. */
  shaders: number;
  /** Shaders in which any cost got worse, the largest relative change first. */
  regressions: ShaderChange[];
  /** Shaders in which costs only got better, likewise. */
  improvements: ShaderChange[];
  totals: StatisticTotal[];
  onlyBefore: ShaderName[];
  onlyAfter: ShaderName[];
}

/** More of these is worse. More instructions of one class need not be. */
export const COSTS: ReadonlySet<string> = new Set([
  "instructions",
  "codeBytes",
  "cycles",
  "issueCycles",
  "sgprs",
  "vgprs",
  "fullRegisters",
  "halfRegisters",
  "spilledSgprs",
  "spilledVgprs",
  "spilledRegisters",
  "scratchBytesPerWave",
  "privateBytes",
  "ldsBytes",
]);
export const BENEFIT = "wavesPerSimd";

/** The logarithm of the factor by which it got worse. Zero counts as a half, so that a first spill ranks by its size. */
function harmOf({ statistic, before, after }: StatisticChange): number {
  const growth = Math.log((after || 0.5) / (before || 0.5));
  return statistic === BENEFIT ? -growth : growth;
}

export function compareStatistics(before: readonly StatisticsRow[], after: readonly StatisticsRow[]): Comparison {
  checkRows(before, "before");
  checkRows(after, "after");
  const { pairs, onlyBefore, onlyAfter } = pairUp(before, after);
  const totals = new Map<string, StatisticTotal>();
  const regressions: ShaderChange[] = [];
  const improvements: ShaderChange[] = [];
  for (const [old, now] of pairs) {
    const changes: StatisticChange[] = [];
    for (const [statistic, value] of Object.entries(now.stats)) {
      if (!Object.hasOwn(old.stats, statistic)) continue;
      const change = { statistic, before: (old.stats as Numbers)[statistic], after: value };
      const total = totals.get(statistic) ?? { statistic, before: 0, after: 0, rose: 0, fell: 0 };
      totals.set(statistic, total);
      total.before += change.before;
      total.after += value;
      if (value === change.before) continue;
      total[value > change.before ? "rose" : "fell"]++;
      if (COSTS.has(statistic) || statistic === BENEFIT) changes.push(change);
    }
    if (changes.length === 0) continue;
    changes.sort((a, b) => harmOf(b) - harmOf(a));
    if (harmOf(changes[0]) > 0) regressions.push({ ...nameOf(now), changes });
    else improvements.push({ ...nameOf(now), changes: changes.reverse() });
  }
  const size = ({ changes }: ShaderChange): number => Math.abs(harmOf(changes[0]));
  for (const list of [regressions, improvements]) list.sort((a, b) => size(b) - size(a));
  return { shaders: pairs.length, regressions, improvements, totals: [...totals.values()], onlyBefore, onlyAfter };
}

function checkRows(rows: readonly StatisticsRow[], name: string): void {
  const isRow = (row: StatisticsRow): boolean =>
    typeof row?.input === "string" && typeof row.stats === "object" && row.stats !== null;
  if (Array.isArray(rows) && Array.from(rows).every(isRow)) return;
  throw new ShaderError({
    code: "options/rows",
    message: `${name} must be an array of { input, entry, stage, stats }`,
  });
}

function nameOf({ input, entry, stage }: StatisticsRow): ShaderName {
  return { input, entry, stage };
}

interface Pairing {
  pairs: [StatisticsRow, StatisticsRow][];
  onlyBefore: ShaderName[];
  onlyAfter: ShaderName[];
}

/** By whole paths or, if none agree, by the paths below the folder that holds all of a side's inputs. */
function pairUp(before: readonly StatisticsRow[], after: readonly StatisticsRow[]): Pairing {
  const whole = pairBelow(before, 0, after, 0);
  return whole.pairs.length > 0 ? whole : pairBelow(before, commonFolder(before), after, commonFolder(after));
}

function pairBelow(
  before: readonly StatisticsRow[],
  from: number,
  after: readonly StatisticsRow[],
  to: number,
): Pairing {
  const unpaired = byKey(before, from);
  const pairs: Pairing["pairs"] = [];
  const onlyAfter: ShaderName[] = [];
  for (const [key, row] of byKey(after, to)) {
    const old = unpaired.get(key);
    if (old) pairs.push([old, row]);
    else onlyAfter.push(nameOf(row));
    unpaired.delete(key);
  }
  return { pairs, onlyBefore: [...unpaired.values()].map(nameOf), onlyAfter };
}

/** Shaders of the same name pair up in their order. Paths agree whichever slash their system uses. */
function byKey(rows: readonly StatisticsRow[], folderLength: number): Map<string, StatisticsRow> {
  const keyed = new Map<string, StatisticsRow>();
  const seen = new Map<string, number>();
  for (const row of rows) {
    const name = JSON.stringify([row.input.slice(folderLength).replaceAll("\\", "/"), row.entry, row.stage]);
    const count = (seen.get(name) ?? 0) + 1;
    seen.set(name, count);
    keyed.set(name + count, row);
  }
  return keyed;
}

/** Its length, with the last slash. */
function commonFolder(rows: readonly StatisticsRow[]): number {
  let prefix = rows[0]?.input ?? "";
  for (const { input } of rows)
    while (!input.startsWith(prefix)) prefix = prefix.slice(0, Math.min(input.length, prefix.length - 1));
  return Math.max(prefix.lastIndexOf("/"), prefix.lastIndexOf("\\")) + 1;
}
