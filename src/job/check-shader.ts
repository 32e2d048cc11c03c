// Holds a job against what its shaders use, so that every engine refuses the same jobs in the same words.
import { ShaderError } from "../base/errors.ts";
import type { Value } from "../ir/code.ts";
import { Access, ImageDim, ImageFlag, imageDimOf, LaneOp, Slot, Space, spaceOf } from "../lane/ops.ts";
import type { LaneShader, LocationType } from "../lane/shader.ts";
import { type Format, isIntegerFormat, parseFormat } from "../pipeline/formats.ts";
import type { DescriptorType } from "../pipeline/state.ts";
import { type Environment, resourcesAt } from "./engine.ts";
import type { JobShader, LoadedDraw } from "./load.ts";
import type { ImageView, Resource } from "./resources.ts";
import { describeResource } from "./resources.ts";

/** The least that serves a descriptor type. */
export function needs(type: DescriptorType): { what: string; fits: (resource: Resource) => unknown } {
  if (type === "sampler") return { what: "a sampler", fits: ({ sampler }) => sampler };
  if (type === "combinedImageSampler")
    return { what: "an image with a sampler", fits: ({ image, sampler }) => image && sampler };
  if (type.endsWith("TexelBuffer")) return { what: "a buffer with a format", fits: ({ buffer }) => buffer?.format };
  if (type.includes("Buffer"))
    return { what: "a buffer without a format", fits: ({ buffer }) => buffer && !buffer.format };
  return { what: "an image", fits: ({ image }) => image };
}

function mismatch(code: string, message: string, shader: LaneShader, origin: number): ShaderError {
  return new ShaderError({ code: `job/${code}`, message, at: shader.locate(origin) });
}

/** Only what the shader's live code uses has to be there. */
export function checkResources(shader: LaneShader, { path }: JobShader, environment: Environment): void {
  const { code } = shader;
  for (const inst of shader.order) {
    const op = code.opcode(inst);
    if (op === LaneOp.Handle) checkHandle(shader, inst, path, environment);
    else if (op === LaneOp.Image) checkImage(shader, inst, path, environment);
    else if (op === LaneOp.Load && spaceOf(code.flags(inst)) === Space.Push) {
      const end = code.immediate(inst) + (code.flags(inst) & (Access.Byte | Access.Short) ? 1 : code.type(inst) * 4);
      const given = environment.pushConstants.length;
      if (end <= given) continue;
      const message = `${path} reads ${shader.pushConstantBytes} bytes of push constants, but pushConstants gives ${given}`;
      throw mismatch("missing-push-constants", message, shader, code.origin(inst));
    }
  }
}

function checkHandle(shader: LaneShader, handle: Value, path: string, environment: Environment): void {
  const { code } = shader;
  const { set, binding, type, count, origin } = shader.resources[code.immediate(handle)];
  const elements = resourcesAt(environment, set, binding);
  const index = code.operand(handle, 0);
  const element = code.opcode(index) === LaneOp.Const ? code.immediate(index) : undefined;
  const bound = element === undefined ? elements.at(-1) : elements[element];
  const { what, fits } = needs(type);
  if (bound && fits(bound)) return;
  const place = `set ${set}, binding ${binding}${count === 1 || element === undefined ? "" : `, element ${element}`}`;
  const message = `${path} needs ${what} at ${place}, where the job has ${bound ? describeResource(bound) : "nothing"}`;
  throw mismatch(bound ? "wrong-resource" : "missing-binding", message, shader, origin);
}

function checkImage(shader: LaneShader, inst: Value, path: string, environment: Environment): void {
  const { code } = shader;
  const flags = code.flags(inst);
  const handle = code.operand(code.operand(inst, 0), 0);
  if (code.opcode(handle) !== LaneOp.Handle) return;
  const { set, binding, count, origin } = shader.resources[code.immediate(handle)];
  // Variables of several types may share an array, each using its own elements.
  const image = count === 1 ? resourcesAt(environment, set, binding)[0]?.image : undefined;
  const dim = imageDimOf(flags);
  const isMultisampled = (flags & ImageFlag.Multisampled) !== 0;
  if (!image || (dimOf(image) === dim && image.samples > 1 === isMultisampled)) return;
  const wanted = `${isMultisampled ? "multisampled " : ""}${["1d", "2d", "3d", "cube"][dim]}`;
  const given = `${image.samples > 1 ? "multisampled " : ""}${image.type}`;
  const message = `${path} needs a ${wanted} image at set ${set}, binding ${binding}, where the job has a ${given} one`;
  throw mismatch("wrong-resource", message, shader, origin);
}

function dimOf({ type }: ImageView): ImageDim {
  if (type.startsWith("cube")) return ImageDim.Cube;
  return type === "3d" ? ImageDim.Volume : type.startsWith("1d") ? ImageDim.Line : ImageDim.Plane;
}

/** Attributes and colour targets must be there, and of the kind of number that the shaders take them for. */
export function checkDrawInterface(
  vertex: LaneShader,
  fragment: LaneShader,
  { path, environment, state }: LoadedDraw,
): void {
  const { code } = vertex;
  const formats: Format[] = [];
  environment.vertexInput.attributes.forEach(({ location, format: name }, index) => {
    const format = parseFormat(name);
    formats[location] = format;
    if (format.bytes > 16) formats[location + 1] = format;
    checkKind(vertex.attributes, location, format, `${path}.attributes[${index}]`);
  });
  for (const inst of vertex.order) {
    const location = code.immediate(inst) >> 2;
    if (code.opcode(inst) !== LaneOp.Attribute || formats[location]) continue;
    const message = `${path}.vertex reads location ${location}, which ${path}.attributes lacks`;
    throw mismatch("missing-attribute", message, vertex, code.origin(inst));
  }
  if (state.topology === "pointList" || state.polygonMode === "point") refusePointCoord(fragment, path);
  state.colors.forEach((target, location) => {
    if (target) checkKind(fragment.colors, location, target.texture.view.format, `${path}.colors[${location}]`);
  });
}

function refusePointCoord(shader: LaneShader, path: string): void {
  const { code, order } = shader;
  const read = order.find(
    (inst) => code.opcode(inst) === LaneOp.Interpolate && code.immediate(inst) >> 2 === Slot.PointCoord,
  );
  if (read === undefined) return;
  const message = `${path}.fragment reads PointCoord, which a job's points lack`;
  throw new ShaderError({ code: "unsupported/point-coord", message, at: shader.locate(code.origin(read)) });
}

function checkKind(declared: readonly LocationType[], location: number, format: Format, path: string): void {
  const type = declared.find((candidate) => candidate.location === location);
  if (!type || ((type.kind !== "float") === isIntegerFormat(format) && type.wide === (format.widths[0] === 64))) return;
  const kind = `${type.wide ? "64-bit " : ""}${type.kind === "float" ? "floats" : "integers"}`;
  const message = `${path} has the format ${format.name}, but the shader has ${kind} at location ${location}`;
  throw new ShaderError({ code: "job/wrong-format", message });
}
