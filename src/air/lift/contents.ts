/** The pointers that each region holds. */
import { AddressSpace, type Type, TypeKind } from "../bitcode/types.ts";
import type { Lifting } from "./context.ts";
import {
  ANYWHERE,
  type Fact,
  isAggregate,
  isExternal,
  join,
  moved,
  ofParts,
  POINTER_BYTES,
  partFact,
  pointsInto,
} from "./facts.ts";
import { NO_REGIONS, type Region } from "./values.ts";

/** A longer run of bytes is noted once, as being anywhere. */
const MAX_NOTED_BYTES = 4096;

function bytesOf(type: Type): number {
  return (type.scalar.bits * type.lanes) >> 3;
}

function canHoldPointer(type: Type): boolean {
  return type.scalar.kind !== TypeKind.Float && bytesOf(type) >= POINTER_BYTES;
}

export class Contents {
  /** Counts what has been learnt. */
  changes = 0;

  constructor(private readonly cx: Lifting) {}

  read(pointer: Fact | undefined, type: Type): Fact | undefined {
    if (isAggregate(type)) {
      const read = (_: unknown, i: number): Fact | undefined =>
        this.read(moved(pointer, type.offsetOf(i)), type.part(i));
      return ofParts(Array.from({ length: type.length }, read));
    }
    this.cx.spend(1);
    if (!pointer || type.scalar.kind === TypeKind.Float) return undefined;
    const isPointer = type.scalar.kind === TypeKind.Pointer;
    let fact: Fact | undefined;
    for (const region of pointer.regions) {
      if (isExternal(region) && isPointer) fact = join(fact, this.addresses);
      for (const [, held] of this.overlapping(region, pointer.offset, bytesOf(type))) fact = join(fact, held);
    }
    if (isPointer) return type.scalar.addressSpace === AddressSpace.Threadgroup ? this.withoutAddresses(fact) : fact;
    if (canHoldPointer(type)) return moved(fact, undefined);
    this.cx.pointsTo.expose(fact);
    return undefined;
  }

  write(pointer: Fact | undefined, type: Type, value: Fact | undefined): void {
    this.cx.spend(1);
    if (isAggregate(type)) {
      for (let i = 0; i < type.length; i++)
        this.write(moved(pointer, type.offsetOf(i)), type.part(i), partFact(value, i));
    } else if (canHoldPointer(type) && (value || type.scalar.kind !== TypeKind.Pointer)) {
      // Any other 64 bits may be an address.
      this.fill(pointer, bytesOf(type), value ?? this.addresses);
    }
  }

  /** Notes that each 8 bytes of a run hold such a pointer. */
  fill(pointer: Fact | undefined, bytes: number | undefined, value: Fact): void {
    const offset = pointer?.offset;
    for (const region of pointer?.regions ?? NO_REGIONS) {
      if (offset === undefined || bytes === undefined || bytes > MAX_NOTED_BYTES) this.note(region, ANYWHERE, value);
      else for (let at = 0; at + POINTER_BYTES <= bytes; at += POINTER_BYTES) this.note(region, offset + at, value);
    }
  }

  copy(target: Fact | undefined, source: Fact | undefined, bytes: number | undefined): void {
    const start = source?.offset;
    for (const from of source?.regions ?? NO_REGIONS) {
      if (isExternal(from)) this.fill(target, bytes, this.addresses);
      for (const [at, held] of this.overlapping(from, start, bytes)) {
        if (at === ANYWHERE || start === undefined) this.fill(target, bytes, held);
        else this.fill(moved(target, at - start), POINTER_BYTES, held);
      }
    }
  }

  /** What lies in the run, or may. */
  overlapping(region: Region, offset: number | undefined, bytes: number | undefined): [number, Fact][] {
    const { contents } = region;
    if (offset === undefined || bytes === undefined || bytes > contents.size) {
      this.cx.spend(contents.size);
      const isInside = (at: number): boolean =>
        offset === undefined || at === ANYWHERE || (at > offset - POINTER_BYTES && at < offset + (bytes ?? Infinity));
      return [...contents].filter(([at]) => isInside(at));
    }
    this.cx.spend(bytes);
    const found: [number, Fact][] = [];
    for (let at = offset - POINTER_BYTES; at < offset + bytes; at++) {
      const place = at === offset - POINTER_BYTES ? ANYWHERE : at;
      const held = contents.get(place);
      if (held) found.push([place, held]);
    }
    return found;
  }

  private get addresses(): Fact {
    return pointsInto(this.cx.regions.addresses.alone);
  }

  private withoutAddresses(fact: Fact | undefined): Fact | undefined {
    const regions = fact?.regions.filter((region) => !isExternal(region)) ?? NO_REGIONS;
    return regions.length > 0 ? pointsInto(regions, fact?.offset) : undefined;
  }

  private note(region: Region, offset: number, value: Fact): void {
    this.cx.spend(value.regions.length);
    if (isExternal(region)) return;
    const known = region.contents.get(offset);
    const joined = join(known, value) as Fact;
    if (joined === known) return;
    region.contents.set(offset, joined);
    this.changes++;
  }
}
