// Vulkan has no command that copies the samples of an image to or from a buffer, so a shader does it. It sees both
// sides as unsigned integers of the texel's size, which keeps every bit.
import type { ImageView } from "../job/resources.ts";
import { imageBytes } from "../job/texture.ts";
import { type Format, plainFormat } from "../pipeline/formats.ts";
import { wordsOf } from "../spirv/binary.ts";
import { assembleText } from "../spirv/text/assemble.ts";
import { type Binding, createLayout } from "./descriptors.ts";
import type { Handle } from "./library.ts";
import type { DeviceMemory, Direction } from "./memory.ts";
import { dispatchPass } from "./passes.ts";

export function rawFormat({ bytes }: Format): Format {
  return plainFormat(bytes <= 4 ? [8 * bytes] : new Array(Math.ceil(bytes / 4)).fill(32), "uint");
}

/** `rawView` shows the image as an array of layers, in its `rawFormat`. */
export function copySamples(
  memory: DeviceMemory,
  commands: Handle,
  image: ImageView,
  rawView: Handle,
  direction: Direction,
): void {
  const { scope } = memory;
  const buffer = { address: image.address, size: imageBytes(image), format: rawFormat(image.format) };
  const common = { set: 0, count: 1, compares: false };
  const bindings: Binding[] = [
    { ...common, binding: 0, type: "storageImage", elements: [{ image }] },
    { ...common, binding: 1, type: "storageTexelBuffer", elements: [{ buffer }] },
  ];
  const code = wordsOf(assembleText(copier(image, direction)));
  const pass = dispatchPass(
    scope.device,
    [image.width, image.height, image.layers],
    { stage: "compute", code, entry: "main", descriptors: bindings, constants: new Map() },
    createLayout(memory, bindings, new Uint8Array(), () => rawView),
  );
  pass.record(commands, pass.createPipeline(scope));
}

/** A workgroup takes a texel, and an invocation one of its samples. */
function copier({ width, height, samples }: ImageView, direction: Direction): string {
  const copy =
    direction === "upload"
      ? "%texel = OpImageRead %uvec4 %buffer %index\nOpImageWrite %image %place %texel Sample %sample"
      : "%texel = OpImageRead %uvec4 %image %place Sample %sample\nOpImageWrite %buffer %index %texel";
  return `
OpCapability Shader
OpCapability ImageBuffer
OpCapability ImageMSArray
OpCapability StorageImageMultisample
OpCapability StorageImageReadWithoutFormat
OpCapability StorageImageWriteWithoutFormat
OpMemoryModel Logical GLSL450
OpEntryPoint GLCompute %main "main" %group %global %local %imageSlot %bufferSlot
OpExecutionMode %main LocalSize ${samples} 1 1
OpDecorate %group BuiltIn WorkgroupId
OpDecorate %global BuiltIn GlobalInvocationId
OpDecorate %local BuiltIn LocalInvocationId
OpDecorate %imageSlot DescriptorSet 0
OpDecorate %imageSlot Binding 0
OpDecorate %bufferSlot DescriptorSet 0
OpDecorate %bufferSlot Binding 1
%void = OpTypeVoid
%signature = OpTypeFunction %void
%uint = OpTypeInt 32 0
%uvec3 = OpTypeVector %uint 3
%uvec4 = OpTypeVector %uint 4
%Image = OpTypeImage %uint 2D 0 1 1 2 Unknown
%Buffer = OpTypeImage %uint Buffer 0 0 0 2 Unknown
%Input = OpTypePointer Input %uvec3
%ImageSlot = OpTypePointer UniformConstant %Image
%BufferSlot = OpTypePointer UniformConstant %Buffer
%rowLength = OpConstant %uint ${width * samples}
%height = OpConstant %uint ${height}
%group = OpVariable %Input Input
%global = OpVariable %Input Input
%local = OpVariable %Input Input
%imageSlot = OpVariable %ImageSlot UniformConstant
%bufferSlot = OpVariable %BufferSlot UniformConstant
%main = OpFunction %void None %signature
%start = OpLabel
%image = OpLoad %Image %imageSlot
%buffer = OpLoad %Buffer %bufferSlot
%place = OpLoad %uvec3 %group
%globalId = OpLoad %uvec3 %global
%localId = OpLoad %uvec3 %local
%sample = OpCompositeExtract %uint %localId 0
%inRow = OpCompositeExtract %uint %globalId 0
%y = OpCompositeExtract %uint %place 1
%layer = OpCompositeExtract %uint %place 2
%firstRow = OpIMul %uint %layer %height
%row = OpIAdd %uint %firstRow %y
%rowStart = OpIMul %uint %row %rowLength
%index = OpIAdd %uint %rowStart %inRow
${copy}
OpReturn
OpFunctionEnd`;
}
