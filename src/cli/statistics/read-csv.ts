/** Reads what `compile --csv` wrote, also after a spreadsheet has saved it in its own way. */
import { CsvError, parse } from "csv-parse/sync";
import { ADRENO_CLASSES } from "../../adreno/profile.ts";
import { AMD_CLASSES } from "../../amd/classes.ts";
import { BENEFIT, COSTS, type StatisticsRow } from "../../api/compare.ts";
import { ShaderError } from "../../base/errors.ts";
import { decodeText } from "../../spirv/read.ts";
import { CSV_COLUMNS, CSV_VERSION, TEXT_MARK } from "./csv.ts";

/** Any other column is the user's own. */
const STATISTICS = new Set([...COSTS, BENEFIT, "constantBytes", ...AMD_CLASSES, ...ADRENO_CLASSES]);
/** With the thousands apart, as a cell's format may have them. */
const GROUPED = /^[1-9]\d{0,2}([,.'\u2019\s])\d{3}(\1\d{3})*(?=$|(?!\1)[.,]0+$)/;

function refuse(code: string, message: string, hint?: string): never {
  throw new ShaderError({ code: `csv/${code}`, message, hint });
}

function recordsOf(bytes: Uint8Array): string[][] {
  const text = decodeText(bytes)
    .replace(/^sep=.\r?\n/, "")
    .replace(/\r\n?/g, "\n");
  // The headings hold none of these, so the first is the one in use.
  const delimiter = /[,;\t]/.exec(text)?.[0] ?? ",";
  try {
    return parse(text, { delimiter, record_delimiter: "\n", relax_column_count: true });
  } catch (error) {
    if (!(error instanceof CsvError)) throw error;
    return refuse("syntax", `the quotes are damaged by line ${error.lines}, or this is not CSV`);
  }
}

/** Every statistic is a whole number. NaN if the cell holds none. */
function numberIn(cell: string): number {
  const text = cell.trim();
  const digits = GROUPED.exec(text)?.[0].replace(/\D/g, "") ?? text.replace(",", ".");
  const value = /^\d+(\.\d+)?(e\+?\d+)?$/i.test(digits) ? Number(digits) : Number.NaN;
  return Number.isSafeInteger(value) ? value : Number.NaN;
}

const nameIn = (cell = ""): string => (cell.startsWith(TEXT_MARK) ? cell.slice(1) : cell);

export function readCsv(bytes: Uint8Array): StatisticsRow[] {
  const [first = [], ...records] = recordsOf(bytes);
  const headings = first.map((heading) => heading.trim());
  const [version, input, entry, stage] = CSV_COLUMNS.map((name) =>
    headings.includes(name)
      ? headings.indexOf(name)
      : refuse("columns", `there is no column "${name}"`, "compare takes the files that compile --csv writes."),
  );
  const columns = [...headings.keys()].filter((at) => STATISTICS.has(headings[at]));
  const rows: StatisticsRow[] = [];
  for (const [index, cells] of records.entries()) {
    // Such as a blank row, or one of sums.
    if (!cells[stage] && numberIn(cells[version] ?? "") !== CSV_VERSION) continue;
    const row = `row ${index + 2}`;
    if (numberIn(cells[version] ?? "") !== CSV_VERSION)
      refuse("version", `${row} has the format version ${quoted(cells[version])}, and only ${CSV_VERSION} is known`);
    const stats: Record<string, number> = {};
    for (const at of columns) {
      stats[headings[at]] = numberIn(cells[at] ?? "");
      if (Number.isNaN(stats[headings[at]]))
        refuse("number", `${row} has ${quoted(cells[at])} for ${headings[at]}, which is no whole number`);
    }
    rows.push({ input: nameIn(cells[input]), entry: nameIn(cells[entry]), stage: cells[stage], stats });
  }
  return rows;
}

function quoted(cell = ""): string {
  return JSON.stringify(cell.slice(0, 40));
}
