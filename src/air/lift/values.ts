/** LLVM's values and memory as they are known while lifting. */
import type { Id } from "../../spirv/edit/editor.ts";
import type { Global } from "../bitcode/module.ts";
import { type Type, TypeKind } from "../bitcode/types.ts";
import type { Fact } from "./facts.ts";
import type { BufferBinding } from "./lifter.ts";

export enum RegionKind {
  Buffer,
  Threadgroup,
  /** An alloca, or a global outside threadgroup memory. */
  Thread,
  Handle,
  /** All that device addresses reach. */
  Addresses,
  Null,
}

/** Regions in the order of their numbers. */
export type Regions = readonly Region[];

export const NO_REGIONS: Regions = [];

export class Region {
  /** Of a handle. */
  meaning: unknown = undefined;
  global: Global | undefined = undefined;
  binding: BufferBinding | undefined = undefined;
  name = "";
  bytes = 0;
  isWritten = false;
  /** The end of the furthest load at a fixed offset, and the largest alignment that a load states. */
  fixedLoadEnd = 0;
  loadAlignment = 0;
  /** The widths in bytes, as a mask, of the pieces that are read and written. */
  readWidths = 0;
  writtenWidths = 0;
  hasAtomics = false;
  /** The pointers that it holds, by their offset. */
  readonly contents = new Map<number, Fact>();
  /** Its SPIR-V variables, by the bytes of their elements. Only a buffer has several. */
  readonly views = new Map<number, Id>();
  readonly alone: Regions = [this];

  constructor(
    readonly kind: RegionKind,
    readonly number: number,
  ) {}
}

export interface Term {
  /** A 32-bit integer. */
  index: Id;
  stride: number;
}

export interface Pointer {
  regions: Regions;
  /**
   * 0 where the pointer can be in just one region that has no address. Otherwise a 64-bit integer: a device address,
   * or a region's tag above an offset.
   */
  base: Id;
  /** Where there is no base, the run-time part of the byte offset. */
  terms: readonly Term[];
  constant: number;
}

export interface Value {
  type: Type;
  /** Of a scalar of up to 64 bits, or a vector of two to four of them. An integer of odd width is zero-extended. */
  id: Id;
  /** Members, elements, the lanes of a constant or of any other vector, or the 32-bit words of a wider integer. */
  parts: readonly Value[];
  pointer: Pointer | undefined;
  /** The bits of a scalar that is a constant. */
  constant: bigint | undefined;
}

export const NO_PARTS: readonly Value[] = [];

export function nativeValue(type: Type, id: Id, constant?: bigint): Value {
  return { type, id, parts: NO_PARTS, pointer: undefined, constant };
}

export function compositeValue(type: Type, parts: readonly Value[]): Value {
  return { type, id: 0, parts, pointer: undefined, constant: undefined };
}

export function pointerValue(type: Type, pointer: Pointer): Value {
  return { type, id: 0, parts: NO_PARTS, pointer, constant: undefined };
}

/** Whether one SPIR-V value holds it. */
export function isNative(type: Type): boolean {
  if (type.kind === TypeKind.Vector) return type.length >= 2 && type.length <= 4 && isNative(type.element);
  return type.kind === TypeKind.Float || (type.kind === TypeKind.Int && type.bits <= 64);
}
