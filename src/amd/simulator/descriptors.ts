// Descriptors: the driver's side packs resources into words, and the hardware's side reads only those words.

import { ShaderError } from "../../base/errors.ts";
import { addressHigh, joinAddress, type Memory } from "../../job/memory.ts";
import {
  BORDERS,
  type BufferView,
  COMPARISONS,
  IDENTITY_SWIZZLE,
  type ImageType,
  type ImageView,
  type Sampler,
  Swizzle,
  type Wrap,
} from "../../job/resources.ts";
import { imageBytes, Texture } from "../../job/texture.ts";
import { type Format, plainFormat } from "../../pipeline/formats.ts";
import { clamp } from "../../semantics/float.ts";
import { extractSigned, extractUnsigned } from "../../semantics/integer.ts";
import { type Chip, Feature, Generation } from "../isa/chip.ts";
import { DATA_FORMATS, dataFormatOf, formatCode, NUMBER_FORMATS, splitFormatCode } from "../isa/data-formats.ts";
import { hex } from "../isa/print-operands.ts";
import type { Wave } from "./wave.ts";

/** By `Swizzle`. */
const SELECTORS = [4, 5, 6, 7, 0, 1];
const WRAP_CODES: Record<Wrap, number> = {
  repeat: 0,
  mirroredRepeat: 1,
  clampToEdge: 2,
  mirrorClampToEdge: 3,
  clampToBorder: 6,
};
const IMAGE_TYPE_CODES: Record<ImageType, number> = {
  "1d": 8,
  "2d": 9,
  "3d": 10,
  cubeArray: 11,
  cube: 11,
  "1dArray": 12,
  "2dArray": 13,
};
const MULTISAMPLED = 14;
const MULTISAMPLED_ARRAY = 15;
const MAX_STRIDE = 0x3fff;
const LOD_ONE = 256;

/** Before GFX11. */
export const SWIZZLE_ENABLE = 1 << 31;

/** What an access to a buffer is checked against. From GFX10 the descriptor says so; before, its stride does. */
export enum Bounds {
  IndexAndOffset,
  Index,
  None,
  Bytes,
}
const BOUNDS_SHIFT = 28;

function keyOf<Key extends string>(table: Record<Key, string | number>, value: string | number): Key | undefined {
  return (Object.keys(table) as Key[]).find((key) => table[key] === value);
}

function beyondHardware(chip: Chip, what: string): ShaderError {
  return new ShaderError({ code: "simulate/unsupported", message: `${chip.family} has no descriptor for ${what}` });
}

/** The data format, the number format and the four selectors that present `format` through `swizzle`. */
function packFormat(chip: Chip, format: Format, swizzle: readonly Swizzle[]): [number, number, number] {
  // A 64-bit texel is two words, followed by the two of an alpha of 1.
  const isWide = format.widths.join() === "64";
  const dataFormat = dataFormatOf(isWide ? [32, 32] : format.widths);
  const numberFormat = NUMBER_FORMATS[isWide ? "uint" : format.kind];
  if (
    dataFormat === undefined ||
    (chip.features & Feature.UnifiedFormats && formatCode(chip, dataFormat, numberFormat) < 0)
  )
    throw beyondHardware(chip, `the format ${format.name}`);
  const sources = isWide
    ? [Swizzle.Red, Swizzle.Green, Swizzle.One, Swizzle.Zero]
    : swizzle.map((component) => {
        if (component >= Swizzle.Zero) return component;
        const channel = format.components.indexOf(component);
        return channel >= 0 ? channel : component === Swizzle.Alpha ? Swizzle.One : Swizzle.Zero;
      });
  const selectors = sources.reduce((packed, source, index) => packed | (SELECTORS[source] << (3 * index)), 0);
  return [dataFormat, numberFormat, selectors];
}

/** With a stride, the size counts elements. */
export function packBuffer(chip: Chip, { address, size, format }: BufferView, stride = format?.bytes ?? 0): number[] {
  if (stride > MAX_STRIDE) throw beyondHardware(chip, `a stride of ${stride} bytes`);
  const head = [address | 0, addressHigh(address) | (stride << 16)];
  const isUnified = (chip.features & Feature.UnifiedFormats) !== 0;
  const byIndex = isUnified && stride ? (Bounds.Bytes - Bounds.Index) << BOUNDS_SHIFT : 0;
  if (!format) return [...head, stride ? Math.ceil(size / stride) : size, chip.rawBufferFormat - byIndex];
  const [dataFormat, numberFormat, selectors] = packFormat(chip, format, IDENTITY_SWIZZLE);
  if (dataFormat > 15 || numberFormat > 7) throw beyondHardware(chip, `a buffer of format ${format.name}`);
  const code = isUnified ? formatCode(chip, dataFormat, numberFormat) : numberFormat | (dataFormat << 3);
  return [...head, Math.floor(size / stride), selectors | (code << 12) | (chip.rawBufferFormat & (1 << 24))];
}

export function packImage(chip: Chip, view: ImageView, isStorage: boolean): number[] {
  const [dataFormat, numberFormat, selectors] = packFormat(chip, view.format, view.swizzle);
  let type = IMAGE_TYPE_CODES[view.type];
  if (view.samples > 1) type = view.type === "2d" ? MULTISAMPLED : MULTISAMPLED_ARRAY;
  else if (isStorage && type === IMAGE_TYPE_CODES.cube) type = IMAGE_TYPE_CODES["2dArray"];
  // GFX9 has no 1D layout, and the 2D types follow the 1D ones.
  else if (chip.generation === Generation.Gfx9 && view.type.startsWith("1d")) type++;
  const depth = type === IMAGE_TYPE_CODES.cube ? view.layers / 6 : view.depth * view.layers;
  if (Math.max(view.width, view.height, 2 * view.depth, 2 * view.layers) > 1 << 14)
    throw beyondHardware(chip, "an image this large");
  const lastLevel = view.samples > 1 ? Math.log2(view.samples) : view.levels - 1;
  const address = view.address / 256;
  const lastLayer = view.depth * view.layers - 1;
  const kind = selectors | (lastLevel << 16) | (type << 28);
  if (chip.features & Feature.UnifiedFormats) {
    const isGfx11 = chip.generation === Generation.Gfx11;
    const second = addressHigh(address) | (formatCode(chip, dataFormat, numberFormat) << 20) | ((view.width - 1) << 30);
    const size = ((view.width - 1) >> 2) | ((view.height - 1) << 14) | (+!isGfx11 << 31);
    return [
      address | 0,
      second | (isGfx11 ? lastLevel << 16 : 0),
      size,
      kind,
      lastLayer,
      isGfx11 ? 0 : lastLevel << 4,
      0,
      0,
    ];
  }
  const isGfx6 = chip.generation === Generation.Gfx6;
  return [
    address | 0,
    addressHigh(address) | (dataFormat << 20) | (numberFormat << 26),
    (view.width - 1) | ((view.height - 1) << 14),
    kind,
    (isGfx6 ? depth - 1 : lastLayer) | ((view.width - 1) << 13),
    isGfx6 ? lastLayer << 13 : lastLevel << 28,
    0,
    // The hardware ignores this word. RADV's shaders may mask the sampler's first word with it.
    -1,
  ];
}

export function packSampler(sampler: Sampler): number[] {
  const fixed = (value: number, low: number, high: number): number => Math.round(clamp(value, low, high) * LOD_ONE);
  const wraps = sampler.wrap.reduce((packed, wrap, axis) => packed | (WRAP_CODES[wrap] << (3 * axis)), 0);
  const filters = (+(sampler.magFilter === "linear") << 20) | (+(sampler.minFilter === "linear") << 22);
  return [
    wraps | (COMPARISONS.indexOf(sampler.compare) << 12) | (+sampler.unnormalized << 15),
    fixed(sampler.minLod, 0, 15) | (fixed(sampler.maxLod, 0, 15) << 12),
    (fixed(sampler.lodBias, -16, 16) & 0x3fff) | filters | ((sampler.mipFilter === "linear" ? 2 : 1) << 26),
    BORDERS.indexOf(sampler.border) << 30,
  ];
}

/** The four words of a buffer descriptor. */
export class BufferDescriptor {
  readonly base: number;
  readonly stride: number;
  readonly isSwizzled: boolean;
  readonly records: number;
  readonly selectors: number;
  readonly numberFormat: number;
  readonly dataFormat: number;
  readonly elementBytes: number;
  readonly indexStride: number;
  readonly addsLane: boolean;
  readonly bounds: Bounds;

  constructor({ scalars, around: { chip } }: Wave, first: number) {
    const last = scalars[first + 3];
    this.base = joinAddress(scalars[first], scalars[first + 1]);
    this.stride = extractUnsigned(scalars[first + 1], 16, 14);
    const isGfx11 = chip.generation === Generation.Gfx11;
    const swizzle = scalars[first + 1] >>> (isGfx11 ? 30 : 31);
    this.isSwizzled = swizzle !== 0;
    this.records = scalars[first + 2] >>> 0;
    this.selectors = last & 0xfff;
    const isUnified = (chip.features & Feature.UnifiedFormats) !== 0;
    const code = extractUnsigned(last, 12, isGfx11 ? 6 : 7);
    [this.dataFormat, this.numberFormat] = isUnified ? splitFormatCode(chip, code) : [code >> 3, code & 7];
    this.bounds = isUnified ? extractUnsigned(last, BOUNDS_SHIFT, 2) : this.stride === 0 ? Bounds.Bytes : Bounds.Index;
    this.elementBytes = 2 << (chip.generation === Generation.Gfx6 ? extractUnsigned(last, 19, 2) : swizzle);
    this.indexStride = 8 << extractUnsigned(last, 21, 2);
    this.addsLane = extractUnsigned(last, 23, 1) === 1;
  }
}

export function unpackSelectors(wave: Wave, selectors: number): Swizzle[] {
  const swizzle = [0, 1, 2, 3].map((component) => SELECTORS.indexOf(extractUnsigned(selectors, 3 * component, 3)));
  return swizzle.includes(-1) ? wave.stop("descriptor", "uses a descriptor with a reserved selector") : swizzle;
}

/** Remembers what each set of descriptor words decodes to. */
export class DescriptorCache {
  private readonly formats = new Map<number, Format>();
  private readonly textures = new Map<string, Texture | undefined>();
  private readonly samplers = new Map<string, Sampler>();

  constructor(private readonly memory: Memory) {}

  format(wave: Wave, dataFormat: number, numberFormat: number): Format {
    return remember(this.formats, 16 * dataFormat + numberFormat, () => {
      const kind = keyOf(NUMBER_FORMATS, numberFormat);
      if (kind && dataFormat in DATA_FORMATS) return plainFormat(DATA_FORMATS[dataFormat].split(",").map(Number), kind);
      return wave.stop(
        "descriptor",
        `uses data format ${dataFormat} with number format ${numberFormat}, which is unknown`,
      );
    });
  }

  /** Undefined for a null descriptor. */
  texture(wave: Wave, first: number): Texture | undefined {
    const words = wave.scalars.subarray(first, first + 6);
    return remember(this.textures, words.join(), () => this.unpackImage(wave, words));
  }

  sampler(wave: Wave, first: number): Sampler {
    const words = wave.scalars.subarray(first, first + 4);
    return remember(this.samplers, words.join(), () => unpackSampler(wave, words));
  }

  private unpackImage(wave: Wave, words: Int32Array): Texture | undefined {
    const typeCode = words[3] >>> 28;
    if (words[0] === 0 && typeCode === 0) return undefined;
    const isMultisampled = typeCode >= MULTISAMPLED;
    const type = isMultisampled ? (typeCode === MULTISAMPLED ? "2d" : "2dArray") : keyOf(IMAGE_TYPE_CODES, typeCode);
    if (!type)
      wave.stop("descriptor", `uses ${Array.from(words, hex).join(" ")} as an image descriptor, which it is not`);
    const { chip } = wave.around;
    const isUnified = (chip.features & Feature.UnifiedFormats) !== 0;
    if (extractUnsigned(words[3], 12, 4) || extractUnsigned(isUnified ? words[4] >> 16 : words[5], 0, 13)) {
      wave.stop("unsupported", "uses an image descriptor whose base level or base layer is not 0");
    }
    const lastLevel = extractUnsigned(words[3], 16, 4);
    const lastLayer = extractUnsigned(chip.generation === Generation.Gfx6 ? words[5] >> 13 : words[4], 0, 13);
    const [dataFormat, numberFormat] = isUnified
      ? splitFormatCode(chip, extractUnsigned(words[1], 20, 9))
      : [extractUnsigned(words[1], 20, 6), extractUnsigned(words[1], 26, 4)];
    const view: ImageView = {
      address: joinAddress(words[0], words[1] & 255) * 256,
      type,
      format: this.format(wave, dataFormat, numberFormat),
      swizzle: unpackSelectors(wave, words[3]),
      width: extractUnsigned(isUnified ? (words[2] << 2) | (words[1] >>> 30) : words[2], 0, 14) + 1,
      height: extractUnsigned(words[2], 14, 14) + 1,
      depth: type === "3d" ? extractUnsigned(words[4], 0, 13) + 1 : 1,
      layers: type.endsWith("Array") ? lastLayer + 1 : 1,
      levels: isMultisampled ? 1 : lastLevel + 1,
      samples: isMultisampled ? 1 << lastLevel : 1,
    };
    if (!this.memory.find(view.address, imageBytes(view))) {
      wave.stop("unmapped-address", `uses an image at 0x${view.address.toString(16)}, where no such memory is mapped`);
    }
    return new Texture(this.memory, view);
  }
}

function unpackSampler(wave: Wave, words: Int32Array): Sampler {
  const refuse = (): never =>
    wave.stop("descriptor", `uses ${Array.from(words, hex).join(" ")} as a sampler, which it is not`);
  const mipFilter = extractUnsigned(words[2], 26, 2);
  return {
    wrap: [0, 3, 6].map((bit) => keyOf(WRAP_CODES, extractUnsigned(words[0], bit, 3)) ?? refuse()),
    compare: COMPARISONS[extractUnsigned(words[0], 12, 3)],
    unnormalized: extractUnsigned(words[0], 15, 1) === 1,
    minLod: extractUnsigned(words[1], 0, 12) / LOD_ONE,
    maxLod: extractUnsigned(words[1], 12, 12) / LOD_ONE,
    lodBias: extractSigned(words[2], 0, 14) / LOD_ONE,
    magFilter: extractUnsigned(words[2], 20, 1) ? "linear" : "nearest",
    minFilter: extractUnsigned(words[2], 22, 1) ? "linear" : "nearest",
    mipFilter: mipFilter === 2 ? "linear" : "nearest",
    border: BORDERS[words[3] >>> 30] ?? refuse(),
  };
}

function remember<Key, Value>(cache: Map<Key, Value>, key: Key, make: () => Value): Value {
  if (!cache.has(key)) cache.set(key, make());
  return cache.get(key) as Value;
}
