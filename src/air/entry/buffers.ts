// Buffer and threadgroup arguments, and what the function demands of each.
import type { MetalInput } from "../../pipeline/metal-function.ts";
import { alignUp } from "../../semantics/integer.ts";
import type { Argument, Attributes, LlvmFunction } from "../bitcode/module.ts";
import { AddressSpace, TypeKind } from "../bitcode/types.ts";
import type { Value } from "../lift/values.ts";
import { withHandles } from "./argument-buffers.ts";
import { slotOf } from "./constants.ts";
import { type EntryContext, FirstBinding } from "./context.ts";
import { badMetadata, type Declaration } from "./metadata.ts";
import { HANDLE_BYTES } from "./resources.ts";

const MAX_BUFFERS = 31;
/** What a threadgroup has on Apple's GPUs, and the step in which Metal hands it out. */
const THREADGROUP_BYTES = 32768;
const THREADGROUP_STEP = 16;
const MAX_ALIGNMENT = 4096;

export class Buffers {
  /** What is known only after the body is lifted. */
  private readonly pending: (() => void)[] = [];

  constructor(
    private readonly cx: EntryContext,
    private readonly declarations: readonly Declaration[],
    private readonly fn: LlvmFunction,
  ) {}

  argument(declaration: Declaration, input: MetalInput, parameter: Argument): Value {
    const { cx } = this;
    const { lifter } = cx;
    const { kind, addressSpace } = parameter.type;
    if (kind !== TypeKind.Pointer) badMetadata(`${declaration.label} is no pointer`);
    const { index, count } = slotOf(cx, declaration, MAX_BUFFERS);
    const access = declaration.oneOf(["read", "write", "read_write"]) ?? "read_write";
    Object.assign(input, { index, access, addressSpace });
    if (addressSpace === AddressSpace.Threadgroup) return this.threadgroup(declaration, input);
    if (addressSpace !== AddressSpace.Thread) return this.buffer(declaration, input, parameter.attributes);
    // An array of pointers comes as the thread's own copy. Each is a buffer in the next slot.
    const array = lifter.local(count * HANDLE_BYTES);
    input.addressSpace = declaration.integer("air.address_space") ?? AddressSpace.Device;
    const inputs = [input, ...Array.from({ length: count - 1 }, (_, n) => ({ ...input, index: index + n + 1 }))];
    cx.record.inputs.push(...inputs.slice(1));
    for (const [n, each] of inputs.entries())
      lifter.store(lifter.advance(array, n * HANDLE_BYTES), this.buffer(declaration, each, new Map()));
    return array;
  }

  private buffer(declaration: Declaration, input: MetalInput, attributes: Attributes): Value {
    const { cx } = this;
    const { index, addressSpace } = input;
    if (addressSpace !== AddressSpace.Device && addressSpace !== AddressSpace.Constant)
      cx.lifter.fail("unsupported/argument", `${declaration.label} is in neither device nor constant memory`);
    const place = { set: cx.set, binding: FirstBinding.Buffer + index };
    Object.assign(input, place, { count: 1 });
    // Metal's source may cast the const of a device pointer away.
    const buffer = cx.lifter.buffer({
      ...place,
      name: declaration.name,
      readOnly: addressSpace === AddressSpace.Constant,
    });
    this.pending.push(() => describeBounds(declaration, input, attributes, buffer));
    return declaration.kind === "air.indirect_buffer" ? withHandles(cx, declaration, input, buffer) : buffer;
  }

  finish(): void {
    for (const step of this.pending) step();
  }

  private threadgroup(declaration: Declaration, input: MetalInput): Value {
    const { cx } = this;
    if (cx.record.stage !== "compute")
      cx.lifter.fail(
        "unsupported/argument",
        `${declaration.label} is threadgroup memory, which only a kernel may have`,
      );
    const stated = this.statedLength(declaration);
    if (stated === undefined) cx.assume("threadgroupMemory");
    input.threadgroupBytes = stated ?? this.equalShare();
    return cx.lifter.threadgroup(input.threadgroupBytes, declaration.name);
  }

  private statedLength(declaration: Declaration): number | undefined {
    const given = this.cx.options.threadgroupMemory?.[slotOf(this.cx, declaration, MAX_BUFFERS).index];
    return given || declaration.integer("air.buffer_size") || undefined;
  }

  /** Arguments with no stated length share all that is left, so that no length Metal allows one of them is too long. */
  private equalShare(): number {
    const isShared = ({ type }: Pick<Argument, "type">): boolean =>
      type.kind === TypeKind.Pointer && type.addressSpace === AddressSpace.Threadgroup;
    const lengths = [
      ...this.fn.parameters.filter(isShared).map(({ slot }) => this.statedLength(this.declarations[slot])),
      ...this.cx.lifter.module.globals.filter(isShared).map(({ valueType }) => valueType.size),
    ];
    const taken = lengths.reduce((sum: number, length = 0) => sum + alignUp(length, THREADGROUP_STEP), 0);
    const sharers = lengths.filter((length) => length === undefined).length;
    return Math.max(Math.floor((THREADGROUP_BYTES - taken) / sharers / THREADGROUP_STEP), 1) * THREADGROUP_STEP;
  }
}

function describeBounds(declaration: Declaration, input: MetalInput, attributes: Attributes, buffer: Value): void {
  const region = buffer.pointer?.regions[0];
  const attribute = (name: string): number => Number(attributes.get(name) ?? 0);
  const stated = declaration.integer("air.buffer_size");
  input.boundSource = stated === undefined ? "type-and-static-access-span" : "air.buffer_size";
  input.minimumBytes =
    stated ??
    Math.max(declaration.integer("air.arg_type_size") ?? 0, region?.fixedLoadEnd ?? 0, attribute("dereferenceable"));
  const alignment = Math.max(
    declaration.integer("air.arg_type_align_size") ?? 1,
    region?.loadAlignment ?? 1,
    attribute("align"),
    1,
  );
  if (alignment > MAX_ALIGNMENT || (alignment & (alignment - 1)) !== 0)
    badMetadata(`the alignment of ${declaration.label}, ${alignment}, is no power of two up to ${MAX_ALIGNMENT}`);
  input.minimumAlignment = alignment;
}
