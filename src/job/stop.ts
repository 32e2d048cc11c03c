import { ShaderError } from "../base/errors.ts";
import type { Stage } from "../pipeline/state.ts";

/** Why a simulator will not go on. `cause` continues a sentence that starts with the shader. */
export function simulatorStop<Kind extends string>(
  stage: Stage,
  kind: Kind,
  cause: string,
  instruction?: string,
): ShaderError {
  const at = instruction === undefined ? undefined : { instruction };
  return new ShaderError({ code: `simulate/${kind}`, message: `the ${stage} shader ${cause}`, at });
}
