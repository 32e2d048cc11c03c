/** A batch's statistics as CSV. */
import type { StatisticsRow } from "../../api/compare.ts";

export const CSV_VERSION = 1;
/** Every further column is a statistic. */
export const CSV_COLUMNS = ["version", "input", "entry", "stage", "target"] as const;

/** A spreadsheet keeps a cell that starts with this as text. A reader takes one off. */
export const TEXT_MARK = "'";
/** Whatever else a name starts with might begin a formula, a number or an amount of money. */
const STARTS_AS_TEXT = /^(\p{L}|[_/\\]|\.\.?[/\\])/u;
/** Truth values and the names of numbers, and a month with a day or a year, as in `SEPT2`. */
const READS_AS_VALUE =
  /^(true|false|nan|inf|infinity|(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)([ur]*ary|ch|il|[ety]|ust|[teo]*m?ber)?[ ./-]*\d[\d ,./:-]*)\s*$/i;

function textCell(name: string): string {
  const text = STARTS_AS_TEXT.test(name) && !READS_AS_VALUE.test(name) ? name : TEXT_MARK + name;
  return /[",;\s]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

/** Holds the lines alone, since an archive may give millions. */
export class CsvTable {
  private readonly lines: string[] = [];
  private statistics: string[] | undefined;

  constructor(private readonly target: string) {}

  add({ input, entry, stage, stats }: StatisticsRow): void {
    this.statistics ??= Object.keys(stats);
    const numbers = this.statistics.map((name) => (stats as Record<string, number>)[name]);
    this.lines.push([CSV_VERSION, textCell(input), textCell(entry), stage, this.target, ...numbers].join(","));
  }

  bytes(): Uint8Array {
    const lines = [[...CSV_COLUMNS, ...(this.statistics ?? [])].join(","), ...this.lines];
    // Excel takes a file for UTF-8 only after a byte order mark, which plain ASCII can do without.
    if (lines.some((line) => /\P{ASCII}/u.test(line))) lines[0] = `\ufeff${lines[0]}`;
    return Buffer.concat(lines.map((line) => Buffer.from(`${line}\n`)));
  }
}
