import { compareStatistics, type StatisticsRow } from "../../api/compare.ts";
import { describe } from "../../base/errors.ts";
import { errorFields } from "../action.ts";
import { STANDARD_STREAM } from "../files.ts";
import { readFile } from "../inputs.ts";
import { readCsv } from "../statistics/read-csv.ts";
import { comparisonText } from "../statistics/text.ts";
import { Exit, print, UsageError, warn } from "../terminal.ts";
import { failureOf, INTERNAL } from "../work.ts";

interface CompareFlags {
  json?: boolean;
  top: number;
}

export function compareCommand(before: string, after: string, { json, top }: CompareFlags): Exit {
  if (before === STANDARD_STREAM && after === STANDARD_STREAM)
    throw new UsageError("standard input can be read only once");
  const sides: StatisticsRow[][] = [];
  for (const input of [before, after]) {
    try {
      sides.push(readCsv(readFile(input)));
    } catch (error) {
      const failure = failureOf(error);
      if (json) print(`${JSON.stringify({ input, ok: false, error: errorFields(failure) })}\n`);
      else warn(`${input}: ${describe(failure)}`);
      return failure.code === INTERNAL ? Exit.Bug : Exit.Refused;
    }
  }
  const comparison = compareStatistics(sides[0], sides[1]);
  print(
    json
      ? `${JSON.stringify({ input: after, ok: true, ...comparison })}\n`
      : comparisonText(comparison, [before, after], top),
  );
  return Exit.Fine;
}
