import type { Builder } from "../spirv/edit/builder.ts";
import type { Id } from "../spirv/edit/editor.ts";
import { Op } from "../spirv/enums.generated.ts";
import type { GuardContext } from "./context.ts";

/**
 * Writes a load so that it runs only if some invocation takes the branch that it is in.
 *
 * lavapipe runs a short, straight arm of an `if` even when no invocation takes it, and then performs a load at a uniform
 * address all the same. It does skip an arm that branches again. So the load goes in both arms of a uniform test that
 * cannot be folded, which compilers that merge equal arms remove.
 */
export function unspeculated(cx: GuardContext, b: Builder, type: Id, load: () => Id): Id {
  return b.ifElse(b.test(Op.INotEqual, cx.log.rows(b), b.word(0)), type, load, load);
}
