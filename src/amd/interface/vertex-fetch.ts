import { ShaderError } from "../../base/errors.ts";
import type { Value } from "../../ir/code.ts";
import type { LaneBuilder } from "../../lane/builder.ts";
import { Access, DescriptorKind, LaneOp, Part, Space, SystemValue, Type } from "../../lane/ops.ts";
import type { LocationType, ShaderInterface } from "../../lane/shader.ts";
import { type Format, isIntegerFormat, type NumericKind, parseFormat } from "../../pipeline/formats.ts";
import type { VertexAttribute, VertexBinding, VertexInput } from "../../pipeline/state.ts";
import { type Chip, Generation } from "../isa/chip.ts";
import { dataFormatOf, NUMBER_FORMATS } from "../isa/data-formats.ts";

/** The first data format that buffers lack. */
const IMAGE_ONLY = 16;
const SUFFIXES = { float: "sfloat", sint: "sint", uint: "uint" };
const CHANNELS_32 = ["r32", "r32g32", "r32g32b32", "r32g32b32a32"];
const CHANNELS_64 = ["r64", "r64g64", "r64g64b64", "r64g64b64a64"];

/** One interleaved buffer, with the attributes in the order of their locations and as the shader declares them. */
export function deriveVertexInput(types: readonly LocationType[]): VertexInput {
  let stride = 0;
  const attributes = types
    .toSorted((a, b) => a.location - b.location)
    .map(({ location, kind, words, wide }) => {
      const channels = wide ? CHANNELS_64[Math.ceil(words / 2) - 1] : CHANNELS_32[words - 1];
      const offset = wide ? Math.ceil(stride / 8) * 8 : stride;
      stride = offset + 4 * words;
      return { location, binding: 0, offset, format: `${channels}_${SUFFIXES[kind]}` };
    });
  return { bindings: attributes.length > 0 ? [{ binding: 0, stride }] : [], attributes };
}

/** Reads a word of an attribute. Plain 32-bit channels are ordinary loads, which later merge across attributes. */
export function fetchAttribute(
  chip: Chip,
  b: LaneBuilder,
  shader: ShaderInterface,
  input: VertexInput,
  word: number,
): Value {
  const spills = shader.attributes.some(({ location, words }) => location === (word >> 2) - 1 && words > 4);
  const location = (word >> 2) - (spills ? 1 : 0);
  const component = word - 4 * location;
  const refuse = (cause: string): never => {
    const message = `the shader reads vertex attribute ${location}, ${cause}`;
    throw new ShaderError({ code: "pipeline/vertex-input", message, at: shader.locate(b.origin) });
  };
  const attribute =
    input.attributes.find((given) => given.location === location) ?? refuse("which the vertex input lacks");
  const binding =
    input.bindings.find((given) => given.binding === attribute.binding) ?? refuse("whose binding is missing");
  const format = parseFormat(attribute.format);
  const { widths } = format;
  const declared = shader.attributes.find((type) => type.location === location);
  if (declared?.wide !== (widths[0] === 64)) refuse(`whose format ${format.name} has channels of another width`);

  const handle = b.pure(LaneOp.Handle, Type.Word, binding.binding, Part.VertexBuffer, b.constant(0));
  const descriptor = b.pure(LaneOp.Descriptor, Type.Word, 0, DescriptorKind.Buffer, handle);
  // The range check looks at the index alone, so whole strides of the offset go there.
  const strides = binding.stride === 0 ? 0 : Math.floor(attribute.offset / binding.stride);
  const index = b.withConstant(LaneOp.IAdd, elementIndex(b, binding), strides);
  const load = (offset: number, typed: number, words: number): Value => {
    const access = Space.Vertex | Access.Constant | (typed << Access.DetailShift);
    return b.load(access, descriptor, index, attribute.offset - strides * binding.stride + offset, words);
  };
  if (widths[0] === 64) return 4 * component < format.bytes ? load(4 * component, 0, 1) : b.constant(0);
  const channel = format.components.indexOf(component);
  if (channel < 0) return component < 3 ? b.constant(0) : isIntegerFormat(format) ? b.constant(1) : b.float(1);
  if (widths[0] === 32) return load(4 * channel, 0, 1);

  const whole = dataFormatOf(widths);
  const isPacked = format.name.includes("_pack");
  if (format.kind === "srgb" || (isPacked && (whole ?? IMAGE_ONLY) >= IMAGE_ONLY) || format.aspect !== "color") {
    refuse(`whose format ${format.name} the hardware cannot fetch`);
  }
  if (chip.generation === Generation.Gfx6 && widths[channel] === 2 && format.kind.startsWith("s"))
    return signedAlpha(b, load(0, 0, 1), format.kind);
  const typed = (dataFormat = 0): number => dataFormat + 16 * NUMBER_FORMATS[format.kind];
  // A typed fetch that is not aligned to its whole size can hang the chip, so such attributes go channel by channel.
  if (isPacked || (whole !== undefined && isAligned(input, attribute, binding, format))) {
    return b.extract(load(0, typed(whole), widths.length), channel);
  }
  return load((channel * widths[0]) / 8, typed(dataFormatOf([widths[0]])), 1);
}

function elementIndex(b: LaneBuilder, { rate, divisor = 1 }: VertexBinding): Value {
  if (rate !== "instance") return b.system(SystemValue.VertexIndex);
  if (divisor === 1) return b.system(SystemValue.InstanceIndex);
  const base = b.system(SystemValue.BaseInstance);
  if (divisor === 0) return base;
  const instance = b.binary(LaneOp.ISub, b.system(SystemValue.InstanceIndex), base);
  return b.binary(LaneOp.IAdd, b.withConstant(LaneOp.UDiv, instance, divisor), base);
}

/** Vulkan aligns each attribute to its channels, so an attribute with wide channels vouches for its whole buffer. */
function isAligned(input: VertexInput, attribute: VertexAttribute, binding: VertexBinding, { bytes }: Format): boolean {
  const vouches = (other: VertexAttribute): boolean =>
    other.binding === binding.binding &&
    (other.offset - attribute.offset) % bytes === 0 &&
    parseFormat(other.format).widths[0] >= 8 * bytes;
  return binding.stride % bytes === 0 && input.attributes.some(vouches);
}

/** GFX6 reads the two bits of alpha as unsigned, whatever the format says. */
function signedAlpha(b: LaneBuilder, word: Value, kind: NumericKind): Value {
  const alpha = b.withConstant(LaneOp.SShr, word, 30);
  if (kind === "sint") return alpha;
  return b.unary(LaneOp.SToF, kind === "snorm" ? b.withConstant(LaneOp.SMax, alpha, -1) : alpha);
}
