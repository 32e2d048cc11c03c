import type { Bitstream } from "./bitstream.ts";
import { type Constant, ConstantForm, type LlvmValue, ValueKind } from "./module.ts";
import { type Type, TypeKind, VOID } from "./types.ts";

const NO_VALUES: readonly LlvmValue[] = [];

export function constantOf(type: Type, form: ConstantForm, bits = 0n): Constant {
  return { kind: ValueKind.Constant, type, form, bits, elements: NO_VALUES, expression: undefined };
}

/** Stands for a value that is never looked at, or not yet read. */
export const NO_VALUE: Constant = constantOf(VOID, ConstantForm.Unsupported);

/** What records name by number. */
export class Tables {
  readonly types: Type[] = [];
  /** The module's, and then those of the function at hand. */
  readonly values: LlvmValue[] = [];
  private readonly pending: { list: LlvmValue[]; index: number; id: number }[] = [];

  constructor(readonly stream: Bitstream) {}

  type(id: number): Type {
    return this.types[id] ?? this.stream.damaged(`there is no type ${id}`);
  }

  /** The type that a field of the record at hand names. */
  typeAt(index: number): Type {
    return this.type(this.stream.word(index));
  }

  value(id: number): LlvmValue {
    return this.values[id] ?? this.stream.damaged(`there is no value ${id}`);
  }

  /** What a typed pointer points to. */
  pointee(pointer: Type): Type {
    const { scalar } = pointer;
    if (scalar.kind !== TypeKind.Pointer || scalar.element === scalar) this.stream.damaged("a typed pointer is needed");
    return scalar.element;
  }

  /** Adds a value to the list. One that is defined further on arrives with `resolve`. */
  append(list: LlvmValue[], id: number): void {
    if (id < this.values.length) list.push(this.values[id]);
    else this.pending.push({ list, index: list.push(NO_VALUE) - 1, id });
  }

  resolve(): void {
    for (const { list, index, id } of this.pending) list[index] = this.value(id);
    this.pending.length = 0;
  }
}
