import { ShaderError } from "../base/errors.ts";
import { guardModule } from "../guard/guard-module.ts";
import type { GuardOptions } from "../guard/options.ts";
import type { SiteMap } from "../guard/site-map.ts";
import { decodeModule } from "../spirv/module.ts";
import { readShader } from "../spirv/read.ts";

export type { DescriptorOptions } from "../guard/descriptor/options.ts";
export type { GuardOptions } from "../guard/options.ts";
export type { GuardBinding, GuardBuffer, GuardKind, SiteInfo, SiteMap } from "../guard/site-map.ts";

/** The guarded module, and beside it the fields of its site map. */
export interface GuardResult extends SiteMap {
  code: Uint8Array;
}

/** Rewrites a SPIR-V module so that a bad access does no harm and is reported. One with no site comes back as it is. */
export function guard(module: Uint8Array, options: GuardOptions = {}): GuardResult {
  if (!(module instanceof Uint8Array))
    throw new ShaderError({ code: "options/module", message: "a module must be a Uint8Array" });
  const { code, map } = guardModule(decodeModule(readShader(module)), options);
  return { code, ...map };
}
