/** What each kind of guard implements. */
import type { Builder } from "../spirv/edit/builder.ts";
import type { Id, Inst } from "../spirv/edit/editor.ts";
import type { Func } from "../spirv/edit/functions.ts";
import type { SiteInfo } from "./site-map.ts";

/** An instruction that needs a check. */
export interface Site extends Pick<SiteInfo, "kind" | "variable" | "access" | "facts"> {
  readonly at: Inst;
  /**
   * Writes the check around the instruction and returns the value that stands for its result (0 if it has none).
   * `proceed` writes the instruction, within the checks of the later sites on it, and returns its result under a new
   * id. It may be called once or not at all, and `editor.setWord(at, ...)` before that changes an operand.
   */
  rewrite(b: Builder, id: number, proceed: () => Id): Id;
}

export interface Guard {
  /**
   * Lists a function's sites, and changes nothing. Of two sites on one instruction, the earlier is checked first.
   * Throws if something cannot be guarded. Every function is searched before any is rewritten.
   */
  find(fn: Func): Site[];
  /** True only if `find` is sure to give a site for this load, store or atomic. It is far quicker. */
  isSite?(access: Inst, pointer: Id): boolean;
  /** Called with the ids of all chosen sites, of every kind, before the function is rewritten. It may move code. */
  prepare?(fn: Func, chosen: ReadonlyMap<Site, number>): void;
  /** Called when every site has been rewritten. */
  finish?(): void;
}
