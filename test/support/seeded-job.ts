/** Builds a job around any entry point: its resources, and for a draw its vertices, targets and the other stage. */
import type { Job, JobBinding, JobDraw, JobImage } from "../../src/job/job.ts";
import type { ImageType } from "../../src/job/resources.ts";
import { ImageFlag, LaneOp, Slot } from "../../src/lane/ops.ts";
import { parseFormat } from "../../src/pipeline/formats.ts";
import { Dim, Op, StorageClass } from "../../src/spirv/enums.generated.ts";
import { enumerantName } from "../../src/spirv/grammar.ts";
import {
  type DeclaredResource,
  type ModuleFacts,
  numericKind,
  pipelineResources,
  type Varying,
} from "./module-facts.ts";
import { passThrough } from "./pass-through.ts";
import { Block, INTEGER_BOUND, type Random, seededRandom } from "./seeded-values.ts";

const TARGET_SIZE = 16;
const IMAGE_SIZE = 8;
const VERTICES = 12;
/** x, y, z and w of two triangles in perspective, one facing each way, that cover most of the target. */
const CORNERS = [
  [-0.97, -0.93, 0.2, 1],
  [1.38, -1.44, 0.6, 1.5],
  [-1.14, 1.17, 0.9, 1.25],
  [1.4, -1.3, 0.5, 1.5],
  [-1.1, 1.2, 0.3, 1.25],
  [0.83, 0.87, 0.7, 0.9],
];

export function seededJob(facts: ModuleFacts, seed: number): Job {
  return new JobBuilder(facts, seededRandom(seed)).job;
}

function vectorFormat(kind: string, width: number, length: number): string {
  return `${[..."rgba".slice(0, length)].map((channel) => channel + width).join("")}_${kind}`;
}

/** The Vulkan name of a SPIR-V image format, such as Rgba16Snorm. */
function storageFormat(name: string): string {
  const packed = { R11fG11fB10f: "b10g11r11_ufloat", Rgb10A2: "a2b10g10r10_unorm", Rgb10a2ui: "a2b10g10r10_uint" }[
    name
  ];
  if (packed) return `${packed}_pack32`;
  const [, channels, width, suffix] = name.match(/^(\D+)(\d+)(.*)$/) ?? [];
  return vectorFormat(
    { f: "sfloat", Snorm: "snorm", i: "sint", ui: "uint" }[suffix] ?? "unorm",
    Number(width),
    channels.length,
  );
}

class JobBuilder {
  readonly job: Job & Required<Pick<Job, "buffers" | "images" | "samplers" | "addresses">>;
  /** The bindings of images and samplers that take part in a depth comparison. */
  private readonly comparing = new Set<string>();
  private readonly written = new Set<number>();

  constructor(
    private readonly facts: ModuleFacts,
    private readonly random: Random,
  ) {
    this.job = { buffers: {}, images: {}, samplers: {}, addresses: [], stepLimit: 1_000_000 };
    this.readCode();
    for (const resource of pipelineResources([facts])) {
      for (let element = 0; element < (resource.count || INTEGER_BOUND); element++) this.addResource(resource, element);
    }
    const blocks = facts
      .variables(StorageClass.PushConstant)
      .map(({ typeId }) => new Block(random).fill(facts, typeId));
    const [push] = blocks.sort((a, b) => b.bytes.length - a.bytes.length);
    if (push) this.job.pushConstants = { u8: this.withPointers("pushConstants", push) };
    const { stage } = facts.shader;
    if (stage === "compute")
      Object.assign(this.job, { shader: facts.bytes, entry: facts.entry.name, groups: [1, 1, 1] });
    else this.job.draws = [stage === "vertex" ? this.vertexDraw() : this.fragmentDraw()];
  }

  private readCode(): void {
    const { code, order, resources } = this.facts.shader;
    for (const inst of order) {
      if (code.opcode(inst) === LaneOp.Output) this.written.add(code.immediate(inst));
      if (code.opcode(inst) !== LaneOp.Image || !(code.flags(inst) & ImageFlag.Compare)) continue;
      for (const operand of [0, 1]) {
        const resource = resources[code.immediate(code.operand(code.operand(inst, operand), 0))];
        this.comparing.add(`${resource.set} ${resource.binding}`);
      }
    }
  }

  /** Every pointer to a type leads to the same buffer. */
  private withPointers(name: string, block: Block): Uint8Array {
    for (const { offset, typeId } of block.pointers) {
      const of = `pointee${typeId}`;
      this.job.addresses.push({ in: name, offset, of });
      if (this.job.buffers[of]) continue;
      this.job.buffers[of] = {};
      this.job.buffers[of] = { u8: this.withPointers(of, new Block(this.random).fill(this.facts, typeId)) };
    }
    return block.bytes;
  }

  private addResource({ set, binding, type, typeId }: DeclaredResource, element: number): void {
    const name = `s${set}b${binding}e${element}`;
    const place: JobBinding = { set, binding, element };
    const compares = this.comparing.has(`${set} ${binding}`);
    const sampler = {
      filter: "linear",
      wrap: binding & 1 ? "mirroredRepeat" : "repeat",
      compare: compares ? "less" : undefined,
    } as const;
    if (type === "uniformBuffer" || type === "storageBuffer") {
      this.job.buffers[name] = {
        ...place,
        u8: this.withPointers(name, new Block(this.random).fill(this.facts, typeId)),
      };
    } else if (type === "sampler") {
      this.job.samplers[name] = { ...place, ...sampler };
    } else {
      const image = this.image(typeId, compares);
      if (type.endsWith("TexelBuffer")) {
        this.job.buffers[name] = { ...place, format: image.format, u8: this.rawTexels(image.format as string, 256) };
        return;
      }
      const isCombined = type === "combinedImageSampler";
      if (isCombined)
        this.job.samplers[name] = { ...sampler, filter: image.format?.endsWith("int") ? "nearest" : "linear" };
      this.job.images[name] = { ...place, ...image, sampler: isCombined ? name : undefined };
    }
  }

  private rawTexels(name: string, count: number): Uint8Array {
    const { kind, widths, bytes } = parseFormat(name);
    if (kind !== "sfloat" && !kind.endsWith("int"))
      return Uint8Array.from({ length: count * bytes }, () => this.random() * 112);
    const block = new Block(this.random);
    for (let offset = 0; offset < count * bytes; offset += Math.ceil(widths[0] / 8))
      block.number(offset, kind as Varying["kind"], widths[0]);
    return block.bytes.slice(0, count * bytes);
  }

  /** Images have one level, because Vulkan lets a driver estimate the level of detail loosely. */
  private image(typeId: number, compares: boolean): JobImage {
    const { facts } = this;
    const outer = facts.definition(typeId);
    const [, sampledType, dim, , arrayed, multisampled, , declared] = (
      outer.op === Op.TypeImage ? outer : facts.definition(outer.operands[1])
    ).operands;
    const scalar = facts.definition(sampledType);
    const plain =
      scalar.operands[1] === 64 ? vectorFormat(numericKind(scalar), 64, 1) : vectorFormat(numericKind(scalar), 32, 4);
    const format = compares ? "d32_sfloat" : declared ? storageFormat(enumerantName("ImageFormat", declared)) : plain;
    const type = `${["1d", "2d", "3d", "cube"][dim] ?? "2d"}${arrayed ? "Array" : ""}` as ImageType;
    const width = dim === Dim.SubpassData ? TARGET_SIZE : IMAGE_SIZE;
    const height = type.startsWith("1d") ? 1 : width;
    const depth = type === "3d" ? 4 : 1;
    const layers = (dim === Dim.Cube ? 6 : 1) * (arrayed ? 2 : 1);
    const samples = multisampled ? 4 : 1;
    return {
      type,
      format,
      width,
      height,
      depth,
      layers,
      samples,
      u8: this.rawTexels(format, width * height * depth * layers * samples),
    };
  }

  /** Interleaved attributes. `positions` are the values of the last one. */
  private vertices(
    inputs: Varying[],
    count: number,
    positions?: number[][],
  ): Pick<JobDraw, "vertexBindings" | "attributes" | "count"> {
    const locations = [
      ...new Map(inputs.toSorted((a, b) => a.component - b.component).map((input) => [input.location, input])).values(),
    ];
    const stride = 32 * locations.length;
    const block = new Block(this.random);
    const attributes = locations.map(({ location, component, kind, width, length }, index) => {
      const [bits, channels] = width === 64 ? [64, component / 2 + length] : [32, component + length];
      for (let vertex = 0; vertex < count; vertex++) {
        for (let channel = 0; channel < channels; channel++) {
          const given = location === inputs.at(-1)?.location ? positions?.[vertex][channel] : undefined;
          block.number(vertex * stride + index * 32 + (channel * bits) / 8, kind, bits, given);
        }
      }
      return { location, binding: 0, offset: index * 32, format: vectorFormat(kind, bits, channels) };
    });
    this.job.buffers.vertices = { u8: block.bytes, size: Math.max(stride * count, 16) };
    return { vertexBindings: [{ binding: 0, buffer: "vertices", stride }], attributes, count };
  }

  /** A target that takes only the components that the shader writes, since the others are undefined. */
  private target(index: number, { location, kind }: Varying, firstComponent = 0): { image: string; write: string } {
    const image = `color${index}`;
    this.job.images[image] = {
      format: vectorFormat(kind, 32, 4),
      width: TARGET_SIZE,
      height: TARGET_SIZE,
      clear: [9, 9, 9, 9],
    };
    const write = [..."rgba"].filter(
      (_, channel) => firstComponent + channel < 4 && this.written.has(location * 4 + firstComponent + channel),
    );
    return { image, write: write.join("") };
  }

  private depthTarget(): JobDraw["depth"] {
    this.job.images.depth = { format: "d32_sfloat", width: TARGET_SIZE, height: TARGET_SIZE, clear: 1 };
    return { image: "depth", compare: "always" };
  }

  /** The position shows in coverage and depth, and the first eight other outputs in a target each. */
  private vertexDraw(): JobDraw {
    const { facts } = this;
    const outputs = facts
      .varyings(StorageClass.Output)
      .filter(({ width }) => width === 32)
      .slice(0, 8);
    const hasPosition = [0, 1, 2, 3].every((component) => this.written.has(Slot.Position * 4 + component));
    return {
      vertex: facts.bytes,
      vertexEntry: facts.entry.name,
      fragment: passThrough(
        "Fragment",
        outputs.map((from, location) => ({ from, to: { ...from, location, component: 0 } })),
      ),
      ...this.vertices(facts.varyings(StorageClass.Input), VERTICES),
      instances: hasPosition ? 2 : 0,
      colors: outputs.map((output, index) => {
        const { image, write } = this.target(index, output, output.component);
        return { image, write: write.replace(new RegExp(`[-${"rgba".slice(output.length)}]`, "g"), "") };
      }),
      depth: this.depthTarget(),
    };
  }

  private fragmentDraw(): JobDraw {
    const { facts } = this;
    const inputs = facts.varyings(StorageClass.Input).filter(({ width }) => width === 32);
    const position: Varying = { location: inputs.length, component: 0, kind: "sfloat", width: 32, length: 4 };
    const attributes = [...inputs.map((input, location) => ({ ...input, location, component: 0 })), position];
    const outputs = facts.varyings(StorageClass.Output).filter(({ location }) => location < 8);
    const colors = Array.from({ length: Math.max(-1, ...outputs.map(({ location }) => location)) + 1 }, (_, index) => {
      const output = outputs.find(({ location }) => location === index);
      return output ? this.target(index, output) : null;
    });
    return {
      vertex: passThrough(
        "Vertex",
        attributes.map((from, index) => ({ from, to: inputs[index] ?? "position" })),
      ),
      fragment: facts.bytes,
      fragmentEntry: facts.entry.name,
      ...this.vertices(attributes, CORNERS.length, CORNERS),
      colors,
      depth: this.depthTarget(),
    };
  }
}
