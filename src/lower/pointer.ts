import { NONE, type Value } from "../ir/code.ts";
import { Access, DescriptorKind, LaneOp, Part, Space, spaceOf, Type } from "../lane/ops.ts";
import { SIGN_BIT } from "../semantics/bits.ts";
import { type Decorated, Trait } from "../spirv/decorated.ts";
import { StorageClass } from "../spirv/enums.generated.ts";
import { Kind } from "../spirv/type-kind.ts";
import type { Lowering, Operand } from "./context.ts";
import type { InterfacePart } from "./interface.ts";
import type { ShaderType } from "./types.ts";

/** A variable that lives in SSA values, or an input. */
export interface Variable {
  id: number;
  type: ShaderType;
  /** Its parts take consecutive slots of the builder's variables. An input has none. */
  firstSlot: number;
  /** For an input or output: what each part is. */
  interface: readonly InterfacePart[];
}

export enum Target {
  Slots,
  Input,
  Memory,
  /** An image, a sampler, or an array of these or of buffers. */
  Descriptors,
  /** What OpImageTexelPointer gives. */
  Texel,
}

/** A run-time index into a `Variable`, and the ones before it. The stride counts parts. */
export interface DynamicIndex {
  index: Value;
  stride: number;
  length: number;
  outer: DynamicIndex | undefined;
}

/** A pointer as lowering knows it. Only variable pointers and device addresses ever become Lane values. */
export class Pointer {
  variable: Variable | undefined = undefined;
  dynamic: DynamicIndex | undefined = undefined;
  /** For Memory: the space and flags. For Descriptors: the flags of what lies behind them. For a Texel: image flags. */
  access = 0;
  /** The resource and the element of it, or -1 where `base` is the handle or the address. */
  resource = -1;
  element = NONE;
  base = NONE;
  /** The run-time part of the byte offset, or a texel's address. */
  offset = NONE;
  /** The fixed part of the offset: bytes in memory, or parts in a variable. */
  constant = 0;
  /** Whether decorations give the layout. Otherwise it is packed. */
  explicit = false;
  /** These follow a struct member's decorations down to its matrices. */
  matrixStride = -1;
  rowMajor = false;
  /** Bytes between the components of a column of a row-major matrix; otherwise 0. */
  componentStride = 0;

  constructor(
    public target: Target,
    public type: ShaderType,
  ) {}

  copy(): Pointer {
    const copy = new Pointer(this.target, this.type);
    copy.variable = this.variable;
    copy.dynamic = this.dynamic;
    copy.access = this.access;
    copy.resource = this.resource;
    copy.element = this.element;
    copy.base = this.base;
    copy.offset = this.offset;
    copy.constant = this.constant;
    copy.explicit = this.explicit;
    copy.matrixStride = this.matrixStride;
    copy.rowMajor = this.rowMajor;
    copy.componentStride = this.componentStride;
    return copy;
  }

  /** Takes on what a variable's or member's decorations say of accesses. */
  inherit({ traits }: Decorated): void {
    if (traits & Trait.NonWritable) this.access |= Access.ReadOnly;
    if (traits & Trait.Volatile || (traits & Trait.Coherent && spaceOf(this.access) !== Space.Shared)) {
      this.access |= Access.Coherent;
    }
  }
}

export function memoryPointer(type: ShaderType, access: number, explicit: boolean, constant = 0): Pointer {
  const pointer = new Pointer(Target.Memory, type);
  pointer.access = access;
  pointer.explicit = explicit;
  pointer.constant = constant;
  return pointer;
}

export function handleOf(cx: Lowering, resource: number, element: Value, part = Part.Main): Value {
  return cx.b.pure(LaneOp.Handle, Type.Word, resource, part, element);
}

export function descriptorOf(cx: Lowering, handle: Value, kind: DescriptorKind): Value {
  return cx.b.pure(LaneOp.Descriptor, Type.Word, 0, kind, handle);
}

function bufferHandle(cx: Lowering, pointer: Pointer): Value {
  return pointer.resource < 0 ? pointer.base : handleOf(cx, pointer.resource, pointer.element);
}

/** The base operand of an access through a Memory pointer. */
export function baseOf(cx: Lowering, pointer: Pointer): Value {
  if (spaceOf(pointer.access) !== Space.Buffer) return pointer.base;
  return descriptorOf(cx, bufferHandle(cx, pointer), DescriptorKind.Buffer);
}

/** The whole byte offset of a Memory pointer. */
export function offsetOf(cx: Lowering, { offset, constant }: Pointer): Value {
  return offset === NONE ? cx.b.constant(constant) : cx.b.withConstant(LaneOp.IAdd, offset, constant);
}

/** A null pointer is all zeros, and offset 0 is a real place. This is its own inverse, and keeps differences. */
function apartFromNull({ b }: Lowering, offset: Value): Value {
  return b.withConstant(LaneOp.Xor, offset, SIGN_BIT);
}

/** The parts of any operand. A pointer that goes into a phi, a select or a variable becomes numbers here. */
export function partsOf(cx: Lowering, { type, parts, pointer }: Operand): readonly Value[] {
  if (!pointer) return parts;
  const { b } = cx;
  const space = pointer.target === Target.Memory && pointer.componentStride === 0 ? spaceOf(pointer.access) : undefined;
  if (space === Space.Global && type.storage === StorageClass.PhysicalStorageBuffer) {
    const address = b.binary(LaneOp.IAdd, pointer.base, b.pair(offsetOf(cx, pointer), b.constant(0)));
    return [b.extract(address, 0), b.extract(address, 1)];
  }
  if (pointer.access & Access.Coherent) cx.coherentPointersEscape = true;
  if (space === Space.Shared && type.storage === StorageClass.Workgroup)
    return [apartFromNull(cx, offsetOf(cx, pointer))];
  if (space === Space.Buffer && type.storage === StorageClass.StorageBuffer) {
    if (pointer.resource >= 0) cx.shader.resources[pointer.resource].written = true;
    return [bufferHandle(cx, pointer), apartFromNull(cx, offsetOf(cx, pointer))];
  }
  return notVariablePointer(cx);
}

/** The pointer that an operand of pointer type stands for. */
export function pointerOf(cx: Lowering, { type, parts, pointer }: Operand): Pointer {
  if (pointer) return pointer;
  const pointee = cx.type(type.pointeeId);
  if (type.storage === StorageClass.PhysicalStorageBuffer) {
    const result = memoryPointer(pointee, Space.Global, true);
    result.base = cx.b.pair(parts[0], parts[1]);
    return result;
  }
  const isShared = type.storage === StorageClass.Workgroup;
  if (!isShared && type.storage !== StorageClass.StorageBuffer) notVariablePointer(cx);
  const access = (isShared ? Space.Shared : Space.Buffer) | (cx.coherentPointersEscape ? Access.Coherent : 0);
  const result = memoryPointer(pointee, access, !isShared || cx.sharedIsExplicit);
  if (!isShared) result.base = parts[0];
  result.offset = apartFromNull(cx, parts[parts.length - 1]);
  return result;
}

function notVariablePointer(cx: Lowering): never {
  return cx.fail(
    "unsupported/pointer",
    "only pointers to storage buffers, shared memory and device addresses can be stored, selected or compared",
  );
}

/** Bytes between the elements of the array, matrix or vector that a Memory pointer points to. */
export function strideOf(cx: Lowering, { type, explicit, rowMajor, matrixStride, componentStride }: Pointer): number {
  if (type.kind === Kind.Vector) return componentStride || type.element.packedBytes;
  if (!explicit) return type.element.packedBytes;
  const stride = type.kind === Kind.Matrix ? matrixStride : type.stride;
  if (stride < 0) {
    const decoration = type.kind === Kind.Matrix ? "MatrixStride" : "ArrayStride";
    cx.fail("invalid/layout", `${cx.name(type.id)} lies in a buffer but has no ${decoration}`);
  }
  return type.kind === Kind.Matrix && rowMajor ? type.scalar.packedBytes : stride;
}

/** Makes a Memory pointer point to the first element of its array, matrix or vector. */
export function enterElement(pointer: Pointer): void {
  pointer.componentStride = pointer.type.kind === Kind.Matrix && pointer.rowMajor ? pointer.matrixStride : 0;
  pointer.type = pointer.type.element;
}

/** Makes a Memory pointer point to a member of its struct. */
export function enterMember(cx: Lowering, pointer: Pointer, index: number): void {
  const { type, decorated, packedOffset } = pointer.type.members[index];
  if (pointer.explicit) {
    if (decorated.offset < 0) {
      cx.fail("invalid/layout", `member ${index} of ${cx.name(pointer.type.id)} lies in a buffer but has no Offset`);
    }
    pointer.matrixStride = decorated.matrixStride;
    pointer.rowMajor = (decorated.traits & Trait.RowMajor) !== 0;
    pointer.inherit(decorated);
  }
  pointer.constant += pointer.explicit ? decorated.offset : packedOffset;
  pointer.type = type;
}
