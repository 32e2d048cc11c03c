/** Statistics and their comparison, for people. */
import type { Comparison, ShaderChange, ShaderName, StatisticChange } from "../../api/compare.ts";
import { oneLine } from "../../base/errors.ts";
import { describeLine } from "../../machine/annotate.ts";
import type { SourceMap } from "../../machine/source-map.ts";

/** Numbers go to the right of their column, and the column `textColumn` to the left. */
function table(rows: readonly (string | number)[][], textColumn: number, indent: string): string {
  const widths: number[] = [];
  for (const row of rows)
    for (const [at, cell] of row.entries()) widths[at] = Math.max(widths[at] ?? 0, `${cell}`.length);
  const padded = (cell: string | number, at: number): string =>
    at === textColumn ? `${cell}`.padEnd(widths[at]) : `${cell}`.padStart(widths[at]);
  return rows.map((row) => `${indent}${row.map(padded).join("  ").trimEnd()}\n`).join("");
}

/** As comments, so that a listing before them still assembles. */
export function statisticsText(stats: object, sourceMap: SourceMap | undefined): string {
  const text = table(Object.entries(stats), 0, "; ");
  const lines = sourceMap?.lines ?? [];
  if (lines.length === 0) return text;
  const headings = [...Object.keys(lines[0].live).map((file) => `live ${file}`), "instructions", "cycles", "source"];
  const rows = lines.map((line) => [...Object.values(line.live), line.instructions, line.cycles, describeLine(line)]);
  return `${text};\n${table([headings, ...rows], headings.length - 1, "; ")}`;
}

function percent({ before, after }: StatisticChange): string {
  if (before === after) return "";
  return before === 0
    ? "new"
    : `${after > before ? "+" : "-"}${((100 * Math.abs(after - before)) / before).toFixed(1)}%`;
}

const nameOf = ({ input, entry, stage }: ShaderName): string => oneLine(`${input}: ${stage} ${entry}`);

function changesText(title: string, shaders: readonly ShaderChange[], all: number, top: number): string {
  const heading = `${title}: ${shaders.length} of ${all} shaders${shaders.length > top ? `, the largest ${top} shown` : ""}\n`;
  const lines = shaders.slice(0, top).map((shader) => {
    const changes = shader.changes.map(
      (each) => `${each.statistic} ${each.before} -> ${each.after} (${percent(each)})`,
    );
    return `  ${nameOf(shader)}\n    ${changes.join(", ")}\n`;
  });
  return heading + lines.join("");
}

function namesText(path: string, shaders: readonly ShaderName[]): string {
  const names = shaders.map((shader) => `  ${nameOf(shader)}\n`);
  return names.length === 0 ? "" : `Only in ${oneLine(path)}: ${names.length}\n${names.join("")}`;
}

export function comparisonText(comparison: Comparison, paths: readonly [string, string], top: number): string {
  const { shaders, regressions, improvements, totals, onlyBefore, onlyAfter } = comparison;
  const rows = totals.map((sum) => [sum.statistic, sum.before, sum.after, percent(sum), sum.rose, sum.fell]);
  const totalsTable = table([["", "before", "after", "change", "rose in", "fell in"], ...rows], 0, "  ");
  const changes = [
    changesText("Regressions", regressions, shaders, top),
    `Totals of the shaders that both have\n${totalsTable}`,
    changesText("Improvements", improvements, shaders, top),
  ];
  const sections = [
    ...(shaders > 0 ? changes : ["No shader is in both files.\n"]),
    namesText(paths[0], onlyBefore),
    namesText(paths[1], onlyAfter),
  ];
  return sections.filter((section) => section !== "").join("\n");
}
