/**
 * Argument buffers. Their constants and device pointers are bytes like any others, but a texture or a sampler must be a
 * descriptor. So the function gets a copy of the struct with handles in those members, and the back ends drop the
 * loads that it never uses. An array of such structs has no known length: it stays a plain buffer, and using one of its
 * textures is refused.
 */
import type { MetalInput } from "../../pipeline/metal-function.ts";
import type { Metadata } from "../bitcode/module.ts";
import { AddressSpace, I8, I32, pointerType } from "../bitcode/types.ts";
import type { Value } from "../lift/values.ts";
import { type EntryContext, FirstBinding } from "./context.ts";
import { asInteger, badMetadata, Declaration, operandsOf } from "./metadata.ts";
import { HANDLE_BYTES, newHandle, storeHandles } from "./resources.ts";

/** Each member's binding is its offset in handles, within the thousand that its buffer has. */
const MAX_BYTES = FirstBinding.ArgumentBuffer * HANDLE_BYTES;
const MAX_DEPTH = 32;

interface Member {
  offset: number;
  bytes: number;
  declaration?: Declaration;
}

const isHandle = ({ declaration }: Member): boolean =>
  declaration?.kind === "air.texture" || declaration?.kind === "air.sampler";

export function withHandles(cx: EntryContext, declaration: Declaration, input: MetalInput, buffer: Value): Value {
  const { lifter } = cx;
  const size = declaration.integer("air.arg_type_size") ?? 0;
  if (size > MAX_BYTES || declaration.integer("air.buffer_size") !== size) return buffer;
  const members: Member[] = [];
  collect(declaration.after("air.struct_type_info"), 0, 0, members, { visits: 2 * size });
  if (!members.some(isHandle)) return buffer;
  if (input.access !== "read")
    lifter.fail("unsupported/argument", `${declaration.label} may be written, and holds textures or samplers`);
  const copy = lifter.local(size);
  for (const member of members) {
    const { offset, bytes, declaration: inner } = member;
    if (offset + bytes > size || (isHandle(member) && (bytes === 0 || (offset | bytes) % HANDLE_BYTES !== 0)))
      badMetadata(`a member of ${declaration.label} lies outside it, or is misaligned`);
    if (inner && isHandle(member)) {
      const { argument, index, unused } = input;
      const own: MetalInput = {
        argument,
        kind: inner.kind,
        name: inner.name,
        type: inner.typeName,
        unused,
        index,
        components: 0,
        offset,
      };
      const binding = FirstBinding.ArgumentBuffer * (index + 1) + offset / HANDLE_BYTES;
      const count = bytes / HANDLE_BYTES;
      cx.record.inputs.push(own);
      storeHandles(cx, lifter.advance(copy, offset), newHandle(cx, inner, own, binding, count), count);
      continue;
    }
    const isPointer = inner?.kind === "air.buffer" || inner?.kind === "air.indirect_buffer";
    const unit = isPointer ? pointerType(AddressSpace.Device) : (offset | bytes) % 4 === 0 ? I32 : I8;
    for (let at = offset; at + unit.size <= offset + bytes; at += unit.size)
      lifter.store(lifter.advance(copy, at), lifter.load(lifter.advance(buffer, at), unit));
  }
  return copy;
}

/** A member is an optional nested layout, then its offset, size, array length, type and name, then keys. */
function collect(layout: Metadata, base: number, depth: number, members: Member[], budget: { visits: number }): void {
  const operands = operandsOf(layout);
  for (let at = 0; at < operands.length; ) {
    const nested = operands[at] === "air.struct_type_info" ? operands[at + 1] : undefined;
    if (nested) at += 2;
    const [offset, size, length] = [0, 1, 2].map((field) => asInteger(operands[at + field]));
    if (offset === undefined || size === undefined || length === undefined || depth > MAX_DEPTH)
      badMetadata("the layout of an argument buffer is damaged");
    let argument: Metadata;
    for (at += 5; typeof operands[at] === "string" && operands[at] !== "air.struct_type_info"; at += 2)
      if (operands[at] === "air.indirect_argument") argument = operands[at + 1];
    const count = Math.max(length, 1);
    const declaration = operandsOf(argument).length > 0 ? new Declaration(argument, 1) : undefined;
    const isNested = nested !== undefined && !declaration;
    budget.visits -= isNested ? count / MAX_DEPTH : 1;
    if (budget.visits < 0) badMetadata("the layout of an argument buffer has more members than bytes");
    if (!isNested) members.push({ offset: base + offset, bytes: size * count, declaration });
    else for (let n = 0; n < count; n++) collect(nested, base + offset + n * size, depth + 1, members, budget);
  }
}
