/**
 * The SPIR-V variables behind regions. Each is an array of unsigned integers, since LLVM's memory has no types.
 *
 * A buffer has a variable for each width, all on one binding. Other memory cannot be aliased, so it has one: in
 * threadgroup memory as narrow as the narrowest store, which then never touches a neighbour's bytes.
 */
import type { Id } from "../../spirv/edit/editor.ts";
import { Capability, Decoration, MemorySemantics, Op, StorageClass } from "../../spirv/enums.generated.ts";
import type { Global } from "../bitcode/module.ts";
import { AddressSpace, I8, I16, I32, I64, type Type } from "../bitcode/types.ts";
import type { Lifting } from "./context.ts";
import { initialBytes } from "./initializers.ts";
import { Region, RegionKind } from "./values.ts";

const MAX_REGION_BYTES = 1 << 24;
const MAX_REGIONS = 1 << 16;
/** What one OpConstantComposite holds. */
const MAX_INITIAL_ELEMENTS = 65532;

export function unitType(bytes: number): Type {
  return bytes === 4 ? I32 : bytes === 2 ? I16 : bytes === 1 ? I8 : I64;
}

export function lowestBit(value: number): number {
  return value & -value;
}

export class RegionTable {
  private readonly all: Region[] = [];
  readonly null: Region = this.add(RegionKind.Null, 0);
  readonly addresses: Region = this.add(RegionKind.Addresses, 0);
  private readonly globals = new Map<Global, Region>();
  /** Globals whose initializers are yet to be searched for pointers. */
  private readonly unsearched: Region[] = [];
  private readonly blocks = new Map<number, Id>();

  constructor(private readonly cx: Lifting) {}

  add(kind: RegionKind, bytes: number, name = ""): Region {
    if (!(bytes <= MAX_REGION_BYTES) || this.all.length >= MAX_REGIONS) {
      this.cx.fail("limit/variable-size", `a variable has over ${MAX_REGION_BYTES} bytes, or there are too many`);
    }
    const region = new Region(kind, this.all.length);
    region.bytes = bytes;
    region.name = name;
    this.all.push(region);
    return region;
  }

  ofGlobal(global: Global): Region {
    const { cx, unsearched } = this;
    let region = this.globals.get(global);
    if (region) return region;
    const isShared = global.type.addressSpace === AddressSpace.Threadgroup;
    region = this.add(isShared ? RegionKind.Threadgroup : RegionKind.Thread, global.valueType.size, global.name);
    region.global = global;
    this.globals.set(global, region);
    // Globals may point to one another in chains of any length.
    if (unsearched.push(region) > 1) return region;
    for (const next of unsearched) {
      const { initializer, valueType } = next.global as Global;
      const fact = initializer && cx.pointsTo.of(undefined, initializer);
      if (fact) cx.contents.write(cx.pointsTo.of(undefined, next.global as Global), valueType, fact);
    }
    unsearched.length = 0;
    return region;
  }

  /** The bytes of the elements through which pieces of `unit` bytes are accessed. */
  widthOf(region: Region, unit: number): number {
    if (region.kind === RegionKind.Buffer || region.kind === RegionKind.Addresses) return unit;
    for (const width of region.views.keys()) return width;
    if (region.hasAtomics) return 4;
    if (region.kind === RegionKind.Threadgroup) return lowestBit(region.writtenWidths) || 4;
    const widths = region.readWidths | region.writtenWidths;
    return widths === 0 || widths >= 4 || region.bytes > MAX_INITIAL_ELEMENTS ? 4 : Math.min(widths, 2);
  }

  /** A pointer to an element of a region that has no address. */
  element(region: Region, width: number, index: Id): Id {
    const { cx } = this;
    const view = region.views.get(width) ?? this.declareView(region, width);
    const type = cx.typeId(unitType(width));
    return region.kind === RegionKind.Buffer
      ? cx.b.chain(type, view, cx.b.word(0), index)
      : cx.b.chain(type, view, index);
  }

  /** A block that holds an array with no length. */
  block(width: number): Id {
    const { editor } = this.cx;
    let block = this.blocks.get(width);
    if (block === undefined) {
      if (width < 4) {
        editor.addCapability(width === 1 ? Capability.StorageBuffer8BitAccess : Capability.StorageBuffer16BitAccess);
      }
      const array = editor.types.distinct(Op.TypeRuntimeArray, this.cx.typeId(unitType(width)));
      block = editor.types.distinct(Op.TypeStruct, array);
      editor.decorate(array, Decoration.ArrayStride, width);
      editor.decorate(block, Decoration.Block);
      editor.decorateMember(block, 0, Decoration.Offset, 0);
      this.blocks.set(width, block);
    }
    return block;
  }

  /** Decorates the buffers, now that all their uses are known. */
  finish(): void {
    const { editor } = this.cx;
    const buffers = this.all.filter(({ kind }) => kind === RegionKind.Buffer);
    const isShared = buffers.some(({ isWritten }) => isWritten) && this.hasBufferBarrier();
    for (const region of buffers) {
      const { views, isWritten, binding } = region;
      if (views.size === 0) this.declareView(region, 4);
      for (const view of views.values()) {
        editor.decorate(view, Decoration.DescriptorSet, binding?.set ?? 0);
        editor.decorate(view, Decoration.Binding, binding?.binding ?? 0);
        if (!isWritten) editor.decorate(view, Decoration.NonWritable);
        if (isWritten && isShared) editor.decorate(view, Decoration.Coherent);
        if (isWritten && views.size > 1) editor.decorate(view, Decoration.Aliased);
      }
    }
  }

  /** In Vulkan, a barrier orders only the accesses to buffers that are marked coherent. */
  private hasBufferBarrier(): boolean {
    const { editor, b } = this.cx;
    return b.blocks.some(({ code }) =>
      code.some((inst) => {
        const opcode = editor.opcode(inst);
        if (opcode !== Op.ControlBarrier && opcode !== Op.MemoryBarrier) return false;
        const semantics = editor.constantValue(editor.word(inst, editor.wordCount(inst) - 1));
        return (Number(semantics) & MemorySemantics.UniformMemory) !== 0;
      }),
    );
  }

  private declareView(region: Region, width: number): Id {
    const { cx } = this;
    const view = this.variableOf(region, width);
    cx.setName(view, region.views.size === 0 ? region.name : `${region.name}_u${8 * width}`);
    region.views.set(width, view);
    return view;
  }

  private variableOf(region: Region, width: number): Id {
    const { cx } = this;
    const { kind, global, bytes } = region;
    if (kind === RegionKind.Buffer) return cx.variable(StorageClass.StorageBuffer, this.block(width));
    const { types } = cx.editor;
    const element = unitType(width);
    const length = Math.max(Math.ceil(bytes / width), 1);
    const array = types.type(Op.TypeArray, cx.typeId(element), types.word(length));
    const isDefined = kind === RegionKind.Threadgroup ? bytes > 0 : global?.initializer || region.isWritten;
    if (global && !isDefined) cx.fail("air/unsupported", `${global.name} is declared, but not defined in this module`);
    if (kind === RegionKind.Threadgroup) return cx.variable(StorageClass.Workgroup, array);
    if (!global) return cx.b.local(array);
    const initial = initialBytes(cx, global, length * width);
    if (initial.every((byte) => byte === 0)) return cx.variable(StorageClass.Private, array, types.null(array));
    if (length > MAX_INITIAL_ELEMENTS) {
      cx.fail("limit/variable-size", `${global.name} has more than ${4 * MAX_INITIAL_ELEMENTS} bytes of data`);
    }
    const elements = Array.from({ length }, (_, i) => {
      const bits = initial.subarray(i * width, (i + 1) * width).reduceRight((high, byte) => high * 256 + byte, 0);
      return cx.int(element, bits);
    });
    return cx.variable(StorageClass.Private, array, cx.editor.declareValue(Op.ConstantComposite, array, elements));
  }
}
