// A script's shaders, and what it asks of the device.
import { amending, ShaderError, show } from "../base/errors.ts";
import type { ReadFile } from "../job/job.ts";
import type { Stage } from "../pipeline/state.ts";
import { readShader } from "../spirv/read.ts";
import { assembleText } from "../spirv/text/assemble.ts";
import type { Statement } from "./statement.ts";

export interface ScriptOptions {
  /** Gives the bytes of a path in the script. */
  readFile?: ReadFile;
  /** Turns GLSL into SPIR-V of a version such as `1.3`, or throws a `ShaderError`. */
  compileGlsl?: (source: string, stage: Stage, version: string) => Uint8Array;
  /** Whether a script in sections is VkRunner's, whose tolerances are wider than Amber's. Its commands tell by default. */
  vkRunner?: boolean;
}

export type Language = "glsl" | "assembly" | "hex";

/** By the minor version of Vulkan. */
const SPIRV_VERSIONS = ["1.0", "1.3", "1.5", "1.6", "1.6"];

/** Requirements that change what happens around the shaders. The others show in the shaders' own capabilities. */
const LACKING: [RegExp, string][] = [
  [/^SubgroupSizeControl\.|subgroup_size_control|^subgroup_size$/, "subgroup-size control"],
  [/RayTracing|AccelerationStructure|ray_tracing|acceleration_structure/, "ray tracing"],
  [/depth_range_unrestricted/, "depths outside 0 to 1"],
  [/^sparse/, "sparse resources"],
];

const PASS_THROUGH = `OpCapability Shader
OpMemoryModel Logical GLSL450
OpEntryPoint Vertex %main "main" %from %to
OpDecorate %from Location 0
OpDecorate %to BuiltIn Position
%void = OpTypeVoid
%action = OpTypeFunction %void
%float = OpTypeFloat 32
%vector = OpTypeVector %float 4
%input = OpTypePointer Input %vector
%output = OpTypePointer Output %vector
%from = OpVariable %input Input
%to = OpVariable %output Output
%main = OpFunction %void None %action
%start = OpLabel
%position = OpLoad %vector %from
OpStore %to %position
OpReturn
OpFunctionEnd`;

const EMPTY_FRAGMENT = `OpCapability Shader
OpMemoryModel Logical GLSL450
OpEntryPoint Fragment %main "main"
OpExecutionMode %main OriginUpperLeft
%void = OpTypeVoid
%action = OpTypeFunction %void
%main = OpFunction %void None %action
%start = OpLabel
OpReturn
OpFunctionEnd`;

export function emptyFragmentShader(): Uint8Array {
  return assembleText(EMPTY_FRAGMENT, { version: "1.0" });
}

export function passThroughShader(): Uint8Array {
  return assembleText(PASS_THROUGH, { version: "1.0" });
}

export function checkRequirement(name: string, statement: Statement): void {
  const lacking = LACKING.find(([pattern]) => pattern.test(name));
  if (lacking) throw statement.unsupported(lacking[1]);
}

export function stageNamed(name: string, statement: Statement): Stage {
  if (name === "vertex" || name === "fragment" || name === "compute") return name;
  if (name === "geometry" || name.startsWith("tessellation")) throw statement.unsupported(`a ${name} shader`);
  if (/^(ray_generation|any_hit|closest_hit|miss|intersection|callable)$/.test(name))
    throw statement.unsupported("ray tracing");
  throw statement.error(`${JSON.stringify(name)} is no kind of shader`);
}

/** Of a target environment such as `spv1.3` or `vulkan1.1`. */
export function readVersion(statement: Statement): string {
  const [, vulkan, spirv] = /^(?:vulkan1\.([0-4]))?(?:spv(1\.[0-6]))?$/.exec(statement.next) ?? [];
  if (!vulkan && !spirv) throw statement.expected("a target environment such as spv1.3 or vulkan1.1");
  statement.word("");
  return spirv ?? SPIRV_VERSIONS[Number(vulkan)];
}

export interface ShaderText {
  text: string;
  language: Language;
  stage: Stage;
  version?: string;
  /** Of the statement that opens it. */
  line: number;
}

export function compileShader(source: ShaderText, options: ScriptOptions): Uint8Array {
  return amending(
    () => binaryOf(source, options),
    ({ message, at }) => ({
      message: `the script's ${source.stage} shader: ${message}`,
      at: { line: source.line + (at?.line ?? 0) },
    }),
  );
}

function binaryOf({ text, language, stage, version }: ShaderText, options: ScriptOptions): Uint8Array {
  if (language === "hex") return readShader(hexBytes(text));
  if (language === "assembly")
    return version ? assembleText(text, { version }) : readShader(new TextEncoder().encode(text));
  if (options.compileGlsl) return options.compileGlsl(text, stage, version ?? "1.0");
  throw new ShaderError({ code: "unsupported/glsl", message: "it is GLSL, and no compileGlsl was given" });
}

/** Amber lists bytes, and VkRunner words. */
function hexBytes(text: string): Uint8Array {
  const words = text.replace(/#.*/g, "").match(/[^\s,]+/g) ?? [];
  const areBytes = !(Number.parseInt(words[0] ?? "", 16) > 0xff);
  const numbers = words.map((word) => {
    const number = /^(0x)?[\da-f]+$/i.test(word) ? Number.parseInt(word, 16) : Number.NaN;
    if (number <= (areBytes ? 0xff : 0xffffffff)) return number;
    throw new ShaderError({
      code: "script/syntax",
      message: `${show(word)} is not a hexadecimal ${areBytes ? "byte" : "word"}`,
    });
  });
  return areBytes ? Uint8Array.from(numbers) : new Uint8Array(Uint32Array.from(numbers).buffer);
}
