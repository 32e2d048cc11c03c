// Reads the buffers in which a guarded shader records its faults.

import { joinWords } from "../../semantics/bits.ts";
import {
  FAULT_RECORD,
  FaultState,
  type Field,
  LOG_ENTRY,
  LOG_HEADER,
  LOG_VERSION,
  LogFlag,
  logBytes,
  PAGE_LOW_BITS,
  PAGE_SET_HEADER,
  PAGE_SLOT,
  wordOf,
} from "../layout.ts";
import type { SiteInfo, SiteMap } from "../site-map.ts";
import { checkedWord, hostError, wordsOfBuffer } from "./check.ts";

export type DeviceBytes = Uint8Array | Uint32Array;

/** What the log holds for one site. */
export interface LogEntry {
  site: SiteInfo;
  count: number;
  isLoopCut: boolean;
  reason: number;
  entryPoint: number;
  invocation: number[];
  details: number[];
}

/** The first address fault, as AnyPS5 records it. */
export interface FaultRecord {
  reason: number;
  address: bigint;
  bytes: number;
  stage: number;
  site: number;
}

function longAt(words: Uint32Array, field: Field): bigint {
  return joinWords(words[wordOf(field)], words[wordOf(field) + 1]);
}

/** The sites that faulted. The log may have spare bytes at its end. */
export function readLog(log: DeviceBytes, map: SiteMap): LogEntry[] {
  const header = wordsOfBuffer(log, "the fault log", LOG_HEADER.size / 4);
  const version = header[wordOf(LOG_HEADER.fields.version)];
  const hash = longAt(header, LOG_HEADER.fields.shader).toString(16).padStart(16, "0");
  if (version !== 0 && version !== LOG_VERSION) {
    const message = `this is not a fault log of version ${LOG_VERSION}: its first word is ${version}`;
    throw hostError("bad-log", message, 'The log is the buffer that the site map binds as "log".');
  }
  if (version !== 0 && hash !== map.hash) {
    const message = `the site map is from another shader: the log was written by ${hash}, and the map is of ${map.hash}`;
    throw hostError("wrong-site-map", message, "Use the site map that was written with the shader that ran.");
  }
  const words = wordsOfBuffer(log, `the fault log for ${map.siteCount} sites`, logBytes(map.siteCount) / 4);
  const { count, flags, reason, entryPoint, invocation, details } = LOG_ENTRY.fields;
  const entries: LogEntry[] = [];
  for (const site of map.sites) {
    const entry = words.subarray(logBytes(site.id - 1) / 4, logBytes(site.id) / 4);
    const list = (field: Required<Field>): number[] => [...entry.subarray(wordOf(field), wordOf(field) + field.count)];
    if (longAt(entry, count) === 0n) continue;
    if (version === 0) {
      throw hostError(
        "bad-log",
        `the fault log counts faults at site ${site.id} but has no header`,
        "Zero it before use.",
      );
    }
    entries.push({
      site,
      count: Number(longAt(entry, count)),
      isLoopCut: (entry[wordOf(flags)] & LogFlag.LoopCut) !== 0,
      reason: entry[wordOf(reason)],
      entryPoint: entry[wordOf(entryPoint)],
      invocation: list(invocation),
      details: list(details),
    });
  }
  return entries;
}

/** Nothing if no address fault happened. */
export function decodeFaultRecord(faultBuffer: DeviceBytes): FaultRecord | undefined {
  const words = wordsOfBuffer(faultBuffer, "the fault buffer", FAULT_RECORD.size / 4);
  const { state, reason, address, bytes, stage, site, zero } = FAULT_RECORD.fields;
  const found = words[wordOf(state)];
  if (found === FaultState.Empty && words.subarray(0, wordOf(zero)).every((word) => word === 0)) return undefined;
  if (found === FaultState.Writing) {
    throw hostError("bad-record", "the fault record is half written", "Wait for the work to finish before reading it.");
  }
  if (found !== FaultState.Ready) {
    const problem = found === FaultState.Empty ? "is marked empty but holds data" : `has the unknown state ${found}`;
    throw hostError("bad-record", `the fault record ${problem}`, "Zero it before use.");
  }
  return {
    reason: words[wordOf(reason)],
    address: longAt(words, address),
    bytes: words[wordOf(bytes)],
    stage: words[wordOf(stage)],
    site: words[wordOf(site)],
  };
}

/** The size of a fault buffer with room for this many written pages. */
export function faultBufferBytes(pageSlots = 0): number {
  checkedWord(pageSlots, "the number of page slots");
  return FAULT_RECORD.size + (pageSlots > 0 ? PAGE_SET_HEADER.size + PAGE_SLOT.size * pageSlots : 0);
}

/** The numbers of the 4 KiB guest pages that were written, in order. If `overflowed`, any writable page may have been. */
export function decodeWrittenPages(faultBuffer: DeviceBytes): { pages: bigint[]; overflowed: boolean } {
  const all = wordsOfBuffer(faultBuffer, "a fault buffer with pages", (FAULT_RECORD.size + PAGE_SET_HEADER.size) / 4);
  const words = all.subarray(FAULT_RECORD.size / 4);
  const pages = new Set<bigint>();
  for (let at = PAGE_SET_HEADER.size / 4; at + PAGE_SLOT.size / 4 <= words.length; at += PAGE_SLOT.size / 4) {
    const low = words[at + wordOf(PAGE_SLOT.fields.low)];
    const high = words[at + wordOf(PAGE_SLOT.fields.high)];
    if (low !== 0 && high !== 0) pages.add((BigInt(high - 1) << BigInt(PAGE_LOW_BITS)) | BigInt(low - 1));
  }
  const overflowed = words[wordOf(PAGE_SET_HEADER.fields.overflowed)] !== 0;
  return { pages: [...pages].sort((p, q) => Number(p - q)), overflowed };
}
