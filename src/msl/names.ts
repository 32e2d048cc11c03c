import { isReserved } from "./reserved.ts";

const LONGEST_NAME = 96;
const PLAIN = /^[A-Za-z](?:_?[A-Za-z0-9])*$/;

/** The user's name as an identifier that means nothing to Metal, or "" if nothing of it is left. */
export function identifier(wanted: string): string {
  let name = wanted;
  if (name.length > LONGEST_NAME || !PLAIN.test(name)) {
    // A function's name may carry its signature, as in `shade(vf3;`.
    const signature = name.indexOf("(");
    name = name
      .slice(0, signature > 0 ? Math.min(signature, LONGEST_NAME) : LONGEST_NAME)
      .replace(/[^A-Za-z0-9]+/g, "_")
      .replace(/^_|_$/g, "");
    if (name === "") return "";
    if (name.charCodeAt(0) <= 57) name = `n${name}`;
  }
  if (name.startsWith("spv")) return `my_${name}`;
  return isReserved(name) ? `${name}_` : name;
}

/** Names that are taken, each with the last suffix tried for it. */
export type NameScope = Map<string, number>;

/** Takes `base`, or `base` with a number, so that it is in neither scope. */
export function takeName(base: string, scope: NameScope, outer?: NameScope): string {
  let count = scope.get(base);
  if (count === undefined && !outer?.has(base)) {
    scope.set(base, 0);
    return base;
  }
  const stem = base.endsWith("_") ? base : `${base}_`;
  count ??= 0;
  let name: string;
  do name = stem + ++count;
  while (scope.has(name) || outer?.has(name));
  scope.set(base, count);
  scope.set(name, 0);
  return name;
}

/** Hands out identifiers. Those that start with `spv` or `_` are never the user's, and are left for our own use. */
export class Names {
  private readonly globals: NameScope = new Map();
  /** Globals are named on first use, so each must also avoid every local named before it. */
  private readonly locals: NameScope = new Map();

  /** A name that every function can see. `fallback` is used as it is, when `wanted` gives no identifier. */
  global(wanted: string, fallback: string): string {
    return takeName(identifier(wanted) || fallback, this.globals, this.locals);
  }

  local(wanted: string, fallback: string, scope: NameScope): string {
    const name = takeName(identifier(wanted) || fallback, scope, this.globals);
    this.locals.set(name, 0);
    return name;
  }
}
