import { assembleText } from "../../src/spirv/text/assemble.ts";
import type { Varying } from "./module-facts.ts";

/**
 * A shader that copies each input to an output, as the partner of one from the corpus. All are of 32-bit components.
 * In a vertex shader, the output `position` is the built-in.
 */
export function passThrough(
  stage: "Vertex" | "Fragment",
  copies: { from: Varying; to: Varying | "position" }[],
): Uint8Array {
  const place = ({ location, component }: Varying, id: string): string =>
    `OpDecorate ${id} Location ${location}\nOpDecorate ${id} Component ${component}`;
  const typeOf = ({ kind, length }: Varying): string => `%${kind}${length}`;
  const each = (line: (copy: (typeof copies)[number], index: number) => string): string => copies.map(line).join("\n");
  const vectors = ["sfloat", "sint", "uint"].flatMap((kind) =>
    [2, 3, 4].map((length) => `%${kind}${length} = OpTypeVector %${kind}1 ${length}`),
  );
  return assembleText(`OpCapability Shader
    OpMemoryModel Logical GLSL450
    OpEntryPoint ${stage} %main "main" ${copies.map((_, i) => `%in${i} %out${i}`).join(" ")}
    ${stage === "Fragment" ? "OpExecutionMode %main OriginUpperLeft" : ""}
    ${each(({ from }, i) => place(from, `%in${i}`))}
    ${each(({ from }, i) => (stage === "Fragment" && from.kind !== "sfloat" ? `OpDecorate %in${i} Flat` : ""))}
    ${each(({ to }, i) => (to === "position" ? `OpDecorate %out${i} BuiltIn Position` : place(to, `%out${i}`)))}
    %void = OpTypeVoid
    %signature = OpTypeFunction %void
    %sfloat1 = OpTypeFloat 32
    %sint1 = OpTypeInt 32 1
    %uint1 = OpTypeInt 32 0
    ${vectors.join("\n")}
    ${each(({ from }, i) => `%inType${i} = OpTypePointer Input ${typeOf(from)}\n%in${i} = OpVariable %inType${i} Input`)}
    ${each(({ from }, i) => `%outType${i} = OpTypePointer Output ${typeOf(from)}\n%out${i} = OpVariable %outType${i} Output`)}
    %main = OpFunction %void None %signature
    %entry = OpLabel
    ${each(({ from }, i) => `%value${i} = OpLoad ${typeOf(from)} %in${i}\nOpStore %out${i} %value${i}`)}
    OpReturn
    OpFunctionEnd`);
}
