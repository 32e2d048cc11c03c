import type { Builder } from "../spirv/edit/builder.ts";
import type { GuardContext } from "./context.ts";

/**
 * Follows the loads of a branch's arm, so that they run only if some invocation takes it.
 *
 * lavapipe runs a short, straight arm of an `if` even when no invocation takes it, and then performs a load at a uniform
 * address all the same. It does skip an arm that branches again, so this adds a branch that is never taken.
 */
export function unspeculated<Loaded>(cx: GuardContext, b: Builder, loaded: Loaded): Loaded {
  cx.log.branchInVain(b);
  return loaded;
}
