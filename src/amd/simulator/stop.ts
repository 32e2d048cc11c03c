import { ShaderError } from "../../base/errors.ts";
import type { Stage } from "../../pipeline/state.ts";

export type StopKind =
  | "missing-wait"
  | "hazard"
  | "unwritten-register"
  | "register-count"
  | "lds-range"
  | "scratch-range"
  | "unmapped-address"
  | "misaligned-address"
  | "descriptor"
  | "interpolation"
  | "export"
  | "register-value"
  | "step-limit"
  | "unsupported";

/** `cause` continues a sentence that starts with the shader. */
export function stopped(stage: Stage, kind: StopKind, cause: string, instruction?: string): ShaderError {
  const at = instruction === undefined ? undefined : { instruction };
  return new ShaderError({ code: `simulate/${kind}`, message: `the ${stage} shader ${cause}`, at });
}
