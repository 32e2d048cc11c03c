// Which variables are arrays of descriptors, and what their slots must hold.
import type { Editor, Id } from "../../spirv/edit/editor.ts";
import { Decoration, Dim, Op, StorageClass } from "../../spirv/enums.generated.ts";
import { isArrayType, isHandleType, pointeeOf, storageOf } from "../origin/path.ts";
import { DESCRIPTOR_TYPES } from "./layout.ts";

const STORAGE_IMAGE = 2;
const MAX_ARRAY_DEPTH = 255;

/** Whether the pointer is to a whole array of descriptors, of any number of dimensions. */
export function isDescriptorArray(editor: Editor, pointer: Id): boolean {
  let type = pointeeOf(editor, pointer);
  if (!isArrayType(editor, type)) return false;
  for (let depth = 0; depth < MAX_ARRAY_DEPTH && isArrayType(editor, type); depth++) type = editor.wordOf(type, 2);
  const storage = storageOf(editor, pointer);
  if (storage === StorageClass.UniformConstant) return isHandleType(editor, type);
  const isBlock =
    editor.declarations.has(type, Decoration.Block) || editor.declarations.has(type, Decoration.BufferBlock);
  return isBlock && (storage === StorageClass.Uniform || storage === StorageClass.StorageBuffer);
}

/** The type bits that an array's declaration asks for. */
export function wantedTypes(editor: Editor, array: Id): number {
  const element = editor.wordOf(pointeeOf(editor, array), 2);
  switch (editor.opcodeOf(element)) {
    case Op.TypeStruct: {
      const isUniform = storageOf(editor, array) === StorageClass.Uniform;
      const isStorage = !isUniform || editor.declarations.has(element, Decoration.BufferBlock);
      return isStorage ? DESCRIPTOR_TYPES.storageBuffer : DESCRIPTOR_TYPES.uniformBuffer;
    }
    case Op.TypeImage:
      return imageTypeBit(editor, element);
    case Op.TypeSampledImage: {
      // Older compilers declare a uniform texel buffer as a sampled image, though it has no sampler.
      const image = imageTypeBit(editor, editor.wordOf(element, 2));
      return image === DESCRIPTOR_TYPES.sampledImage ? image | DESCRIPTOR_TYPES.sampler : image;
    }
    case Op.TypeSampler:
      return DESCRIPTOR_TYPES.sampler;
    case Op.TypeAccelerationStructureKHR:
      return DESCRIPTOR_TYPES.accelerationStructure;
    default:
      return 0;
  }
}

function imageTypeBit(editor: Editor, image: Id): number {
  const dim: Dim = editor.wordOf(image, 3);
  const isStorage = editor.wordOf(image, 7) === STORAGE_IMAGE;
  if (dim === Dim.SubpassData) return 0;
  if (dim === Dim.Buffer) return isStorage ? DESCRIPTOR_TYPES.storageTexelBuffer : DESCRIPTOR_TYPES.uniformTexelBuffer;
  return isStorage ? DESCRIPTOR_TYPES.storageImage : DESCRIPTOR_TYPES.sampledImage;
}
