import type { Layout } from "./layout.ts";
import type { MslType } from "./types.ts";

/** How loosely an expression binds. An operand gets parentheses when it is looser than its place allows. */
export enum Binding {
  /** A name or a literal: free to repeat. */
  Name,
  /** A call, a subscript or a member. */
  Postfix,
  Unary,
  Product,
  Sum,
  Comparison,
  Loose,
}

export type AddressSpace = "thread" | "threadgroup" | "constant" | "device" | "const device";

/** A name of the entry point's scope. Each function that uses it, or calls one that does, gets it as a parameter. */
export interface Ambient {
  name: string;
  /** The parameter's type, such as `constant Uniforms&`. */
  type: string;
}

/** One of the expressions that make up a handle, as it is passed to a function. */
export interface HandlePiece {
  /** The parameter's type. */
  type: string;
  /** Added to the parameter's name. */
  suffix: string;
  text: string;
}

/** An image, a sampler, both, or an array of them. A pointer to one and the value loaded from it share a handle. */
export interface Handle {
  element(index: string): Handle;
  pieces(): HandlePiece[];
  /** The same handle inside a callee, where its pieces have these names. */
  renamed(names: string[]): Handle;
}

/** What an id stands for: an expression, a place in memory (`layout` is set), or a handle. */
export class Value {
  /** Of a place: how the pointee is stored. `text` is then an lvalue, not an address. */
  layout: Layout | undefined = undefined;
  space: AddressSpace = "thread";
  handle: Handle | undefined = undefined;
  /** Of a module-level variable: what a function needs in order to name it. */
  ambients: readonly Ambient[] | undefined = undefined;
  /** The module-level variable that a place lies in, or 0. */
  root = 0;
  /** Of a descriptor array of buffers: `text[i]` is a pointer to the block, and `layout` is the block's. */
  isBufferArray = false;
  /** The index that picked the buffer from its descriptor array. */
  descriptorIndex = "";
  /** Each scalar is read and written through a `volatile` pointer, since Metal's arrays and matrices cannot be so. */
  isVolatile = false;
  /** The padding of the place may hold other data, even in thread memory. */
  overhangs = false;
  /** Of a column of a row-major matrix: its index. `text` and `layout` are then the matrix's. */
  column = "";
  /** Of a component of a vector: the vector's lvalue, and the index. */
  vector = "";
  component = "";
  /** Of a signed integer that is converted from an unsigned expression: that expression. */
  unsigned: Value | undefined = undefined;

  constructor(
    /** Of a place: the pointer type. */
    public type: MslType,
    public text: string,
    public binding: Binding,
  ) {}
}

export function placeOf(pointerType: MslType, text: string, layout: Layout, space: AddressSpace): Value {
  const place = new Value(pointerType, text, Binding.Postfix);
  place.layout = layout;
  place.space = space;
  return place;
}

export function copyOf(value: Value): Value {
  return Object.assign(new Value(value.type, value.text, value.binding), value);
}

export function handleOf(type: MslType, handle: Handle): Value {
  const value = new Value(type, "", Binding.Name);
  value.handle = handle;
  return value;
}

/** The text of `value`, fit for a place that allows `loosest`. */
export function bound(value: Value, loosest: Binding): string {
  return value.binding > loosest ? `(${value.text})` : value.text;
}

/** `a operator b`, with no more parentheses than keep SPIR-V's order of evaluation plain to see. */
export function infix(a: Value, operator: string, b: Value, binding: Binding): string {
  const isChain = binding <= Binding.Sum;
  const tighter = binding === Binding.Loose ? Binding.Unary : binding - 1;
  return `${bound(a, isChain ? binding : tighter)} ${operator} ${bound(b, tighter)}`;
}
