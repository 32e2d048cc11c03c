import { assemble } from "../../src/api/text.ts";

export interface Parts {
  features?: string;
  entry?: string;
  debug?: string;
  decorations?: string;
  declarations?: string;
  body?: string;
  functions?: string;
  version?: string;
}

/** A valid compute shader, with the given text put in. */
export function shader({
  features = "",
  entry,
  debug = "",
  decorations = "",
  declarations = "",
  body = "",
  functions = "",
  version = "1.3",
}: Parts): Uint8Array {
  const text = `OpCapability Shader
${features}
OpMemoryModel Logical GLSL450
${entry ?? 'OpEntryPoint GLCompute %main "main"\nOpExecutionMode %main LocalSize 1 1 1'}
${debug}
${decorations}
%void = OpTypeVoid
%action = OpTypeFunction %void
%bool = OpTypeBool
%uint = OpTypeInt 32 0
%float = OpTypeFloat 32
%vec3 = OpTypeVector %float 3
%true = OpConstantTrue %bool
%zero = OpConstant %uint 0
%one = OpConstant %uint 1
%half = OpConstant %float 0.5
${declarations}
%main = OpFunction %void None %action
%start = OpLabel
${body}
OpReturn
OpFunctionEnd
${functions}`;
  return assemble(text.replaceAll(" | ", "\n"), { version });
}
