import type { Decorated } from "../spirv/decorated.ts";
import { DeclaredType } from "../spirv/types.ts";
import type { Layout } from "./layout.ts";

export interface MslMember {
  type: MslType;
  decorated: Decorated;
  name: string;
}

const NO_MEMBERS: readonly MslMember[] = [];
export const INTEGER_NAMES: Record<number, string> = { 8: "char", 16: "short", 32: "int", 64: "long" };

export class MslType extends DeclaredType {
  /** How Metal spells a value of it. Empty for handles and most pointers; one into a buffer is a `ulong`. */
  name = "";
  /** Of an array: its length in the source, which may name a constant. */
  lengthText = "";
  members = NO_MEMBERS;
  /** An image, a sampler, both, or an array of them. */
  opaque = false;
  /** How a variable of it is stored. Set for every type with a name. */
  layout: Layout | undefined = undefined;
}

export function vectorName(scalar: string, length: number): string {
  return length === 1 ? scalar : scalar + length;
}

export function integerName(width: number, signed: boolean, length: number): string {
  return vectorName(signed ? INTEGER_NAMES[width] : `u${INTEGER_NAMES[width]}`, length);
}
