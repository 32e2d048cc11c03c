// A frame for small compute shaders in assembly text.
import { assembleText } from "../../src/spirv/text/assemble.ts";

export interface Kernel {
  imports?: string;
  /** Replaces the entry point and its workgroup size. */
  entries?: string;
  /** Debug instructions and decorations. */
  annotations?: string;
  /** Types, constants and variables. `%cN`, wherever it appears, is the unsigned constant N. */
  globals?: string;
  functions?: string;
  locals?: string;
  /** Starts in the block `%entry`. `%x` differs by lane and `%u` does not; `%out` points to a word of the buffer. */
  body?: string;
}

export const times = (count: number, line: (i: number) => string, between = "\n"): string =>
  Array.from({ length: count }, (_, i) => line(i)).join(between);

export function kernelText(kernel: Kernel): string {
  const numbers = new Set(`%c0 ${Object.values(kernel).join(" ")}`.match(/(?<=%c)\d+\b/g));
  return `OpCapability Shader
${kernel.imports ?? ""}
OpMemoryModel Logical GLSL450
${kernel.entries ?? 'OpEntryPoint GLCompute %main "main" %index\nOpExecutionMode %main LocalSize 64 1 1'}
${kernel.annotations ?? ""}
OpDecorate %index BuiltIn LocalInvocationIndex
OpDecorate %words ArrayStride 4
OpDecorate %Buffer Block
OpMemberDecorate %Buffer 0 Offset 0
OpDecorate %io DescriptorSet 0
OpDecorate %io Binding 0
%void = OpTypeVoid
%bool = OpTypeBool
%uint = OpTypeInt 32 0
%procedure = OpTypeFunction %void
%unary = OpTypeFunction %uint %uint
%words = OpTypeRuntimeArray %uint
%Buffer = OpTypeStruct %words
%BufferPointer = OpTypePointer StorageBuffer %Buffer
%WordPointer = OpTypePointer StorageBuffer %uint
%InputPointer = OpTypePointer Input %uint
%LocalPointer = OpTypePointer Function %uint
%io = OpVariable %BufferPointer StorageBuffer
%index = OpVariable %InputPointer Input
${[...numbers].map((number) => `%c${number} = OpConstant %uint ${number}`).join("\n")}
${kernel.globals ?? ""}
%main = OpFunction %void None %procedure
%entry = OpLabel
${kernel.locals ?? ""}
%x = OpLoad %uint %index
%first = OpAccessChain %WordPointer %io %c0 %c0
%u = OpLoad %uint %first
%out = OpAccessChain %WordPointer %io %c0 %x
${kernel.body ?? ""}
OpReturn
OpFunctionEnd
${kernel.functions ?? ""}`;
}

export function kernel(parts: Kernel): Uint8Array {
  return assembleText(kernelText(parts), { version: "1.3" });
}
