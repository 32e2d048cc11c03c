/** The declarations of image types. */
import { Capability, Dim, ImageFormat, Op } from "../spirv/enums.generated.ts";
import type { Validation } from "./context.ts";
import { needCapability } from "./requirements.ts";
import { Is } from "./traits.ts";

export function checkImageType(v: Validation): void {
  const scalar = v.word(2);
  const dim = v.word(3);
  const sampled = v.word(7);
  const width = v.width(scalar);
  const isNumber = v.fits(scalar, Is.Scalar, Is.Number);
  if (isNumber && v.is[scalar] & Is.Int && width === 64) needCapability(v, "a 64-bit texel", Capability.Int64ImageEXT);
  if (v.vulkan) {
    const fits = isNumber && (width === 32 || (width === 64 && v.is[scalar] & Is.Int));
    v.need(fits, "the sampled type must be a 32-bit number or a 64-bit integer", "OpTypeImage-04656");
  } else v.need(isNumber || v.op(scalar) === Op.TypeVoid, "the sampled type must be a number or void");
  v.need(v.word(4) <= 2 && sampled <= 2, "Depth and Sampled are 0, 1 or 2");
  v.need(v.word(5) <= 1 && v.word(6) <= 1, "Arrayed and MS are 0 or 1");
  if (dim === Dim.SubpassData || dim === Dim.TileImageDataEXT) {
    v.need(sampled === 2, "an attachment must have Sampled 2", "OpTypeImage-06214");
    v.need(v.word(8) === ImageFormat.Unknown, "an attachment's format must be Unknown");
    if (v.vulkan || dim !== Dim.SubpassData)
      v.need(v.word(5) === 0, "an attachment cannot be arrayed", "OpTypeImage-06214");
    if (dim !== Dim.SubpassData) v.need(isNumber && v.word(4) === 0, "a tile image needs a sampled type, and Depth 0");
  } else if (v.word(6) === 1 && sampled === 2)
    needCapability(v, "a multisampled storage image", Capability.StorageImageMultisample);
  v.need(!v.vulkan || sampled !== 0, "Sampled must be 1 or 2", "OpTypeImage-04657");
  const format = v.word(8);
  if (v.vulkan && format !== ImageFormat.Unknown) {
    const matches =
      format >= ImageFormat.Rgba32i === ((v.is[scalar] & Is.Int) !== 0) &&
      format >= ImageFormat.R64ui === (width === 64);
    v.need(matches, "the format does not match the kind and width of the sampled type", "Image-04965");
  }
  v.need(!v.vulkan || dim !== Dim.Rect, "Vulkan has no Rect images", "OpTypeImage-09638");
}

export function checkSampledImageType(v: Validation): void {
  const image = v.word(2);
  if (v.op(image) !== Op.TypeImage) v.reject(`${v.name(image)} is not an image type`);
  v.need(v.field(image, 7) !== 2, "a storage image cannot be sampled", "OpTypeImage-04657");
  v.need(v.minor < 6 || v.field(image, 3) !== Dim.Buffer, "from SPIR-V 1.6, a buffer image takes no sampler");
}
