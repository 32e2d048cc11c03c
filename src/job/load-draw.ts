// The vertex input and fixed-function state of a job's draw.
import { isIntegerFormat } from "../pipeline/formats.ts";
import type { VertexAttribute, VertexBinding } from "../pipeline/state.ts";
import {
  BLEND_FACTORS,
  BLEND_OPERATIONS,
  type BlendEquation,
  type ColorTarget,
  CULL_MODES,
  type DepthTarget,
  type DrawState,
  FRONT_FACES,
  POLYGON_MODES,
  TOPOLOGIES,
  type Viewport,
} from "./draw-state.ts";
import { type DrawEnvironment, MAX_COLOR_TARGETS } from "./engine.ts";
import { type Field, INT32_MAX } from "./field.ts";
import { JOB_LIMITS } from "./limits.ts";
import type { Region } from "./memory.ts";
import { type BufferView, COMPARISONS } from "./resources.ts";
import type { Texture } from "./texture.ts";

export const DRAW_STATE_KEYS = [
  "vertexBindings",
  "attributes",
  "indices",
  "count",
  "baseVertex",
  "instances",
  "baseInstance",
  "topology",
  "primitiveRestart",
  "polygonMode",
  "viewport",
  "cull",
  "frontFace",
  "colors",
  "blendConstants",
  "depth",
] as const;
type DrawFields = Record<(typeof DRAW_STATE_KEYS)[number], Field>;

export function readVertexInput(
  fields: DrawFields,
  buffers: ReadonlyMap<string, Region>,
): Pick<DrawEnvironment, "vertexInput" | "vertexBuffers"> {
  const vertexBuffers = new Map<number, BufferView>();
  const bindings = fields.vertexBindings.items().map((item): VertexBinding => {
    const entry = item.members(["binding", "buffer", "offset", "stride", "rate", "divisor"]);
    const binding = entry.binding.integer(0, JOB_LIMITS.vertexBindings - 1);
    if (vertexBuffers.has(binding)) throw entry.binding.error("overlap", `repeats binding ${binding}`);
    const { address, bytes } = entry.buffer.lookUp(buffers, "buffers");
    const offset = entry.offset.or(0).integer(0, bytes.length);
    vertexBuffers.set(binding, { address: address + offset, size: bytes.length - offset });
    const rate = entry.rate.or("vertex").oneOf(["vertex", "instance"]);
    if (rate === "vertex" && entry.divisor.given) throw entry.divisor.error("conflict", 'needs the rate "instance"');
    const divisor = entry.divisor.or(1).integer(0, INT32_MAX);
    return { binding, stride: entry.stride.integer(0, JOB_LIMITS.vertexStride), rate, divisor };
  });
  const locations = new Set<number>();
  const attributes = fields.attributes.items().map((item): VertexAttribute => {
    const entry = item.members(["location", "binding", "offset", "format"]);
    const location = entry.location.integer(0, JOB_LIMITS.locations - 1);
    const format = entry.format.format();
    if (format.aspect !== "color") throw entry.format.expected("a colour format");
    // A vector of three or four doubles goes on into the next location.
    for (const taken of format.bytes > 16 ? [location, location + 1] : [location]) {
      if (locations.has(taken)) throw entry.location.error("overlap", `repeats location ${taken}`);
      locations.add(taken);
    }
    const binding = entry.binding.integer(0, JOB_LIMITS.vertexBindings - 1);
    if (!vertexBuffers.has(binding)) {
      throw entry.binding.error("unknown-name", `is ${binding}, which is not in ${fields.vertexBindings.path}`);
    }
    return { location, binding, offset: entry.offset.or(0).integer(0, JOB_LIMITS.bufferBytes), format: format.name };
  });
  return { vertexInput: { bindings, attributes }, vertexBuffers };
}

export function readDrawState(
  fields: DrawFields,
  buffers: ReadonlyMap<string, Region>,
  images: ReadonlyMap<string, Texture>,
): DrawState {
  const targets: Texture[] = [];
  const target = (field: Field, aspect: "color" | "depth"): Texture => readTarget(field, aspect, images, targets);
  const colors = fields.colors.items(MAX_COLOR_TARGETS).map((item) => readColorTarget(item, target));
  const depth = fields.depth.given ? readDepthTarget(fields.depth, target) : undefined;
  if (targets.length === 0) throw fields.colors.error("missing-field", "names no image, and there is no depth target");
  const { width, height } = targets[0].view;

  const indices = fields.indices.given ? readIndices(fields.indices, buffers) : undefined;
  const count = fields.count
    .or(indices?.length)
    .integer(0, Math.min(indices?.length ?? INT32_MAX, JOB_LIMITS.vertices));
  const blendConstants = fields.blendConstants.or([0, 0, 0, 0]).items(4);
  if (blendConstants.length !== 4) throw fields.blendConstants.error("wrong-size", "must have four values");
  return {
    indices,
    count,
    baseVertex: fields.baseVertex.or(0).integer(indices ? -INT32_MAX : 0, INT32_MAX),
    instances: fields.instances.or(1).integer(0, Math.floor(JOB_LIMITS.vertices / Math.max(count, 1))),
    baseInstance: fields.baseInstance.or(0).integer(0, INT32_MAX),
    topology: fields.topology.or("triangleList").oneOf(TOPOLOGIES),
    primitiveRestart: fields.primitiveRestart.or(false).boolean(),
    polygonMode: fields.polygonMode.or("fill").oneOf(POLYGON_MODES),
    viewport: readViewport(fields.viewport, width, height),
    cull: fields.cull.or("none").oneOf(CULL_MODES),
    frontFace: fields.frontFace.or("counterClockwise").oneOf(FRONT_FACES),
    width,
    height,
    colors,
    blendConstants: blendConstants.map((item) => item.number()),
    depth,
  };
}

type TargetReader = (field: Field, aspect: "color" | "depth") => Texture;

/** Checks an image against the draw's other `targets`, and adds it to them. */
function readTarget(field: Field, aspect: string, images: ReadonlyMap<string, Texture>, targets: Texture[]): Texture {
  const texture = field.lookUp(images, "images");
  const { type, samples, format, swizzle, width, height } = texture.view;
  const first = targets[0]?.view ?? texture.view;
  const refuse = (problem: string): Error => field.error("bad-target", `cannot be a ${aspect} target: ${problem}`);
  if (type !== "2d" || samples > 1) throw refuse("only a 2d image with one sample can");
  if (format.aspect !== aspect || format.widths[0] === 64) throw refuse(`its format is ${format.name}`);
  if (swizzle.some((source, component) => source !== component)) throw refuse("it has a swizzle");
  if (targets.includes(texture)) throw refuse("it is one already");
  if (width !== first.width || height !== first.height) {
    throw refuse(`it is ${width} by ${height}, and the first target is ${first.width} by ${first.height}`);
  }
  targets.push(texture);
  return texture;
}

function readColorTarget(field: Field, target: TargetReader): ColorTarget | undefined {
  if (field.value === null) return undefined;
  if (typeof field.value === "string") return { texture: target(field, "color"), writeMask: 15 };
  const fields = field.members(["image", "blend", "write"]);
  const texture = target(fields.image, "color");
  const letters = fields.write.or("rgba").matching(/^r?g?b?a?$/, "some of the letters rgba, in that order");
  const writeMask = [...letters].reduce((mask, letter) => mask | (1 << "rgba".indexOf(letter)), 0);
  if (!fields.blend.given) return { texture, writeMask };
  if (isIntegerFormat(texture.view.format)) throw fields.blend.error("conflict", "cannot apply to an integer format");
  const { color, alpha } = fields.blend.members(["color", "alpha"]);
  return { texture, writeMask, blend: { color: readEquation(color), alpha: readEquation(alpha.or(color.value)) } };
}

function readEquation(field: Field): BlendEquation {
  const { src, dst, op } = field.members(["src", "dst", "op"]);
  return {
    src: src.or("one").oneOf(BLEND_FACTORS),
    dst: dst.or("zero").oneOf(BLEND_FACTORS),
    op: op.or("add").oneOf(BLEND_OPERATIONS),
  };
}

function readDepthTarget(field: Field, target: TargetReader): DepthTarget {
  const { image, compare, write, clamp, bias } = field.members(["image", "compare", "write", "clamp", "bias"]);
  const parts = bias.given ? bias.members(["constant", "slope", "clamp"]) : undefined;
  return {
    texture: target(image, "depth"),
    compare: compare.or("less").oneOf(COMPARISONS),
    write: write.or(true).boolean(),
    clamp: clamp.or(false).boolean(),
    bias: parts && {
      constant: parts.constant.or(0).number(),
      slope: parts.slope.or(0).number(),
      clamp: parts.clamp.or(0).number(),
    },
  };
}

function readIndices(field: Field, buffers: ReadonlyMap<string, Region>): Uint16Array | Uint32Array {
  const fields = field.members(["buffer", "type", "offset"]);
  const { bytes } = fields.buffer.lookUp(buffers, "buffers");
  const size = fields.type.oneOf(["u16", "u32"]) === "u16" ? 2 : 4;
  const offset = fields.offset.or(0).integer(0, bytes.length);
  if (offset % size !== 0) throw fields.offset.expected(`a multiple of ${size}`);
  const length = Math.floor((bytes.length - offset) / size);
  return size === 2 ? new Uint16Array(bytes.buffer, offset, length) : new Uint32Array(bytes.buffer, offset, length);
}

function readViewport(field: Field, width: number, height: number): Viewport {
  const fields = field.or({}).members(["x", "y", "width", "height", "minDepth", "maxDepth"]);
  const most = JOB_LIMITS.imageSize;
  return {
    x: fields.x.or(0).number(-most, most),
    y: fields.y.or(0).number(-most, most),
    width: fields.width.or(width).number(0, most),
    height: fields.height.or(height).number(-most, most),
    minDepth: fields.minDepth.or(0).number(0, 1),
    maxDepth: fields.maxDepth.or(1).number(0, 1),
  };
}
