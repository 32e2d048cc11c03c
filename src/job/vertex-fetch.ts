import { type Format, parseFormat } from "../pipeline/formats.ts";
import type { VertexBinding } from "../pipeline/state.ts";
import type { DrawEnvironment, VertexBatch } from "./engine.ts";
import type { Region } from "./memory.ts";
import { decodeTexel, oneBits } from "./texel.ts";

/** What feeds one location. */
interface Attribute {
  format: Format;
  binding: VertexBinding;
  data: DataView;
  /** Where the first element is in `data`, and where the buffer ends. */
  start: number;
  end: number;
  /** 4 for the second location of a long vector of 64-bit components. */
  firstWord: number;
}

const texel = new Int32Array(8);

/** Reads attributes from a draw's vertex buffers, as a fixed-function unit does. */
export class VertexFetcher {
  private readonly attributes: Attribute[] = [];

  constructor(environment: DrawEnvironment) {
    for (const binding of environment.vertexInput.bindings) this.addAttributes(binding, environment);
  }

  private addAttributes(binding: VertexBinding, { vertexInput, vertexBuffers, memory }: DrawEnvironment): void {
    const { address, size } = vertexBuffers.get(binding.binding) ?? { address: 0, size: 0 };
    const region = memory.find(address, size) as Region;
    const first = address - region.address;
    for (const { location, offset, ...given } of vertexInput.attributes) {
      if (given.binding !== binding.binding) continue;
      const format = parseFormat(given.format);
      const attribute = { format, binding, data: region.view, start: first + offset, end: first + size, firstWord: 0 };
      this.attributes[location] = attribute;
      if (format.bytes > 16) this.attributes[location + 1] = { ...attribute, firstWord: 4 };
    }
  }

  /** `word` is 4 * location + component. Past the end of the buffer, the channels that the format has read as zero. */
  fetch(batch: VertexBatch, word: number, lane: number): number {
    const { format, binding, data, start, end, firstWord } = this.attributes[word >> 2];
    const { instanceId, baseInstance } = batch;
    const { divisor = 1 } = binding;
    const instance = baseInstance + (divisor === 0 ? 0 : Math.floor(instanceId / divisor));
    const element = binding.rate === "instance" ? instance : batch.vertexIds[lane] + batch.baseVertex;
    const offset = start + (element >>> 0) * binding.stride;
    const component = firstWord + (word & 3);
    if (offset + format.bytes > end)
      return component === 3 && format.widths.length < 4 && format.widths[0] < 64 ? oneBits(format) : 0;
    texel.fill(0, 4);
    decodeTexel(format, data, offset, texel);
    return texel[component];
  }
}
