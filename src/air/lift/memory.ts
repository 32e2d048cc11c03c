/** Loads and stores. A value is cut into pieces of up to a word, as wide as its alignment allows. */
import type { Id } from "../../spirv/edit/editor.ts";
import { Capability, MemoryAccess, Op, Scope, StorageClass } from "../../spirv/enums.generated.ts";
import { Opcode } from "../bitcode/module.ts";
import { I32, I64, type Type, VOID } from "../bitcode/types.ts";
import { BitString } from "./bits.ts";
import type { Lifting } from "./context.ts";
import { type Fact, isAggregate, isExternal, isTagged, partFact } from "./facts.ts";
import { arithmetic, resize, withConstant } from "./integers.ts";
import { alignmentOfTerms, offsetOf, plus, resolve, sumOf } from "./pointers.ts";
import { lowestBit, unitType } from "./regions.ts";
import {
  compositeValue,
  NO_REGIONS,
  nativeValue,
  type Pointer,
  type Region,
  RegionKind,
  type Value,
} from "./values.ts";

export interface Access {
  /** 0 stands for the type's own. */
  alignment: number;
  isVolatile: boolean;
}

function storedBytes(type: Type): number {
  return Math.ceil((type.scalar.bits * type.lanes) / 8);
}

/** The widest piece that can start a run of bytes. */
function pieceBytes(alignment: number, left: number): number {
  return Math.min(alignment, left >= 4 ? 4 : left >= 2 ? 2 : 1);
}

function widthsOf(type: Type, alignment: number): number {
  if (!isAggregate(type)) {
    const first = pieceBytes(alignment, storedBytes(type));
    return first | (storedBytes(type) % first);
  }
  let widths = 0;
  // Two elements show every alignment that an array's have.
  const count = type.members.length || Math.min(type.length, 2);
  for (let i = 0; i < count; i++) widths |= widthsOf(type.part(i), lowestBit(alignment | type.offsetOf(i)));
  return widths;
}

/** Records the pieces of an access, from which a region's element type is chosen. */
export function noteAccess(pointer: Fact | undefined, type: Type, alignment: number, isStore: boolean): void {
  const widths = widthsOf(type, alignment || type.alignment);
  for (const region of pointer?.regions ?? NO_REGIONS) {
    if (isStore) region.writtenWidths |= widths;
    else region.readWidths |= widths;
  }
}

export function isMemory({ kind }: Region): boolean {
  return kind !== RegionKind.Handle;
}

function isWritable(region: Region): boolean {
  return isMemory(region) && !region.binding?.readOnly;
}

/** `fact` says where the pointers that are loaded may point. */
export function load(cx: Lifting, pointer: Value, type: Type, access: Access, fact: Fact | undefined): Value {
  const read = (region: Region, place: Pointer): Value => {
    const window = new Window(cx, region, place, access.alignment || type.alignment, access.isVolatile);
    if (place.base === 0 && place.terms.length === 0) {
      const bytes = isAggregate(type) ? type.size : storedBytes(type);
      region.fixedLoadEnd = Math.max(region.fixedLoadEnd, place.constant + bytes);
    }
    region.loadAlignment = Math.max(region.loadAlignment, access.alignment);
    return window.load(type, 0, fact);
  };
  return resolve(cx, pointer, type, isMemory, read, fact);
}

/** `fact` says where the pointers that are stored may point. */
export function store(cx: Lifting, pointer: Value, value: Value, access: Access, fact: Fact | undefined): void {
  resolve(cx, pointer, VOID, isWritable, (region, place) => {
    noteWrite(cx, region, fact);
    new Window(cx, region, place, access.alignment || value.type.alignment, access.isVolatile).store(value, 0);
    return undefined;
  });
}

export function noteWrite(cx: Lifting, region: Region, stored: Fact | undefined): void {
  if (region.binding?.readOnly) cx.invalid(`the buffer ${region.name} is written, but is declared read-only`);
  if (isExternal(region) && isTagged(stored)) {
    cx.fail("air/unsupported-pointer", "a pointer to a bound resource or a variable is stored in device memory");
  }
  region.isWritten = true;
}

/** The memory at one resolved pointer. */
export class Window {
  private readonly alignment: number;
  /** By width: the run-time part of an index, or a typed device pointer. */
  private readonly starts: Id[] = [];

  constructor(
    private readonly cx: Lifting,
    private readonly region: Region,
    private readonly pointer: Pointer,
    alignment: number,
    private readonly isVolatile: boolean,
  ) {
    if (!isMemory(region)) cx.fail("air/unsupported-pointer", "a texture or a sampler is accessed as memory");
    const proven = pointer.base === 0 ? lowestBit(alignmentOfTerms(pointer.terms) | pointer.constant) : 1;
    this.alignment = Math.max(alignment, proven);
  }

  load(type: Type, offset: number, fact: Fact | undefined): Value {
    if (isAggregate(type)) {
      const part = (_: unknown, i: number): Value =>
        this.load(type.part(i), offset + type.offsetOf(i), partFact(fact, i));
      return compositeValue(type, Array.from({ length: type.length }, part));
    }
    const bits = new BitString(this.cx);
    this.forEachPiece(type, offset, (at, bytes, width) => bits.append(this.read(at, bytes, width)));
    return bits.takeValue(type, fact);
  }

  store(value: Value, offset: number): void {
    const { type } = value;
    if (isAggregate(type)) {
      for (const [i, part] of value.parts.entries()) this.store(part, offset + type.offsetOf(i));
      return;
    }
    const bits = new BitString(this.cx).append(value);
    this.forEachPiece(type, offset, (at, bytes, width) => this.write(at, bits.take(unitType(bytes)), width));
  }

  /** A SPIR-V pointer to the element of `width` bytes that holds the byte at `offset`. */
  element(offset: number, width: number): Id {
    const { cx, region, pointer, starts } = this;
    const { b } = cx;
    if (pointer.base !== 0) return this.atAddress(offset, width);
    if (alignmentOfTerms(pointer.terms) >= width) {
      starts[width] ??= sumOf(cx, pointer.terms, width);
      return cx.regions.element(
        region,
        width,
        plus(cx, starts[width], Math.floor((pointer.constant + offset) / width)),
      );
    }
    const indexOf = (bytes: Id): Id => b.binary(Op.ShiftRightLogical, bytes, b.word(Math.log2(width)));
    if (this.alignment < width) return cx.regions.element(region, width, indexOf(this.byteOffset(offset)));
    starts[width] ??= indexOf(this.byteOffset(0));
    return cx.regions.element(region, width, plus(cx, starts[width], Math.floor(offset / width)));
  }

  /** How far up its element the byte at `offset` is, in bits. */
  shift(offset: number, width: number): Value {
    const { cx, pointer } = this;
    const isFixed = pointer.base === 0 && alignmentOfTerms(pointer.terms) >= width;
    if (isFixed || this.alignment >= width) {
      return nativeValue(I32, cx.b.word(8 * (((isFixed ? pointer.constant : 0) + offset) & (width - 1))));
    }
    return withConstant(
      cx,
      Opcode.Shl,
      withConstant(cx, Opcode.And, nativeValue(I32, this.byteOffset(offset)), width - 1),
      3,
    );
  }

  private byteOffset(offset: number): Id {
    return offsetOf(this.cx, { ...this.pointer, constant: this.pointer.constant + offset });
  }

  private atAddress(offset: number, width: number): Id {
    const { cx, pointer, starts } = this;
    const { b, editor } = cx;
    editor.addCapability(Capability.PhysicalStorageBufferAddresses);
    const block = editor.types.pointer(StorageClass.PhysicalStorageBuffer, cx.regions.block(width));
    const element = cx.typeId(unitType(width));
    const address = (bytes: number): Value => withConstant(cx, Opcode.Add, nativeValue(I64, pointer.base), bytes);
    if (this.alignment < width) {
      const aligned = withConstant(cx, Opcode.And, address(pointer.constant + offset), -width);
      return b.chain(element, b.op(Op.ConvertUToPtr, block, aligned.id), b.word(0), b.word(0));
    }
    const fixed = pointer.constant > 0 && pointer.constant % width === 0 ? pointer.constant : 0;
    starts[width] ??= b.op(Op.ConvertUToPtr, block, address(pointer.constant - fixed).id);
    return b.chain(element, starts[width], b.word(0), b.word(Math.floor((fixed + offset) / width)));
  }

  private forEachPiece(type: Type, start: number, visit: (offset: number, bytes: number, width: number) => void): void {
    const { cx } = this;
    for (let offset = start, end = start + storedBytes(type); offset < end; ) {
      const widest = pieceBytes(lowestBit(this.alignment | offset), end - offset);
      const width = cx.regions.widthOf(this.region, widest);
      const bytes = Math.min(widest, width);
      cx.spend(1);
      visit(offset, bytes, width);
      offset += bytes;
    }
  }

  private operands(width: number): number[] {
    const mask = this.isVolatile && this.region.kind !== RegionKind.Thread ? MemoryAccess.Volatile : MemoryAccess.None;
    if (this.pointer.base !== 0) return [mask | MemoryAccess.Aligned, width];
    return mask === MemoryAccess.None ? [] : [mask];
  }

  private read(offset: number, bytes: number, width: number): Value {
    const { cx } = this;
    const type = unitType(width);
    const whole = nativeValue(type, cx.op(Op.Load, type, this.element(offset, width), ...this.operands(width)));
    if (bytes === width) return whole;
    const moved = arithmetic(cx, Opcode.LShr, resize(cx, whole, I32, false), this.shift(offset, width));
    return resize(cx, moved, unitType(bytes), false);
  }

  private write(offset: number, piece: Value, width: number): void {
    const { cx } = this;
    const { b } = cx;
    const element = this.element(offset, width);
    if (piece.type.size === width) {
      b.emit(Op.Store, element, piece.id, ...this.operands(width));
      return;
    }
    const shift = this.shift(offset, width).id;
    const kept = b.op(Op.Not, b.types.u32, b.binary(Op.ShiftLeftLogical, b.word(2 ** piece.type.bits - 1), shift));
    const bits = b.binary(Op.ShiftLeftLogical, resize(cx, piece, I32, false).id, shift);
    const type = unitType(width);
    if (this.region.kind === RegionKind.Thread) {
      const old = resize(cx, nativeValue(type, b.load(element)), I32, false);
      const changed = nativeValue(I32, b.binary(Op.BitwiseOr, b.binary(Op.BitwiseAnd, old.id, kept), bits));
      b.store(element, resize(cx, changed, type, false).id);
      return;
    }
    // Other threads may be storing the word's other bytes.
    if (width !== 4)
      cx.fail("air/unsupported-pointer", "the store is narrower than the others to its threadgroup memory");
    const scope = b.word(Scope.Workgroup);
    cx.op(Op.AtomicAnd, I32, element, scope, b.word(0), kept);
    cx.op(Op.AtomicOr, I32, element, scope, b.word(0), bits);
  }
}
