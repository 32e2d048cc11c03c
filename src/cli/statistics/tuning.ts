/** Where `compile` sends statistics. */
import { resolve } from "node:path";
import { describe } from "../../base/errors.ts";
import type { CommonOptions } from "../action.ts";
import type { Batch } from "../batch.ts";
import { STANDARD_STREAM } from "../files.ts";
import { Destination } from "../outputs.ts";
import { Exit, UsageError, warn } from "../terminal.ts";
import { failureOf } from "../work.ts";
import { CsvTable } from "./csv.ts";

export interface TuningFlags extends CommonOptions {
  target: string;
  stats?: boolean;
  source?: boolean;
  csv?: string;
}

/** Returns what writes the CSV file once the batch is done, if one is asked for. */
export function setUpTuning(batch: Batch, flags: TuningFlags, state: string | undefined): (() => void) | undefined {
  const { csv, output, json, stats, source } = flags;
  if (stats) batch.mode.prints = !json;
  else if (csv !== undefined && !source) batch.mode.prints = false;
  const printers = [json && "--json", batch.mode.prints && (stats ? "--stats" : "--source")];
  const rivals = [output === STANDARD_STREAM && "-o -", csv === STANDARD_STREAM && "--csv -", ...printers].filter(
    Boolean,
  );
  if (rivals.length > 1) throw new UsageError(`${rivals[0]} and ${rivals[1]} both need standard output`);
  if (csv === undefined) return undefined;
  if (csv === "") throw new UsageError("--csv needs a path");
  if (output !== undefined && resolve(output) === resolve(csv)) throw new UsageError("-o and --csv name the same path");
  // The table of an earlier run may lie in a folder of inputs.
  const inputs = batch.inputs
    .filter(({ path, inFolder }) => !(inFolder && /\.csv$/i.test(path)))
    .map(({ path }) => path);
  const destination = new Destination(csv, state === undefined ? inputs : [...inputs, state]);
  if (destination.isInput(csv)) throw new UsageError(`--csv ${csv} would replace an input`);
  batch.destination?.reserve(csv);
  const table = new CsvTable(flags.target);
  batch.takeRow = (row) => table.add(row);
  return () => {
    if (batch.isInterrupted) return;
    try {
      destination.write([{ stem: "statistics", files: [{ extension: ".csv", data: table.bytes() }] }], false);
    } catch (error) {
      warn(`error: ${describe(failureOf(error))}`);
      process.exitCode ||= Exit.Refused;
    }
  };
}
