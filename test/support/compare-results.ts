/** Compares what two engines made of one job. */
import type { ImageContents, RunResult } from "../../src/job/job.ts";
import { decodeTexel } from "../../src/job/texel.ts";
import { isIntegerFormat, parseFormat } from "../../src/pipeline/formats.ts";
import { toFloat } from "../../src/semantics/bits.ts";

export interface Tolerance {
  /** Floats may differ by this much, times the larger of 1 and their magnitude. */
  float: number;
  /** The share of an image's texels that may differ by more: those on an edge, or at a step of the shader's. */
  texels: number;
}

const DEFAULT_TOLERANCE: Tolerance = { float: 2e-3, texels: 0.02 };
const SMALLEST_NORMAL = 2 ** -126;

/** Vulkan promises nothing of infinities and NaNs, so where the reference has one, anything goes. */
function floatsAgree(reference: number, other: number, tolerance: number): boolean {
  return !Number.isFinite(reference) || Math.abs(reference - other) <= tolerance * Math.max(1, Math.abs(reference));
}

/** A buffer's words have no types. Small integers of either sign, which are denormals and NaNs as floats, must be equal. */
function wordsAgree(reference: number, other: number, tolerance: number): boolean {
  if (reference === other) return true;
  const isInteger = (bits: number): boolean => bits !== 0 && Math.abs(bits | 0) < 2 ** 22 - 1;
  if (isInteger(reference) || isInteger(other)) return false;
  const [a, b] = [toFloat(reference), toFloat(other)];
  return (a === 0 || b === 0 || !(Math.abs(a) < SMALLEST_NORMAL)) && floatsAgree(a, b, tolerance);
}

function imageDifference(reference: ImageContents, other: ImageContents, tolerance: Tolerance): string | undefined {
  const format = parseFormat(reference.format);
  const isExact = isIntegerFormat(format);
  const step =
    format.kind === "srgb" ? 0.01 : format.kind.endsWith("norm") ? 2.02 / 2 ** Math.min(...format.widths) : 0;
  const [a, b] = [reference, other].map(({ bytes }) => ({
    view: new DataView(bytes.buffer),
    texel: new Int32Array(8),
  }));
  const count = reference.bytes.length / format.bytes;
  let [differing, first] = [0, ""];
  for (let index = 0; index < count; index++) {
    for (const { view, texel } of [a, b]) decodeTexel(format, view, index * format.bytes, texel);
    const agree = (bits: number, word: number): boolean =>
      bits === b.texel[word] ||
      (!isExact && floatsAgree(toFloat(bits), toFloat(b.texel[word]), Math.max(tolerance.float, step)));
    if (a.texel.every(agree) || differing++ > 0) continue;
    const [mine, theirs] = [a, b].map(({ texel }) =>
      [...texel.subarray(0, 4)].map((bits) => (isExact ? bits : +toFloat(bits).toPrecision(5))),
    );
    first = `texel ${index} is ${mine} and ${theirs}`;
  }
  return differing > count * tolerance.texels ? `${differing} of ${count} texels differ; ${first}` : undefined;
}

/** The first disagreement, in words, if there is one. */
export function difference(reference: RunResult, other: RunResult, tolerance = DEFAULT_TOLERANCE): string | undefined {
  for (const [name, { u32 }] of Object.entries(reference.buffers)) {
    const theirs = other.buffers[name].u32;
    const index = u32.findIndex((word, at) => !wordsAgree(word, theirs[at], tolerance.float));
    const show = (word: number): string => `0x${word.toString(16)} (${+toFloat(word).toPrecision(5)})`;
    if (index >= 0) return `${name}: word ${index} is ${show(u32[index])} and ${show(theirs[index])}`;
  }
  for (const [name, image] of Object.entries(reference.images)) {
    const found = imageDifference(image, other.images[name], tolerance);
    if (found) return `${name}: ${found}`;
  }
  return undefined;
}
