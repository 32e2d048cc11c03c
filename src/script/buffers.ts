// Sizes a script's buffers, within the limits of a job.

import { JOB_LIMITS } from "../job/limits.ts";
import { texelsInLevels } from "../job/texture.ts";
import { findFormat } from "../pipeline/formats.ts";
import type { Pipeline, ScriptAttribute, ScriptBuffer } from "./script.ts";
import type { Statement } from "./statement.ts";
import { type DataType, formatType, numericType } from "./values.ts";

export function readFormat(statement: Statement, name = statement.word("a format")): DataType {
  const format = findFormat(name);
  if (!format) throw statement.unsupported(`the format ${name}`);
  return formatType(format);
}

/** Where a level of an image starts. That past the last is its size. */
export function levelOffset({ extent, type }: ScriptBuffer, level: number): number {
  return extent ? texelsInLevels(extent, level) * type.stride : 0;
}

/** Counts what a script's buffers take together. */
export class Buffers {
  private totalBytes = 0;

  create(name: string, type: DataType): ScriptBuffer {
    return { name, type, bytes: new Uint8Array(), levels: 1 };
  }

  /** Keeps what still fits. */
  resize(buffer: ScriptBuffer, size: number, statement: Statement): void {
    if (size === buffer.bytes.length) return;
    this.totalBytes += Math.max(size - buffer.bytes.length, 0);
    if (size > JOB_LIMITS.bufferBytes || this.totalBytes > JOB_LIMITS.totalBytes) {
      throw statement.tooLarge(`${JOB_LIMITS.bufferBytes} bytes in a buffer and ${JOB_LIMITS.totalBytes} in all`);
    }
    const bytes = new Uint8Array(size);
    bytes.set(buffer.bytes.subarray(0, size));
    buffer.bytes = bytes;
  }

  shape(buffer: ScriptBuffer, extent: ScriptBuffer["extent"], statement: Statement): void {
    buffer.extent = extent;
    this.resize(buffer, levelOffset(buffer, buffer.levels), statement);
  }

  /** A target takes its size from the pipeline. */
  sizeTargets({ colors, depthBuffer, width, height }: Pipeline, statement: Statement): void {
    for (const { buffer, level } of [...Object.values(colors), { buffer: depthBuffer, level: 0 }]) {
      if (buffer)
        this.shape(buffer, { dimensions: 2, width: width << level, height: height << level, depth: 1 }, statement);
    }
  }

  /** Positions at location 0, for the draws that bring their own. */
  positions(coordinates: readonly number[], statement: Statement): ScriptAttribute {
    const buffer = this.create("positions", numericType({ kind: "sfloat", bytes: 4 }, 2, 1));
    this.resize(buffer, 4 * coordinates.length, statement);
    new Float32Array(buffer.bytes.buffer).set(coordinates);
    return { buffer, location: 0, format: "r32g32_sfloat", offset: 0, stride: 8, rate: "vertex" };
  }
}

/** Left, top, width and height in pixels, as those in clip space. */
export function toClipSpace([x, y, width, height]: readonly number[], target: Pipeline): number[] {
  return [
    (2 * x) / target.width - 1,
    (2 * y) / target.height - 1,
    (2 * width) / target.width,
    (2 * height) / target.height,
  ];
}

/** As a strip, in Amber's order. */
export function cornersOf([x, y, width, height]: readonly number[]): number[] {
  return [x, y + height, x, y, x + width, y + height, x + width, y];
}
