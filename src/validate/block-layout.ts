/** The offsets and strides of buffers, under Vulkan's extended, base and scalar alignments. */
import { Scratch } from "../base/scratch.ts";
import { alignUp } from "../semantics/integer.ts";
import { Capability, Decoration, StorageClass } from "../spirv/enums.generated.ts";
import { partOf } from "./composites.ts";
import type { Validation } from "./context.ts";
import { isBlock, isLaidOut, refusesLayout } from "./storage.ts";
import { Holds, Is } from "./traits.ts";

enum Alignment {
  Scalar,
  Base,
  Extended,
}

const RULE_NAMES = ["scalar", "storage buffer", "uniform buffer"];
const MISSING: readonly (readonly [Holds, string])[] = [
  [Holds.NoOffset, "an Offset on each member"],
  [Holds.NoArrayStride, "an ArrayStride on each array"],
  [Holds.NoMatrixStride, "a MatrixStride on each matrix"],
  [Holds.NoMatrixOrder, "RowMajor or ColMajor on each matrix"],
];
const INCOMPLETE = Holds.NoOffset | Holds.NoArrayStride | Holds.NoMatrixStride | Holds.NoMatrixOrder;

/** Each level is walked again for each member that has it. */
const MAX_ARRAY_DEPTH = 255;

const scratch = Array.from({ length: 4 }, () => new Scratch());

class Layouts {
  private readonly v: Validation;
  // By struct.
  private readonly sizes: Int32Array;
  private readonly scalarAlignments: Int32Array;
  private readonly baseAlignments: Int32Array;
  /** Pairs of a struct and its offset, to be checked. */
  private readonly pending: number[] = [];
  /** By struct: a bit for each rule and each even offset within 16 bytes that it was checked at. */
  private readonly checked: Int32Array;
  private rule = Alignment.Base;

  constructor(v: Validation) {
    this.v = v;
    const { bound } = v.module;
    this.sizes = scratch[0].take(bound);
    this.scalarAlignments = scratch[1].take(bound);
    this.baseAlignments = scratch[2].take(bound);
    this.checked = scratch[3].take(bound);
    // A struct's parts are declared before it.
    for (const struct of v.structs) if ((v.holds[struct] & Holds.NoOffset) === 0) this.measure(struct);
  }

  check(type: number, rule: Alignment): void {
    const { v, pending } = this;
    this.rule = rule;
    if ((v.is[type] & Is.Struct) === 0)
      v.attempt(v.definitions[type], "block-layout", () => this.checkStrides(type, 0, 0, -1), undefined);
    else this.request(type, 0);
    while (pending.length > 0) {
      const offset = pending.pop() ?? 0;
      const struct = pending.pop() ?? 0;
      v.attempt(v.definitions[struct], "block-layout", () => this.checkStruct(struct, offset), undefined);
    }
  }

  private request(struct: number, offset: number): void {
    const bit = 1 << (this.rule * 8 + ((offset % 16) >> 1));
    if (this.checked[struct] & bit) return;
    this.checked[struct] |= bit;
    this.pending.push(struct, offset % 16);
  }

  private measure(struct: number): void {
    const { v } = this;
    let scalar = 1;
    let base = 1;
    for (let i = 0; i < v.counts[struct]; i++) {
      const target = v.decorations.member(struct, i);
      const type = partOf(v, struct, i);
      scalar = Math.max(scalar, this.alignment(type, target, Alignment.Scalar));
      base = Math.max(base, this.alignment(type, target, Alignment.Base));
      if (i === v.counts[struct] - 1)
        this.sizes[struct] = v.decorations.value(target, Decoration.Offset) + this.size(type, target, true);
    }
    this.scalarAlignments[struct] = scalar;
    this.baseAlignments[struct] = base;
  }

  /** `member` is the target whose decorations say how a matrix lies. */
  private alignment(whole: number, member: number, rule: Alignment): number {
    const { v } = this;
    const type = v.innermost(whole);
    const is = v.is[type];
    let alignment = is & Is.Number ? Math.max(1, v.width(type) >> 3) : is & (Is.Pointer | Is.Handle) ? 8 : 1;
    if (is & Is.Struct) alignment = (rule === Alignment.Scalar ? this.scalarAlignments : this.baseAlignments)[type];
    else if (rule !== Alignment.Scalar && is & (Is.Vector | Is.Matrix)) {
      const byColumn = is & Is.Matrix && !v.decorations.has(member, Decoration.RowMajor);
      const count = v.counts[byColumn ? v.field(type, 2) : type];
      alignment *= count > 2 ? 4 : Math.max(1, count);
    }
    return rule === Alignment.Extended && v.is[whole] & (Is.AnyArray | Is.Struct | Is.Matrix)
      ? alignUp(alignment, 16)
      : alignment;
  }

  /**
   * Up to the last byte in use. An array whose length is not fixed counts for nothing. As in spirv-val, a matrix of
   * columns also takes the padding of its last, unless it ends a struct.
   */
  private size(whole: number, member: number, endsStruct = false): number {
    const { v } = this;
    let size = 0;
    let type = whole;
    for (let depth = 0; v.is[type] & Is.AnyArray; type = v.field(type, 2)) {
      if (v.counts[type] === 0 || ++depth > MAX_ARRAY_DEPTH) return size;
      size += (v.counts[type] - 1) * Math.max(0, v.decorations.value(type, Decoration.ArrayStride));
    }
    const is = v.is[type];
    if (is & Is.Struct) return size + (this.sizes[type] >>> 0);
    if (is & (Is.Pointer | Is.Handle)) return size + 8;
    const bytes = v.width(type) >> 3;
    if ((is & Is.Matrix) === 0) return size + bytes * v.counts[type];
    const stride = Math.max(0, v.decorations.value(member, Decoration.MatrixStride));
    const [columns, rows] = [v.counts[type], v.counts[v.field(type, 2)]];
    if (v.decorations.has(member, Decoration.RowMajor)) return size + (rows - 1) * stride + columns * bytes;
    return size + (columns - 1) * stride + (endsStruct ? rows * bytes : stride);
  }

  private reject(index: number, fault: string): never {
    const subject = index < 0 ? "the type" : `member ${index}`;
    const way = this.rule === Alignment.Scalar ? "" : "; the scalar block layout is more lenient";
    return this.v.reject(`${subject} ${fault}, under the ${RULE_NAMES[this.rule]} layout rules${way}`);
  }

  private checkStruct(struct: number, start: number): void {
    const { v, rule } = this;
    const { decorations } = v;
    const offsets: number[] = [];
    const order: number[] = [];
    let sorted = true;
    for (let i = 0; i < v.counts[struct]; i++) {
      order.push(i);
      offsets.push(decorations.value(decorations.member(struct, i), Decoration.Offset));
      sorted &&= i === 0 || offsets[i - 1] <= offsets[i];
    }
    if (!sorted) order.sort((a, b) => offsets[a] - offsets[b]);
    let free = 0;
    for (const i of order) {
      const member = decorations.member(struct, i);
      const type = partOf(v, struct, i);
      const offset = offsets[i];
      if (offset < 0) continue;
      const is = v.is[type];
      const size = this.size(type, member);
      const relaxed = is & Is.Vector && rule !== Alignment.Scalar && v.settings.relaxBlockLayout;
      const alignment = this.alignment(type, member, relaxed ? Alignment.Scalar : rule);
      if (is & Is.RuntimeArray && i !== order[order.length - 1])
        v.reject("the runtime array must have the highest offset", "OpTypeRuntimeArray-04680");
      if (offset % alignment !== 0) this.reject(i, `is at offset ${offset}, which is no multiple of ${alignment}`);
      if (offset < free) this.reject(i, `is at offset ${offset}, and the member before it takes up to ${free}`);
      const within = (start + offset) % 16;
      if (relaxed && within !== 0 && within + size > 16)
        this.reject(i, `is a vector at offset ${offset} that straddles 16 bytes`);
      if (is & (Is.AnyArray | Is.Matrix | Is.Struct)) this.checkStrides(type, member, start + offset, i);
      free =
        rule !== Alignment.Scalar && is & (Is.Array | Is.Struct) ? alignUp(offset + size, alignment) : offset + size;
    }
  }

  private checkStrides(whole: number, member: number, offset: number, index: number): void {
    const { v } = this;
    const alignment = this.alignment(whole, member, this.rule);
    let type = whole;
    let stride = 0;
    let count = 1;
    for (let depth = 1; v.is[type] & Is.AnyArray; depth++) {
      if (depth > MAX_ARRAY_DEPTH)
        v.reject(`arrays nest more than ${MAX_ARRAY_DEPTH} deep, which is too deep to check`);
      stride = v.decorations.value(type, Decoration.ArrayStride);
      count = v.counts[type];
      type = v.field(type, 2);
      if (stride < 0) return;
      if (stride % alignment !== 0)
        this.reject(index, `has an array stride of ${stride}, which is no multiple of ${alignment}`);
      const size = Math.max(1, this.size(type, member));
      if (stride < size) this.reject(index, `has an array stride of ${stride}, and elements of ${size} bytes`);
    }
    if (v.is[type] & Is.Struct) {
      for (let i = 0; i < Math.max(1, count) && i < 16; i++) this.request(type, offset + i * stride);
    } else if (v.is[type] & Is.Matrix && index >= 0) {
      const step = v.decorations.value(member, Decoration.MatrixStride);
      if (step > 0 && step % alignment !== 0)
        this.reject(index, `has a matrix stride of ${step}, which is no multiple of ${alignment}`);
    }
  }
}

function ruleFor(v: Validation, type: number, storage: StorageClass): Alignment {
  const { settings } = v;
  if (storage === StorageClass.Workgroup ? settings.workgroupScalarBlockLayout : settings.scalarBlockLayout)
    return Alignment.Scalar;
  const uniform = storage === StorageClass.Uniform && !v.decorations.has(type, Decoration.BufferBlock);
  return uniform && !settings.uniformBufferStandardLayout ? Alignment.Extended : Alignment.Base;
}

export function checkBlockLayouts(v: Validation): void {
  const checksOffsets = v.vulkan && !v.settings.skipBlockLayout;
  let layouts: Layouts | undefined;
  const check = (type: number, storage: StorageClass, required: number): void => {
    const missing = v.holds[type] & required && MISSING.find(([bit]) => v.holds[type] & required & bit);
    if (missing)
      v.note(v.definitions[type], "block-layout", `${v.name(type)} is laid out explicitly, and so needs ${missing[1]}`);
    else if (checksOffsets) {
      layouts ??= new Layouts(v);
      layouts.check(type, ruleFor(v, type, storage));
    }
  };
  for (const variable of v.globals) {
    const storage = v.field(variable, 3);
    const type = v.unarrayed(v.contentOf(variable));
    const block = storage === StorageClass.Uniform ? isBlock(v, type) : v.decorations.has(type, Decoration.Block);
    if (
      block &&
      isLaidOut(v, storage) &&
      v.is[type] & Is.Struct &&
      !(v.holds[type] & Holds.Descriptor && v.has(Capability.DescriptorHeapEXT))
    )
      check(type, storage, INCOMPLETE);
  }
  const { laidOut } = v;
  for (let i = 0; v.vulkan && i < laidOut.length; i += 3) {
    const storage = laidOut[i + 1];
    const inHeap = storage !== StorageClass.PhysicalStorageBuffer && v.has(Capability.DescriptorHeapEXT);
    const element = v.unarrayed(laidOut[i]);
    const type = isBlock(v, element) ? element : laidOut[i];
    if (v.holds[type] & Holds.Layout && refusesLayout(v, storage)) {
      v.note(
        laidOut[i + 2],
        "block-layout",
        `${v.name(type)} has an explicit layout, and the storage class has none`,
        "None-10684",
      );
    } else if (checksOffsets && isLaidOut(v, storage) && v.is[type] & (Is.Struct | Is.AnyArray) && !inHeap) {
      check(type, storage, Holds.NoOffset | Holds.NoArrayStride);
    }
  }
}
