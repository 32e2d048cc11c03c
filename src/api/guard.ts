import { guardModule } from "../guard/guard-module.ts";
import { checkOptions, type GuardOptions } from "../guard/options.ts";
import type { SiteMap } from "../guard/site-map.ts";
import type { MetalFunction } from "../pipeline/metal-function.ts";
import { decodeModule } from "../spirv/module.ts";
import { readShader } from "../spirv/read.ts";
import { checkModule } from "./arguments.ts";
import { isMetalLibrary, translateOne } from "./metal.ts";

export type { DescriptorOptions } from "../guard/descriptor/options.ts";
export type { GuardOptions } from "../guard/options.ts";
export type { GuardBinding, GuardBuffer, GuardKind, SiteInfo, SiteMap } from "../guard/site-map.ts";

/** The guarded module, and beside it the fields of its site map. */
export interface GuardResult extends SiteMap {
  code: Uint8Array;
  /** If the module was made from a function of a Metal library. */
  metal?: MetalFunction;
}

/**
 * Rewrites a SPIR-V module so that a bad access does no harm and is reported. One with no site comes back as it is.
 * Of a Metal library it takes the only function, or the one that `entry` names.
 */
export function guard(module: Uint8Array, options: GuardOptions = {}): GuardResult {
  checkModule(module);
  if (isMetalLibrary(module)) {
    checkOptions(options);
    const { code, metal } = translateOne(module, { entry: options.entry });
    return { ...guard(code, options), metal };
  }
  const { code, map } = guardModule(decodeModule(readShader(module)), options);
  return { code, ...map };
}
