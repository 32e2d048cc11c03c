// `air.pack.*` and `air.unpack.*`: a pixel format's channels in one integer, the first in the lowest bits.
import { Glsl } from "../../spirv/enums.generated.ts";
import { TypeKind } from "../bitcode/types.ts";
import { Num } from "../num.ts";
import type { Site } from "./site.ts";

interface Format {
  widths: readonly number[];
  /** From a 32-bit float to a field's bits, and back. */
  encode(channel: Num, width: number, index: number): Num;
  decode(field: Num, width: number, index: number): Num;
}

const largest = (width: number): number => 2 ** width - 1;

/** Divides as a table would, to the nearest float: the quotient's bits repeat the field's, so two terms are enough. */
function fraction(field: Num, width: number): Num {
  const leading = field.mul(2 ** -width);
  const repeats = width > 12 ? 1 : Math.floor(24 / width);
  const head = Array.from({ length: repeats }, (_, n) => 2 ** (-n * width)).reduce((sum, term) => sum + term);
  return leading.mul(head).add(field.mul(2 ** (-repeats * width) / largest(width)));
}

const UNORM: Omit<Format, "widths"> = {
  encode: (channel, width) => channel.clamp(0, 1).mul(largest(width)).glsl(Glsl.RoundEven).toInt(),
  decode: (field, width) => fraction(field.toFloat(), width),
};

const SNORM: Omit<Format, "widths"> = {
  encode: (channel, width) =>
    channel
      .unless(channel.isNan(), 0)
      .clamp(-1, 1)
      .mul(largest(width - 1))
      .glsl(Glsl.RoundEven)
      .toInt(true)
      .and(largest(width)),
  decode: (field, width) =>
    fraction(
      field
        .shl(32 - width)
        .shr(32 - width, true)
        .toFloat(true),
      width - 1,
    ).max(-1),
};

const SRGB: Omit<Format, "widths"> = {
  encode(channel, width, index) {
    const x = channel.clamp(0, 1);
    const curved = x
      .glsl(Glsl.Pow, 1 / 2.4)
      .mul(1.055)
      .sub(0.055)
      .unless(x.lt(0.0031308), x.mul(12.92));
    return UNORM.encode(index === 3 ? x : curved, width, index);
  },
  decode(field, width, index) {
    const x = UNORM.decode(field, width, index);
    return index === 3
      ? x
      : x
          .add(0.055)
          .mul(1 / 1.055)
          .glsl(Glsl.Pow, 2.4)
          .unless(x.lt(0.04045), x.mul(1 / 12.92))
          .unless(x.eq(1), 1);
  },
};

/** Unsigned floats with a half's exponent and a shorter significand. */
const SMALL_FLOAT: Omit<Format, "widths"> = {
  encode(channel, width) {
    const significandBits = width - 5;
    const infinity = 31 << significandBits;
    const x = channel.max(0);
    const exponent = x.bits().shr(23).clamp(113, 143);
    const steps = x
      .min(2 ** 16)
      .mul(
        exponent
          .from(254 + significandBits)
          .shl(23)
          .asFloat(),
      )
      .glsl(Glsl.RoundEven)
      .toInt();
    const finite = exponent
      .sub(113)
      .shl(significandBits)
      .add(steps)
      .min(infinity - 1);
    return finite.unless(x.isInf(), infinity).unless(channel.isNan(), largest(width));
  },
  decode: (field, width) =>
    field
      .shl(15 - width)
      .resize(16)
      .asFloat()
      .resize(32),
};

const FORMATS = new Map<string, Format>([
  ["unorm4x8", { ...UNORM, widths: [8, 8, 8, 8] }],
  ["snorm4x8", { ...SNORM, widths: [8, 8, 8, 8] }],
  ["unorm4x8.srgb", { ...SRGB, widths: [8, 8, 8, 8] }],
  ["unorm2x16", { ...UNORM, widths: [16, 16] }],
  ["snorm2x16", { ...SNORM, widths: [16, 16] }],
  ["unorm1x8", { ...UNORM, widths: [8] }],
  ["snorm1x8", { ...SNORM, widths: [8] }],
  ["unorm2x8", { ...UNORM, widths: [8, 8] }],
  ["snorm2x8", { ...SNORM, widths: [8, 8] }],
  ["unorm1x16", { ...UNORM, widths: [16] }],
  ["snorm1x16", { ...SNORM, widths: [16] }],
  ["unorm4x16", { ...UNORM, widths: [16, 16, 16, 16] }],
  ["snorm4x16", { ...SNORM, widths: [16, 16, 16, 16] }],
  ["unorm.rgb10a2", { ...UNORM, widths: [10, 10, 10, 2] }],
  ["snorm.rgb10a2", { ...SNORM, widths: [10, 10, 10, 2] }],
  ["unorm.rgb565", { ...UNORM, widths: [5, 6, 5] }],
  ["unorm.rg11b10f", { ...SMALL_FLOAT, widths: [11, 11, 10] }],
]);

const SHARED_EXPONENT = "unorm.rgb9e5";

const formatName = (site: Site): string => site.suffixes.slice(0, -1).join(".");

function offsetOf({ widths }: Format, index: number): number {
  return widths.slice(0, index).reduce((sum, width) => sum + width, 0);
}

export function pack(site: Site): Num {
  const { bits } = site.numberType(TypeKind.Int);
  return site.lifter.exactly(() => {
    if (formatName(site) === SHARED_EXPONENT) return packSharedExponent(site.number(0, TypeKind.Float, 3).resize(32));
    const format = FORMATS.get(formatName(site)) ?? site.unknown();
    const channels = site.number(0, TypeKind.Float, format.widths.length).resize(32).lanes;
    if (offsetOf(format, channels.length) !== bits) site.wrongSignature();
    return channels
      .map((channel, index) =>
        format.encode(channel, format.widths[index], index).resize(Math.max(bits, 32)).shl(offsetOf(format, index)),
      )
      .reduce((all, field) => all.or(field))
      .resize(bits);
  });
}

export function unpack(site: Site): Num {
  const { bits } = site.numberType(TypeKind.Float).scalar;
  const given = site.number(0, TypeKind.Int, 1);
  const word = given.resize(Math.max(given.width, 32));
  return site.lifter.exactly(() => {
    if (formatName(site) === SHARED_EXPONENT) {
      const unit = word
        .resize(32)
        .shr(27)
        .add(127 - 24)
        .shl(23)
        .asFloat();
      return Num.vector([0, 9, 18].map((offset) => word.shr(offset).and(511).toFloat().mul(unit))).resize(bits);
    }
    const format = FORMATS.get(formatName(site)) ?? site.unknown();
    if (offsetOf(format, format.widths.length) !== given.width) site.wrongSignature();
    const field = (width: number, index: number): Num =>
      word.shr(offsetOf(format, index)).resize(32).and(largest(width));
    return Num.vector(format.widths.map((width, index) => format.decode(field(width, index), width, index))).resize(
      bits,
    );
  });
}

/** Three significands of nine bits, and above them the exponent of the largest channel, with a bias of 15. */
function packSharedExponent(color: Num): Num {
  const channels = color.clamp(0, (511 / 512) * 2 ** 16).lanes;
  const brightest = channels.reduce((most, channel) => most.max(channel));
  // Adding half of the last place first carries into the exponent where the significand would round up to 512.
  const exponent = brightest
    .bits()
    .add(1 << 14)
    .shr(23)
    .max(111)
    .sub(111);
  const perUnit = exponent
    .from(127 + 24)
    .shl(23)
    .asFloat();
  return channels.reduce(
    (all, channel, index) =>
      all.or(
        channel
          .mul(perUnit)
          .add(0.5)
          .toInt()
          .shl(9 * index),
      ),
    exponent.shl(27),
  );
}
