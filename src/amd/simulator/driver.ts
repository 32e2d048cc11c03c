// What a Vulkan driver does before a launch: it builds tables in memory, and works out the user SGPRs.

import { type DrawEnvironment, type Environment, resourcesAt } from "../../job/engine.ts";
import { addressHigh, type Region } from "../../job/memory.ts";
import type { Resource } from "../../job/resources.ts";
import { isDynamic } from "../../machine/descriptor-layout.ts";
import type { DescriptorType } from "../../pipeline/state.ts";
import { type Chip, Feature } from "../isa/chip.ts";
import { type AmdProgram, ATTRIBUTE_RING_OFFSET, type PlacedBinding, type ScalarArgument } from "../program.ts";
import { packBuffer, packImage, packSampler, SWIZZLE_ENABLE } from "./descriptors.ts";

const BUFFER_DESCRIPTOR_BYTES = 16;
const COMBINED_SAMPLER_WORD = 20;
/** A driver's tables are parts of larger allocations, so a wide load near the end of one is harmless. */
const TABLE_PADDING = 64;

/** The attribute ring interleaves the parameters of this many vertices. */
export const RING_INDEX_STRIDE = 32;
const RING_WORDS = 0x2400;
/** Elements of 16 bytes; four floats in order, with that index stride. The shader adds the stride. */
const RING_SWIZZLE = 3 << 30;
const RING_FORMAT = 0x0043ffac;

/** The values that change from one launch to the next. */
export interface LaunchValues {
  baseVertex?: number;
  baseInstance?: number;
  groups?: readonly number[];
}

export class Driver {
  /** By name. */
  private readonly tables = new Map<string, Region>();

  constructor(
    private readonly chip: Chip,
    private readonly program: AmdProgram,
    private readonly environment: Environment | DrawEnvironment,
    private readonly scratchAddress: number,
  ) {}

  /** The words of a user argument; none for one that the hardware supplies. */
  argumentWords(argument: ScalarArgument, launch: LaunchValues): number[] {
    switch (argument.kind) {
      case "scratch": {
        const words = [this.scratchAddress | 0, addressHigh(this.scratchAddress) | SWIZZLE_ENABLE];
        return this.program.stage === "compute"
          ? words
          : this.widePointer(this.table("the ring table", () => this.withAttributeRing(words)));
      }
      case "workgroupCountValues":
        return [...(launch.groups ?? [])];
      case "workgroupCount": {
        const counts = this.table("the workgroup counts", () => [0, 0, 0]);
        counts.words.set(launch.groups ?? []);
        return this.widePointer(counts);
      }
      case "vertexBuffers":
        return [this.table("the vertex buffer table", () => this.vertexBufferWords()).address];
      case "descriptorSet":
        return [this.descriptorSet(argument.set).address];
      case "descriptorSetTable":
        return [this.table("the table of descriptor sets", () => this.setPointers()).address];
      case "pushConstants":
        return [this.pushConstants().address];
      case "pushConstantWord":
        return [this.pushConstants().words[argument.word] ?? 0];
      case "baseVertex":
      case "baseInstance":
        return [launch[argument.kind] ?? 0];
      case "drawIndex":
      case "viewIndex":
        return [0];
      default:
        return [];
    }
  }

  attributeRing(): Region {
    return this.table("the attribute ring", () => new Array(RING_WORDS));
  }

  private withAttributeRing(words: number[]): number[] {
    if (!(this.chip.features & Feature.PrimitiveStage)) return words;
    const { address } = this.attributeRing();
    const gap = new Array(ATTRIBUTE_RING_OFFSET / 4 - words.length);
    return words.concat(gap, [address | 0, addressHigh(address) | RING_SWIZZLE, 4 * RING_WORDS, RING_FORMAT]);
  }

  private widePointer({ address }: Region): number[] {
    return [address, addressHigh(address)];
  }

  /** Builds a table on first use, where a 32-bit pointer reaches it: its words, holes being zero, and its descriptors. */
  private table(name: string, build: () => ArrayLike<number>, bindings: () => PlacedBinding[] = () => []): Region {
    let region = this.tables.get(name);
    if (region) return region;
    const words = build();
    const arrays = this.arraysOf(bindings());
    const bytes = Math.max(4 * words.length, ...arrays.map(({ offset, count, stride }) => offset + count * stride));
    region = this.environment.memory.allocate(name, bytes + TABLE_PADDING, this.program.addressHigh);
    region.words.set(words);
    // Only what the job binds is written, since an array may be declared with millions of elements.
    for (const { type, offset, stride, elements } of arrays) {
      for (const [element, resource] of elements.entries())
        region.words.set(descriptorWords(this.chip, type, resource ?? {}), (offset + element * stride) / 4);
    }
    this.tables.set(name, region);
    return region;
  }

  private descriptorSet(set: number): Region {
    const bindings = (): PlacedBinding[] =>
      this.program.descriptors.filter((placed) => placed.set === set && !isDynamic(placed));
    return this.table(`descriptor set ${set}`, () => [], bindings);
  }

  private setPointers(): number[] {
    const pointers: number[] = [];
    for (const { set } of this.program.descriptors) pointers[set] = this.descriptorSet(set).address;
    return pointers;
  }

  private pushConstants(): Region {
    const build = (): Int32Array => {
      const words = new Int32Array(Math.ceil(this.program.pushConstantBytes / 4));
      new Uint8Array(words.buffer).set(this.environment.pushConstants.subarray(0, words.byteLength));
      return words;
    };
    return this.table("the push constants", build, () => this.program.descriptors.filter(isDynamic));
  }

  private arraysOf(bindings: PlacedBinding[]): (PlacedBinding & { elements: (Resource | undefined)[] })[] {
    const lastOffset = Math.max(...bindings.map(({ offset }) => offset));
    return bindings.map((placed) => {
      const elements = resourcesAt(this.environment, placed.set, placed.binding);
      // The last binding of a set may be longer than the layout says, as with a variable descriptor count.
      const count = placed.offset === lastOffset ? Math.max(placed.count, elements.length) : placed.count;
      return { ...placed, count, elements: elements.slice(0, count) };
    });
  }

  private vertexBufferWords(): number[] {
    const { environment } = this;
    if (!("vertexBuffers" in environment)) return [];
    return (this.program.vertex?.vertexBuffers ?? []).flatMap((binding) => {
      const view = environment.vertexBuffers.get(binding);
      const stride = environment.vertexInput.bindings.find((given) => given.binding === binding)?.stride ?? 0;
      return view
        ? packBuffer(this.chip, { address: view.address, size: view.size }, stride)
        : Array(BUFFER_DESCRIPTOR_BYTES / 4).fill(0);
    });
  }
}

/** What the resource lacks stays a null descriptor, and so does every FMASK. */
function descriptorWords(chip: Chip, type: DescriptorType, { buffer, image, sampler }: Resource): number[] {
  if (type === "sampler") return sampler ? packSampler(sampler) : [];
  if (type.endsWith("TexelBuffer")) return buffer ? packBuffer(chip, buffer) : [];
  if (type.includes("Buffer")) return buffer ? packBuffer(chip, { address: buffer.address, size: buffer.size }) : [];
  const words = image ? packImage(chip, image, type === "storageImage") : [];
  if (type !== "combinedImageSampler" || !sampler) return words;
  words.length = COMBINED_SAMPLER_WORD;
  return words.concat(packSampler(sampler));
}
