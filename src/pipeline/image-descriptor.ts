import { Dim } from "../spirv/enums.generated.ts";
import type { DescriptorType } from "./state.ts";

/** The descriptor that a variable of an image type needs, or with `hasSampler` one of a sampled image type. */
export function imageDescriptorType(
  { dim, storage }: { dim: Dim; storage: boolean },
  hasSampler: boolean,
): DescriptorType {
  if (dim === Dim.SubpassData) return "inputAttachment";
  if (dim === Dim.Buffer) return storage ? "storageTexelBuffer" : "uniformTexelBuffer";
  return hasSampler ? "combinedImageSampler" : storage ? "storageImage" : "sampledImage";
}
