/** Small shaders of our own, as text, for tests that must run without any oracle. */

/** Doubles each word of the buffer at set 0, binding 0. */
export const DOUBLER = `; SPIR-V
; Version: 1.3
OpCapability Shader
OpMemoryModel Logical GLSL450
OpEntryPoint GLCompute %main "main" %id
OpExecutionMode %main LocalSize 4 1 1
%file = OpString "double;r.comp"
OpSource GLSL 450 %file "first line
second \\"line\\""
OpName %data "data"
OpDecorate %id BuiltIn LocalInvocationIndex
OpDecorate %words ArrayStride 4
OpDecorate %Block Block
OpMemberDecorate %Block 0 Offset 0
OpDecorate %data DescriptorSet 0 ; a comment
OpDecorate %data Binding 0
%void = OpTypeVoid
%fn = OpTypeFunction %void
%uint = OpTypeInt 32 0
%words = OpTypeRuntimeArray %uint
%Block = OpTypeStruct %words
%pBlock = OpTypePointer StorageBuffer %Block
%pWord = OpTypePointer StorageBuffer %uint
%pInput = OpTypePointer Input %uint
%zero = OpConstant %uint 0
%data = OpVariable %pBlock StorageBuffer
%id = OpVariable %pInput Input
%main = OpFunction %void None %fn
%entry = OpLabel
%i = OpLoad %uint %id
OpLine %file 7 3
%p = OpAccessChain %pWord %data %zero %i
%x = OpLoad %uint %p Aligned 4
OpNoLine
%y = OpIAdd %uint %x %x
OpStore %p %y
OpReturn
OpFunctionEnd
`;

/** `vs` covers the viewport with one triangle, and `fs` paints it red. */
export function triangle(...entries: ("vs" | "fs" | "gs")[]): string {
  const declarations = {
    vs: 'OpEntryPoint Vertex %vs "vs" %index %position',
    fs: 'OpEntryPoint Fragment %fs "fs" %color',
    gs: 'OpEntryPoint Geometry %fs "gs" %color',
  };
  return `OpCapability Shader
OpMemoryModel Logical GLSL450
${entries.map((entry) => declarations[entry]).join("\n")}
${entries.includes("fs") ? "OpExecutionMode %fs OriginUpperLeft" : ""}
OpDecorate %index BuiltIn VertexIndex
OpDecorate %position BuiltIn Position
OpDecorate %color Location 0
%void = OpTypeVoid
%fn = OpTypeFunction %void
%bool = OpTypeBool
%int = OpTypeInt 32 1
%float = OpTypeFloat 32
%vec4 = OpTypeVector %float 4
%pIn = OpTypePointer Input %int
%pOut = OpTypePointer Output %vec4
%index = OpVariable %pIn Input
%position = OpVariable %pOut Output
%color = OpVariable %pOut Output
%i1 = OpConstant %int 1
%i2 = OpConstant %int 2
%low = OpConstant %float -1
%high = OpConstant %float 3
%f0 = OpConstant %float 0
%f1 = OpConstant %float 1
%red = OpConstantComposite %vec4 %f1 %f0 %f0 %f1
%vs = OpFunction %void None %fn
%vsEntry = OpLabel
%i = OpLoad %int %index
%second = OpIEqual %bool %i %i1
%third = OpIEqual %bool %i %i2
%x = OpSelect %float %second %high %low
%y = OpSelect %float %third %high %low
%corner = OpCompositeConstruct %vec4 %x %y %f0 %f1
OpStore %position %corner
OpReturn
OpFunctionEnd
%fs = OpFunction %void None %fn
%fsEntry = OpLabel
OpStore %color %red
OpReturn
OpFunctionEnd
`;
}
