/** Names the files that are given by mistake, and what turns each into SPIR-V. */
import { ShaderError } from "../base/errors.ts";

/** The code of every refusal of a file that is no form of SPIR-V, whole or damaged. */
export const NOT_SPIRV = "input/not-spirv";

const notSpirv = (message: string, hint?: string): ShaderError => new ShaderError({ code: NOT_SPIRV, message, hint });

const ascii = (bytes: Uint8Array, at: number, length: number): string =>
  String.fromCharCode(...bytes.subarray(at, at + length));

/** A DXBC container lists its parts' offsets from byte 32, after their count. Each part starts with its tag. */
function containerParts(bytes: Uint8Array): string[] {
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  const count = bytes.length < 32 ? 0 : Math.min(view.getUint32(28, true), (bytes.length - 32) >>> 2, 64);
  return Array.from({ length: count }, (_, part) => ascii(bytes, view.getUint32(32 + 4 * part, true), 4));
}

export const ARCHIVE_HEADER_BYTES = 16;

/** Whether the bytes start as a Fossilize archive does. */
export function isArchive(bytes: Uint8Array): boolean {
  return bytes[0] === 0x81 && ascii(bytes, 1, 11) === "FOSSILIZEDB";
}

/** For the places that take a single module. */
export function archiveRefusal(): ShaderError {
  return new ShaderError({
    code: "input/archive",
    message: "this is a Fossilize archive, and a single module is needed here",
    hint: "`shaderwright asm ARCHIVE -o FOLDER` extracts its modules.",
  });
}

/** The refusal for a binary format that we can name. */
export function foreignBinary(bytes: Uint8Array): ShaderError | undefined {
  if (isArchive(bytes)) return archiveRefusal();
  if (["MTLB", "\xde\xc0\x17\x0b", "BC\xc0\xde"].includes(ascii(bytes, 0, 4))) {
    const hint = "`shaderwright compile --target spirv` turns its functions into SPIR-V.";
    return notSpirv("this is a Metal library or LLVM bitcode, not SPIR-V", hint);
  }
  if (ascii(bytes, 0, 4) !== "DXBC") return undefined;
  const parts = containerParts(bytes);
  const forDxil = "dxil-spirv, or rebuild it with `dxc -spirv`";
  if (parts.includes("DXIL")) return notSpirv("this is DXIL, not SPIR-V", `Convert it with ${forDxil}.`);
  if (parts.includes("SHEX") || parts.includes("SHDR")) {
    return notSpirv("this is DXBC, not SPIR-V", "Convert it with vkd3d-compiler.");
  }
  const hint = `Convert DXBC with vkd3d-compiler, and DXIL with ${forDxil}.`;
  return notSpirv("this is a Direct3D container with no shader in it, not SPIR-V", hint);
}

const GLSL_HINT = "Compile it with `glslang -V in.comp -o out.spv`, or with glslc.";

/** The first match wins, so the surest signs come first. */
const LANGUAGES: [name: string, sign: RegExp, hint: string][] = [
  ["GLSL", /^[ \t]*#[ \t]*version[ \t]+\d/m, GLSL_HINT],
  [
    "HLSL",
    /\[\s*numthreads|\bSV_[A-Za-z]|\bcbuffer\b|:\s*register\s*\(/,
    "Compile it with `dxc -spirv -T cs_6_0 -E main in.hlsl -Fo out.spv`.",
  ],
  [
    "WGSL",
    /@(compute|vertex|fragment|group)\b|^[ \t]*fn[ \t]+\w+[ \t]*\(/m,
    "Compile it with `naga in.wgsl out.spv`, or with Tint.",
  ],
  ["GLSL", /\blayout\s*\(|\bgl_[A-Z]/, GLSL_HINT],
];

/** The refusal for a text that is neither assembly nor a dump. */
export function foreignText(text: string): ShaderError {
  const code = text.slice(0, 1 << 18).replace(/\/\/.*/g, "");
  const language = LANGUAGES.find(([, sign]) => sign.test(code));
  return language === undefined
    ? notSpirv("this is not SPIR-V: it is neither a binary, assembly text, nor a hex dump")
    : notSpirv(`this is ${language[0]} source, not SPIR-V`, language[2]);
}
