import { amending } from "../../base/errors.ts";
import { checkSiteMap } from "../../guard/host/check-map.ts";
import { type AddressRange, checkRanges, readRangeTable } from "../../guard/host/ranges.ts";
import { decodeFaults, decodeFirstFault } from "../../guard/report/fault.ts";
import { formatFaults } from "../../guard/report/text.ts";
import type { SiteMap } from "../../guard/site-map.ts";
import { parseJsonObject } from "../../job/json.ts";
import { decodeText } from "../../spirv/read.ts";
import type { CommonOptions } from "../action.ts";
import { jsonText } from "../action.ts";
import { Batch } from "../batch.ts";
import { isFolder } from "../files.ts";
import { readFile, readInput } from "../inputs.ts";
import { type Exit, UsageError } from "../terminal.ts";

export interface ReportFlags extends CommonOptions {
  ranges?: string;
  record?: boolean;
}

/** Of the stored report. */
const REPORT_VERSION = 1;

export function reportCommand(first: string, second: string, flags: ReportFlags): Exit {
  const [logPath, mapPath] = /\.json$/i.test(first) ? [second, first] : [first, second];
  if (isFolder(logPath)) throw new UsageError(`report takes a file, and ${logPath} is a folder`);
  const batch = new Batch([logPath], flags, flags.ranges === undefined ? [mapPath] : [mapPath, flags.ranges]);
  return batch.attempt(batch.inputs, () => {
    const map = fromFile(mapPath, (bytes) => {
      const parsed = parseJsonObject(bytes, "a site map") as SiteMap;
      checkSiteMap(parsed);
      return parsed;
    });
    const ranges = flags.ranges === undefined ? [] : fromFile(flags.ranges, readRanges);
    const faults = (flags.record ? decodeFirstFault : decodeFaults)(readInput(batch.inputs[0]), map, { ranges });
    const isJson = /\.json$/i.test(flags.output ?? "");
    const data = isJson ? jsonText({ version: REPORT_VERSION, faults }) : formatFaults(faults);
    return { outputs: [{ stem: "report", files: [{ extension: ".txt", data }] }], printed: data, fields: { faults } };
  });
}

/** JSON with names, or a dump of the table itself. */
function readRanges(bytes: Uint8Array): AddressRange[] {
  const isJson = /^\s*[{[]/.test(decodeText(bytes.subarray(0, 256)));
  const ranges = isJson
    ? (parseJsonObject(bytes, 'a file of "ranges"') as { ranges: AddressRange[] }).ranges
    : readRangeTable(bytes);
  checkRanges(ranges);
  return ranges;
}

/** A message starts with the log's path, so one about another file names that too. */
function fromFile<Result>(path: string, read: (bytes: Uint8Array) => Result): Result {
  return amending(
    () => read(readFile(path)),
    ({ message }) => ({ message: `${path}: ${message}` }),
  );
}
