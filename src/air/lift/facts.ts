/** What is known of where a value points, and of the pointers that memory holds. */
import { type Type, TypeKind } from "../bitcode/types.ts";
import { NO_REGIONS, type Region, RegionKind, type Regions, type Value } from "./values.ts";

/** Of a pointer, of an integer that may be one, or of all lanes of a vector. A value with no pointer has none. */
export interface Fact {
  regions: Regions;
  /** In bytes, where it is always the same. */
  offset: number | undefined;
  /** Of a struct or an array, which has nothing else. */
  parts: readonly (Fact | undefined)[] | undefined;
}

/** In a region's contents: stored at an offset that is not fixed. */
export const ANYWHERE = -1;
export const POINTER_BYTES = 8;

export function pointsInto(regions: Regions, offset?: number): Fact {
  return { regions, offset, parts: undefined };
}

export function ofParts(parts: readonly (Fact | undefined)[]): Fact | undefined {
  return parts.some((part) => part) ? { regions: NO_REGIONS, offset: undefined, parts } : undefined;
}

export function moved(fact: Fact | undefined, bytes: number | undefined): Fact | undefined {
  if (fact?.offset === undefined || bytes === 0) return fact;
  return pointsInto(fact.regions, bytes === undefined ? undefined : fact.offset + bytes);
}

/** `a` itself if it holds all of `b`. */
export function union(a: Regions, b: Regions): Regions {
  if (a === b) return a;
  const all = new Set([...a, ...b]);
  return all.size === a.length ? a : [...all].sort((p, q) => p.number - q.number);
}

/** What is true of both. It is `a` itself if `b` adds nothing. */
export function join(a: Fact | undefined, b: Fact | undefined): Fact | undefined {
  if (!a || !b || a === b) return a ?? b;
  const { parts } = a;
  if (parts) {
    const joined = parts.map((part, i) => join(part, b.parts?.[i]));
    return joined.every((part, i) => part === parts[i]) ? a : ofParts(joined);
  }
  const regions = union(a.regions, b.regions);
  const offset = a.offset === b.offset ? a.offset : undefined;
  return regions === a.regions && offset === a.offset ? a : pointsInto(regions, offset);
}

export function isAggregate(type: Type): boolean {
  return type.kind === TypeKind.Struct || type.kind === TypeKind.Array;
}

/** The fact of a lane, an element or a member. */
export function partFact(fact: Fact | undefined, index: number): Fact | undefined {
  return fact?.parts ? fact.parts[index] : fact;
}

export function factOf({ type, pointer, parts }: Value): Fact | undefined {
  if (isAggregate(type)) return ofParts(parts.map(factOf));
  if (!pointer) return parts.reduce<Fact | undefined>((all, lane) => join(all, factOf(lane)), undefined);
  if (pointer.regions.length === 0) return undefined;
  return pointsInto(pointer.regions, pointer.base === 0 && pointer.terms.length === 0 ? pointer.constant : undefined);
}

/** Whether pointers into it are real numbers, and no tags of ours. */
export function hasAddresses({ kind }: Region): boolean {
  return kind === RegionKind.Addresses || kind === RegionKind.Null;
}

/** Whether an offset alone says where such a pointer points. */
export function isOffsetEnough(regions: Regions): boolean {
  return regions.length === 1 && !hasAddresses(regions[0]);
}

/** Whether other programs can see its bytes, so that only real addresses may be stored there. */
export function isExternal({ kind }: Region): boolean {
  return kind === RegionKind.Buffer || kind === RegionKind.Addresses;
}

/** Whether its bits may be a tag. */
export function isTagged(fact: Fact | undefined): boolean {
  if (!fact) return false;
  return fact.parts ? fact.parts.some(isTagged) : !fact.regions.every(hasAddresses);
}
