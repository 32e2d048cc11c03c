/** Shaders and jobs to start from. */
import type { Binding, EntryPointReflection, Job } from "../../../src/index.ts";
import { baseName } from "../../paths.ts";
import type { Item } from "../../protocol.ts";

const BUFFER_BYTES = 1024;
const IMAGE_SIZE = 64;

const NEW_SHADER = `; Type or paste SPIR-V assembly. This one stores each invocation's index.
               OpCapability Shader
               OpMemoryModel Logical GLSL450
               OpEntryPoint GLCompute %main "main" %index %buffer
               OpExecutionMode %main LocalSize 64 1 1
               OpDecorate %index BuiltIn LocalInvocationIndex
               OpDecorate %words ArrayStride 4
               OpDecorate %Buffer Block
               OpMemberDecorate %Buffer 0 Offset 0
               OpDecorate %buffer DescriptorSet 0
               OpDecorate %buffer Binding 0
       %void = OpTypeVoid
     %action = OpTypeFunction %void
       %uint = OpTypeInt 32 0
       %zero = OpConstant %uint 0
      %words = OpTypeRuntimeArray %uint
     %Buffer = OpTypeStruct %words
   %p_Buffer = OpTypePointer StorageBuffer %Buffer
     %p_word = OpTypePointer StorageBuffer %uint
    %p_input = OpTypePointer Input %uint
     %buffer = OpVariable %p_Buffer StorageBuffer
      %index = OpVariable %p_input Input
       %main = OpFunction %void None %action
      %start = OpLabel
          %i = OpLoad %uint %index
      %place = OpAccessChain %p_word %buffer %zero %i
               OpStore %place %i
               OpReturn
               OpFunctionEnd
`;

export function draftShader(): Item {
  return { path: "untitled.spvasm", role: "shader", content: { kind: "text", text: NEW_SHADER } };
}

/** Gives a compute shader zeroed buffers and plain images. The run says what else the shader needs. */
export function draftJob({ path, content }: Item, point: EntryPointReflection): Item {
  const shader = content.kind === "function" ? content.library : path;
  const job: Job = { shader: baseName(shader), entry: point.name, groups: [1, 1, 1] };
  const ownSamplers = point.metal?.samplers ?? [];
  for (const binding of point.bindings) {
    const isOwn = ownSamplers.some((own) => own.set === binding.set && own.binding === binding.binding);
    if (binding.used && !isOwn) addResource(job, binding);
  }
  const [constants] = point.pushConstants;
  if (constants?.size) job.pushConstants = { size: constants.size };
  const text = `${JSON.stringify(job, undefined, 2).replace(/\[\n[^\]]*/, (list) => list.replace(/\s/g, ""))}\n`;
  return { path: `${shader}.json`, role: "job", content: { kind: "text", text }, shaders: [shader] };
}

function addResource(job: Job, { set, binding, descriptorType, type, size = 0 }: Binding): void {
  const name = `set${set}_binding${binding}`;
  const { image } = type;
  const format =
    image?.sampledType === "float" ? "r8g8b8a8_unorm" : image?.sampledType === "int" ? "r32_sint" : "r32_uint";
  if (descriptorType === "sampler") {
    job.samplers = { ...job.samplers, [name]: { set, binding } };
  } else if (image && image.dimension !== "Buffer") {
    const sampler = descriptorType === "combinedImageSampler" ? "plain" : undefined;
    if (sampler) job.samplers = { ...job.samplers, plain: {} };
    job.images = { ...job.images, [name]: { set, binding, format, width: IMAGE_SIZE, height: IMAGE_SIZE, sampler } };
  } else {
    job.buffers = {
      ...job.buffers,
      [name]: { set, binding, size: Math.max(size, BUFFER_BYTES), format: image && format },
    };
  }
}
