import { show } from "../../base/errors.ts";
import { badOption, checkChoice, checkWhole } from "../options.ts";
import { DESCRIPTOR_INTERFACE_VERSION } from "./layout.ts";

const DESCRIPTOR_LAYOUTS = ["per-binding", "heap"] as const;
export type DescriptorLayout = (typeof DESCRIPTOR_LAYOUTS)[number];

export interface DescriptorOptions {
  /** By default, `per-binding`. */
  layout?: DescriptorLayout;
  /** The version of descriptor QA that the host speaks. Only 2 is known. */
  version?: number;
  /**
   * Names the shader in the global buffer's record. By default the site map's hash, or in the heap layout the 64-bit
   * FNV-1 hash of the shader's bytes, as in vkd3d-proton.
   */
  hash?: bigint;
  /** The type bits that the slots of an array must have, where they are not those of its type. */
  wanted?: readonly { set: number; binding: number; mask: number }[];
}

export function checkDescriptorOptions({ layout, version, hash, wanted = [] }: DescriptorOptions = {}): void {
  checkChoice("descriptor layout", layout ?? "per-binding", DESCRIPTOR_LAYOUTS);
  if (version !== undefined && version !== DESCRIPTOR_INTERFACE_VERSION) {
    throw badOption(
      `descriptor interface version ${show(version)} is unknown; the only one is ${DESCRIPTOR_INTERFACE_VERSION}`,
    );
  }
  if (hash !== undefined && (typeof hash !== "bigint" || BigInt.asUintN(64, hash) !== hash)) {
    throw badOption(`the shader hash must be an unsigned 64-bit bigint, not ${show(hash)}`);
  }
  if (!Array.isArray(wanted)) throw badOption("descriptors.wanted must be an array");
  for (const entry of wanted) {
    for (const key of ["set", "binding", "mask"]) checkWhole(`a wanted ${key}`, entry?.[key] ?? null, 0, 2 ** 32 - 1);
  }
}
