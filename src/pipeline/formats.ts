import { ShaderError } from "../base/errors.ts";

export type NumericKind = "unorm" | "snorm" | "uscaled" | "sscaled" | "uint" | "sint" | "sfloat" | "ufloat" | "srgb";

/** An uncompressed Vulkan format. Its channels are listed from the lowest bit of a little-endian texel up. */
export interface Format {
  /** Lower case, without the `VK_FORMAT_` prefix. */
  readonly name: string;
  readonly kind: NumericKind;
  /** Bytes in a texel. */
  readonly bytes: number;
  /** Bits in each channel. */
  readonly widths: readonly number[];
  /** What each channel holds: 0 to 3 for red, green, blue and alpha. Depth and lone stencil count as red. */
  readonly components: readonly number[];
  /** A combined depth and stencil format describes its depth alone. */
  readonly aspect: "color" | "depth" | "stencil";
  /** Five bits of exponent follow the channels, and scale them all. */
  readonly sharedExponent: boolean;
}

const FIXED = "(unorm|snorm|uscaled|sscaled|uint|sint)";

/** The names that Vulkan defines, by family. */
const KNOWN_NAMES = [
  `(r8|r8g8|r8g8b8|b8g8r8|r8g8b8a8|b8g8r8a8)_(${FIXED}|srgb)`,
  `r16(g16(b16(a16)?)?)?_(${FIXED}|sfloat)`,
  "(r32(g32(b32(a32)?)?)?|r64(g64(b64(a64)?)?)?)_(uint|sint|sfloat)",
  `a8b8g8r8_(${FIXED}|srgb)_pack32`,
  `(a2r10g10b10|a2b10g10r10)_${FIXED}_pack32`,
  "(b10g11r11|e5b9g9r9)_ufloat_pack32",
  "(r4g4b4a4|b4g4r4a4|a4r4g4b4|a4b4g4r4|r5g6b5|b5g6r5|r5g5b5a1|b5g5r5a1|a1r5g5b5|a1b5g5r5)_unorm_pack16",
  "r4g4_unorm_pack8|a8_unorm",
  "(d16_unorm|d32_sfloat)(_s8_uint)?|d24_unorm_s8_uint|x8_d24_unorm_pack32|s8_uint",
];

const parsed = new Map<string, Format>();
let knownName: RegExp | undefined;

/** The format of a Vulkan name, in any case and with or without `VK_FORMAT_`, or undefined if there is none. */
export function findFormat(spelling: string): Format | undefined {
  const name = parsed.has(spelling) ? spelling : spelling.toLowerCase().replace(/^vk_format_/, "");
  let format = parsed.get(name);
  if (format) return format;
  knownName ??= new RegExp(`^(${KNOWN_NAMES.join("|")})$`);
  if (!knownName.test(name)) return undefined;
  format = describe(name);
  parsed.set(name, format);
  return format;
}

/** As `findFormat`, but refuses an unknown name. */
export function parseFormat(spelling: string): Format {
  const format = findFormat(spelling);
  if (format) return format;
  throw new ShaderError({
    code: "pipeline/unknown-format",
    message: `${JSON.stringify(spelling)} is not an uncompressed Vulkan format`,
    hint: "Use a name such as r8g8b8a8_unorm or r32g32_sfloat.",
  });
}

function describe(name: string): Format {
  const [layout, kind] = name.replace("x8_", "").split("_");
  const fields = [...layout.matchAll(/([rgbads])(\d+)/g)];
  // A packed format names its channels from the highest bit down.
  if (name.includes("_pack")) fields.reverse();
  const widths = fields.map((field) => Number(field[2]));
  return {
    ...plainFormat(widths, kind as NumericKind),
    name,
    components: fields.map((field) => Math.max("rgba".indexOf(field[1]), 0)),
    aspect: layout[0] === "d" ? "depth" : layout[0] === "s" ? "stencil" : "color",
  };
}

/** Red, green, blue and alpha in that order from the lowest bit, as hardware describes a format before its swizzle. */
export function plainFormat(widths: readonly number[], kind: NumericKind): Format {
  const bits = widths.reduce((sum, width) => sum + width, 0);
  const sharedExponent = widths[0] === 9;
  return {
    name: `${widths.map((width, channel) => "rgba"[channel] + width).join("")}_${kind}`,
    kind,
    bytes: sharedExponent || widths[0] === 24 ? 4 : bits / 8,
    widths,
    components: widths.map((_, channel) => channel),
    aspect: "color",
    sharedExponent,
  };
}

/** Whether shaders see the format's channels as integers. They see all others as floats. */
export function isIntegerFormat(format: Format): boolean {
  return format.kind === "uint" || format.kind === "sint";
}
