// Tells a bad address by where it lies beside the ranges that were valid.
import { hex } from "../host/check.ts";
import { type CheckedRange, describeRange } from "../host/ranges.ts";
import { AddressFault, Permission } from "../layout.ts";
import type { SiteInfo } from "../site-map.ts";
import type { Explanation } from "./fault.ts";
import { accessName, counted, quoted } from "./words.ts";

export interface AddressFacts {
  /** In hexadecimal, like the range's bounds. */
  address?: string;
  bytes?: number;
  /** The range that the pointer came from, or else the nearest. `offset`, in decimal, is the address less `begin`. */
  range?: { name?: string; begin: string; end: string; offset: string };
}

interface BadAccess {
  reason: number;
  address: bigint;
  bytes: number;
  /** The pointer that the access chain started from, or 0. */
  root: bigint;
}

const REASONS: Record<number, string> = {
  [AddressFault.Unmapped]: "unmapped",
  [AddressFault.Permission]: "permission",
  [AddressFault.Overflow]: "overflow",
  [AddressFault.InvalidTable]: "invalid-table",
  [AddressFault.Unaligned]: "unaligned",
};

/** An address below this is taken for a member of a null pointer. */
const NULL_PAGE = 4096n;

export function explainAddress(
  site: SiteInfo,
  access: BadAccess,
  ranges: readonly CheckedRange[],
): Explanation & AddressFacts {
  const { reason, address, bytes } = access;
  const range = nearestRange(access, ranges);
  const size = bytes === 0 ? "" : ` of ${counted(bytes, "byte")}`;
  const through = site.variable === undefined ? "" : ` through ${quoted(site.variable, "")}`;
  return {
    reason: REASONS[reason] ?? `reason-${reason}`,
    message: `${accessName(site)}${size}${through} at ${hex(address)}, ${causeOf(access, range, ranges)}`,
    address: hex(address),
    bytes,
    ...(range && {
      range: { name: range.name, begin: hex(range.begin), end: hex(range.end), offset: `${address - range.begin}` },
    }),
  };
}

function nearestRange({ reason, address, root }: BadAccess, ranges: readonly CheckedRange[]): CheckedRange | undefined {
  const rooted =
    reason === AddressFault.Unmapped ? ranges.filter(({ begin, end }) => begin <= root && root <= end) : [];
  const distance = ({ begin, end }: CheckedRange): bigint =>
    address < begin ? begin - address : address < end ? 0n : address - end + 1n;
  let nearest: CheckedRange | undefined;
  for (const range of rooted.length > 0 ? rooted : ranges) {
    if (nearest === undefined || distance(range) < distance(nearest)) nearest = range;
  }
  return nearest;
}

function causeOf(access: BadAccess, range: CheckedRange | undefined, ranges: readonly CheckedRange[]): string {
  const { reason, address, bytes } = access;
  const place = range && placeBeside(access, range);
  switch (reason) {
    case AddressFault.Unmapped: {
      const landing = ranges.find(({ begin, end }) => begin <= address && address < end);
      if (address < NULL_PAGE && !landing && (range?.begin ?? NULL_PAGE) >= NULL_PAGE) {
        return address === 0n ? "a null pointer" : `${counted(address, "byte")} from a null pointer`;
      }
      if (place === undefined) return "which is in no valid range";
      return landing && landing !== range ? `${place}, and inside ${describeRange(landing)}` : place;
    }
    case AddressFault.Permission: {
      if (range === undefined) return "which its range does not permit";
      const { permissions } = range;
      const allowed =
        permissions === Permission.Read ? "read-only" : permissions === Permission.Write ? "write-only" : undefined;
      return `${place}, which ${allowed ? `is ${allowed}` : "does not permit it"}`;
    }
    case AddressFault.Overflow:
      return bytes === 0 ? "whose offset leaves the address space" : "which runs past the end of the address space";
    case AddressFault.InvalidTable:
      return "but the range table is invalid: check its header, and bind it with exactly its size";
    case AddressFault.Unaligned:
      return `which is not aligned${place ? `, ${place}` : ""}`;
    default:
      return `for reason ${reason}`;
  }
}

function placeBeside({ address, bytes }: BadAccess, range: CheckedRange): string {
  const { begin, end } = range;
  const name = `${describeRange(range)} (${counted(end - begin, "byte")})`;
  if (address < begin) return `${counted(begin - address, "byte")} before the start of ${name}`;
  if (address >= end) return `${counted(address - end, "byte")} past the end of ${name}`;
  const overrun = address + BigInt(bytes) - end;
  return overrun > 0n
    ? `running ${counted(overrun, "byte")} past the end of ${name}`
    : `${counted(address - begin, "byte")} into ${name}`;
}
