// Mends the address of image atomics in SPIRV-Cross's output. It replaces one known definition and guesses at nothing.
import { ShaderError } from "../base/errors.ts";

const KNOWN_MACRO = `#define spvImage2DAtomicCoord(tc, tex)
  (((((tex).get_width() + spvLinearTextureAlignment / 4 - 1) & ~(spvLinearTextureAlignment / 4 - 1)) * (tc).y) + (tc).x)`;
const KNOWN_ALIGNMENT = `constant uint spvLinearTextureAlignment =
  is_function_constant_defined(spvLinearTextureAlignmentOverride) ? spvLinearTextureAlignmentOverride : 4;`;

function addressFunction(texture: string, row: string): string {
  return `template<typename C, typename T, access A>
inline ulong spvImage2DAtomicCoord(C tc, ${texture}<T, A> tex)
{
    ulong mask = ulong(spvLinearTextureAlignment / 4 - 1);
    ulong stride = (ulong(tex.get_width()) + mask) & ~mask;
    return stride * ${row} + ulong(uint(tc.x));
}`;
}

function tokens(text: string): string {
  return (text.match(/\w+|\S/g) ?? []).join(" ");
}

function refusal(code: string, message: string): ShaderError {
  return new ShaderError({ code: `patch/${code}`, message });
}

/**
 * Takes SPIRV-Cross's source for a module that `guard` has rewritten, and makes the address of each image atomic 64 bits
 * wide and aware of the layer. The bounds check comes from the guard, not from here.
 */
export function patchMsl(source: string): string {
  if (typeof source !== "string") throw refusal("input", "patchMsl takes Metal source as a string");
  // Comments become blanks of the same length, so that offsets hold for the source too.
  const code = source.replace(/\/\/.*|\/\*[\s\S]*?(?:\*\/|$)/g, (comment) => comment.replace(/./g, " "));
  const definitions = [...code.matchAll(/#[ \t]*(?:define|undef)[ \t]+spvImage2DAtomicCoord\b.*/g)];
  if ((code.match(/\bspvImage2DAtomicCoord\b/g)?.length ?? 0) === definitions.length) return source;
  if (definitions.length === 0) throw refusal("missing", "spvImage2DAtomicCoord is used, but no macro defines it");
  if (definitions.length > 1) throw refusal("doubled", "spvImage2DAtomicCoord is defined or undefined more than once");
  const [{ 0: definition, index }] = definitions;
  // A space before the parameters would make it another kind of macro.
  if (tokens(definition) !== tokens(KNOWN_MACRO) || !definition.includes("Coord(")) {
    throw refusal("different", "the macro spvImage2DAtomicCoord is not the one that is known from SPIRV-Cross");
  }
  const alignments = code.match(/\bconstant\s+uint\s+spvLinearTextureAlignment\b[^;]*;?/g) ?? [];
  if (alignments.length !== 1 || tokens(alignments[0]) !== tokens(KNOWN_ALIGNMENT)) {
    throw refusal("alignment", "spvLinearTextureAlignment must be defined once, with a default of 4");
  }
  const functions = `${addressFunction("texture2d", "ulong(uint(tc.y))")}
${addressFunction("texture2d_array", "(ulong(uint(tc.z)) * ulong(tex.get_height()) + ulong(uint(tc.y)))")}`;
  return (
    source.slice(0, index) +
    (source.includes("\r\n") ? functions.replaceAll("\n", "\r\n") : functions) +
    source.slice(index + definition.trimEnd().length)
  );
}
