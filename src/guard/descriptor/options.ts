export const DESCRIPTOR_LAYOUTS = ["per-binding", "heap"] as const;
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
