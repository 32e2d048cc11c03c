// A textured, tinted 2D draw. LLVM compiles these two to 20 and 32 instructions for GFX6.
import { assembleText } from "../../src/spirv/text/assemble.ts";

const PREAMBLE = "OpCapability Shader\nOpMemoryModel Logical GLSL450";

const TYPES = `
%void = OpTypeVoid
%procedure = OpTypeFunction %void
%float = OpTypeFloat 32
%vec2 = OpTypeVector %float 2
%vec4 = OpTypeVector %float 4
%In2 = OpTypePointer Input %vec2
%In4 = OpTypePointer Input %vec4
%Out2 = OpTypePointer Output %vec2
%Out4 = OpTypePointer Output %vec4`;

export const REFERENCE_VERTEX: Uint8Array = assembleText(`${PREAMBLE}
OpEntryPoint Vertex %main "main" %inPosition %inUv %inColor %position %outUv %outColor
OpDecorate %inPosition Location 0
OpDecorate %inUv Location 1
OpDecorate %inColor Location 2
OpDecorate %position BuiltIn Position
OpDecorate %outUv Location 0
OpDecorate %outColor Location 1
${TYPES}
%one = OpConstant %float 1
%inPosition = OpVariable %In4 Input
%inUv = OpVariable %In2 Input
%inColor = OpVariable %In4 Input
%position = OpVariable %Out4 Output
%outUv = OpVariable %Out2 Output
%outColor = OpVariable %Out4 Output
%main = OpFunction %void None %procedure
%entry = OpLabel
%given = OpLoad %vec4 %inPosition
%point = OpCompositeInsert %vec4 %one %given 3
OpStore %position %point
%uv = OpLoad %vec2 %inUv
OpStore %outUv %uv
%color = OpLoad %vec4 %inColor
OpStore %outColor %color
OpReturn
OpFunctionEnd`);

export const REFERENCE_FRAGMENT: Uint8Array = assembleText(`${PREAMBLE}
OpEntryPoint Fragment %main "main" %inUv %inColor %outColor %texture
OpExecutionMode %main OriginUpperLeft
OpDecorate %inUv Location 0
OpDecorate %inColor Location 1
OpDecorate %outColor Location 0
OpDecorate %texture DescriptorSet 0
OpDecorate %texture Binding 0
${TYPES}
%Image = OpTypeImage %float 2D 0 0 0 1 Unknown
%Combined = OpTypeSampledImage %Image
%Texture = OpTypePointer UniformConstant %Combined
%texture = OpVariable %Texture UniformConstant
%inUv = OpVariable %In2 Input
%inColor = OpVariable %In4 Input
%outColor = OpVariable %Out4 Output
%main = OpFunction %void None %procedure
%entry = OpLabel
%color = OpLoad %vec4 %inColor
%combined = OpLoad %Combined %texture
%uv = OpLoad %vec2 %inUv
%texel = OpImageSampleImplicitLod %vec4 %combined %uv
%tinted = OpFMul %vec4 %color %texel
OpStore %outColor %tinted
OpReturn
OpFunctionEnd`);
