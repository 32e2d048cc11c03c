// Turns what a log holds into plain data that says what went wrong, in the shader's own terms.

import { joinWords } from "../../semantics/bits.ts";
import { checkedFields, hostError } from "../host/check.ts";
import { checkSiteMap } from "../host/check-map.ts";
import { type DeviceBytes, decodeFaultRecord, type LogEntry, readLog } from "../host/faults.ts";
import { type AddressRange, type CheckedRange, checkRanges } from "../host/ranges.ts";
import { AddressDetail } from "../layout.ts";
import type { SiteInfo, SiteMap } from "../site-map.ts";
import { type AddressFacts, explainAddress } from "./address.ts";
import { explainDescriptor, explainImage, explainIndex, type ResourceFacts } from "./resources.ts";

export interface Explanation {
  /** A stable name, such as `out-of-bounds`. A descriptor's may be several, joined by `+`. */
  reason: string;
  /** What the site's first fault was, in one line. */
  message: string;
}

/** The faults of one site. All but `count` and `loopCut` tell of the first. It survives JSON. */
export interface FaultReport extends Omit<SiteInfo, "id" | "facts">, Explanation, AddressFacts, ResourceFacts {
  site: number;
  count: number;
  /** Whether a loop was left early because this fault had used up the invocation's budget. */
  loopCut: boolean;
  /** The compatible record tells none of these three. */
  entryPoint?: string;
  stage?: string;
  invocation?: Record<string, number>;
  /** In a job: which of its shaders. */
  shader?: string;
}

export interface ReportOptions {
  /** The ranges that the shader ran with, so that a bad address is told by its distance from the nearest. */
  ranges?: readonly AddressRange[];
}

/** One report for each site that faulted, in the order of the sites. */
export function decodeFaults(log: DeviceBytes, map: SiteMap, options: ReportOptions = {}): FaultReport[] {
  checkSiteMap(map);
  const known = rangesOf(options);
  return readLog(log, map).map((entry) => {
    const running = map.entryPoints[entry.entryPoint];
    if (!running)
      throw hostError("bad-log", `the fault log names entry point ${entry.entryPoint}, which the site map lacks`);
    return {
      ...reportOf(entry.site, entry.count, entry.isLoopCut),
      entryPoint: running.name,
      stage: running.stage,
      invocation: Object.fromEntries(running.invocation.map((name, i) => [name, entry.invocation[i]])),
      ...explain(entry, known),
    };
  });
}

/** As `decodeFaults`, for a host that kept only the compatible record: the first address fault, counted once. */
export function decodeFirstFault(faultBuffer: DeviceBytes, map: SiteMap, options: ReportOptions = {}): FaultReport[] {
  checkSiteMap(map);
  const known = rangesOf(options);
  const record = decodeFaultRecord(faultBuffer);
  if (record === undefined) return [];
  const site = map.sites.find(({ id, kind }) => id === record.site && kind === "address");
  if (site) return [{ ...reportOf(site, 1, false), ...explainAddress(site, { ...record, root: 0n }, known) }];
  throw hostError("wrong-site-map", `the site map is from another shader: it has no address site ${record.site}`);
}

function reportOf(
  { id, facts: _, kind, ...place }: SiteInfo,
  count: number,
  loopCut: boolean,
): Omit<FaultReport, keyof Explanation> {
  return { kind, count, site: id, ...place, loopCut };
}

function explain(entry: LogEntry, ranges: readonly CheckedRange[]): Explanation {
  const { site, reason, details } = entry;
  if (site.kind === "descriptor") return explainDescriptor(entry);
  if (site.kind === "image") return explainImage(entry);
  if (site.kind === "index") return explainIndex(entry);
  const address = joinWords(details[AddressDetail.AddressLow], details[AddressDetail.AddressHigh]);
  const root = joinWords(details[AddressDetail.RootLow], details[AddressDetail.RootHigh]);
  return explainAddress(site, { reason, address, root, bytes: details[AddressDetail.Bytes] }, ranges);
}

function rangesOf(options: ReportOptions): CheckedRange[] {
  return checkRanges(checkedFields(options, "options", ["ranges"]).ranges ?? []);
}
