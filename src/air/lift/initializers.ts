import { ConstantForm, type Global, type LlvmValue, Opcode, ValueKind } from "../bitcode/module.ts";
import { sameType, TypeKind } from "../bitcode/types.ts";
import type { Lifting } from "./context.ts";
import { isOffsetEnough } from "./facts.ts";
import { tagOf } from "./pointers.ts";

/** What a global holds at the start, padded to `length` bytes. */
export function initialBytes(cx: Lifting, { name, initializer, valueType }: Global, length: number): Uint8Array {
  cx.spend(length >> 4);
  const bytes = new Uint8Array(length);
  const writeBits = (position: number, count: number, bits: bigint): void => {
    for (let at = position >> 3, rest = bits << BigInt(position & 7); at * 8 < position + count; at++, rest >>= 8n) {
      bytes[at] |= Number(rest & 255n);
    }
  };
  // Positions count bits, since the lanes of a vector are packed.
  const write = (value: LlvmValue, position: number): void => {
    const { type } = value;
    cx.spend(1);
    if (value.kind === ValueKind.Constant && value.form <= ConstantForm.Aggregate) {
      const isVector = type.kind === TypeKind.Vector;
      for (const [i, element] of value.elements.entries()) {
        write(element, position + (isVector ? i * type.element.bits : 8 * type.offsetOf(i)));
      }
      if (value.form !== ConstantForm.Number) return;
      cx.spend(type.lanes);
      for (let i = 0; i < type.lanes; i++) writeBits(position + i * type.scalar.bits, type.scalar.bits, value.bits);
      return;
    }
    const bits = type.bits === 64 ? pointerBits(cx, value) : undefined;
    writeBits(position, 64, bits ?? cx.fail("air/unsupported", `the initial value of ${name} is not supported`));
  };
  if (initializer && !sameType(initializer.type, valueType)) cx.invalid(`${name} has an initializer of another type`);
  if (initializer) write(initializer, 0);
  return bytes;
}

function pointerBits(cx: Lifting, value: LlvmValue): bigint | undefined {
  const expression = value.kind === ValueKind.Constant ? value.expression : undefined;
  const source = expression?.opcode === Opcode.IntToPtr ? expression.operands[0] : undefined;
  if (source?.kind === ValueKind.Constant && source.form === ConstantForm.Number) return source.bits;
  const fact = cx.pointsTo.of(undefined, value);
  if (fact?.offset === undefined || !isOffsetEnough(fact.regions)) return undefined;
  return tagOf(fact.regions[0]) + BigInt(fact.offset);
}
