// Holds what a buffer has against what the script expects. Each function says what is wrong, or gives nothing.
import { decodeTexel } from "../job/texel.ts";
import { findFormat, isIntegerFormat } from "../pipeline/formats.ts";
import type { BufferCheck, Check, PixelCheck, Relation, ScriptBuffer, Tolerance, ValueCheck } from "./script.ts";
import { asExpected, offsetOfValue, readNumber, type ScriptNumber, viewOf } from "./values.ts";

/** Amber's defaults. */
export const EQUAL_FLOAT: Tolerance = { amount: 1e-6, isPercent: true };
export const CLOSE_PIXEL: Tolerance = { amount: 0.002, isPercent: false };
const LEVELS = 256;

type Contents = (buffer: ScriptBuffer) => Uint8Array;

export function failureOf(check: Check, contents: Contents): string | undefined {
  const bytes = contents(check.buffer);
  const failure =
    check.kind === "values"
      ? checkValues(check, bytes)
      : check.kind === "pixels"
        ? checkPixels(check, bytes)
        : checkBuffers(check, bytes, contents(check.other));
  return failure && `${check.buffer.name} ${failure}`;
}

/** A percentage is one of `reference`. */
function isClose(value: number, reference: number, { amount, isPercent }: Tolerance): boolean {
  if (Number.isNaN(value) || Number.isNaN(reference)) return Number.isNaN(value) === Number.isNaN(reference);
  return (
    value === reference || Math.abs(value - reference) <= (isPercent ? (amount / 100) * Math.abs(reference) : amount)
  );
}

function holds(actual: ScriptNumber, relation: Relation, expected: ScriptNumber, tolerance?: Tolerance): boolean {
  if (relation === "<") return actual < expected;
  if (relation === "<=") return actual <= expected;
  if (relation === ">") return actual > expected;
  if (relation === ">=") return actual >= expected;
  const isEqual = tolerance ? isClose(Number(actual), Number(expected), tolerance) : actual === expected;
  return isEqual !== (relation === "!=");
}

function checkValues(
  { type, offset, relation, expected, tolerances }: ValueCheck,
  bytes: Uint8Array,
): string | undefined {
  const view = viewOf(bytes);
  for (let i = 0; i < expected.length; i++) {
    const member = type.members[i % type.members.length];
    const at = offset + offsetOfValue(type, i);
    if (at + member.bytes > bytes.length) return `has ${bytes.length} bytes, and no value at byte ${at}`;
    const actual = readNumber(view, at, member);
    const isExact = member.kind !== "sfloat" && relation !== "~=";
    const tolerance = isExact ? undefined : (tolerances[i % type.rows] ?? tolerances[0]);
    if (holds(actual, relation, asExpected(member, expected[i]), tolerance)) continue;
    return `has ${actual} at byte ${at}, which is not ${relation} ${expected[i]}`;
  }
  return undefined;
}

function checkPixels({ buffer, area, expected, tolerances }: PixelCheck, bytes: Uint8Array): string | undefined {
  const [left, top, width, height] = area;
  const { extent, type } = buffer;
  const format = findFormat(type.format ?? "");
  if (!extent || !format || format.widths[0] === 64) return "is no image with colours";
  if (
    !(
      left >= 0 &&
      top >= 0 &&
      width >= 0 &&
      height >= 0 &&
      left + width <= extent.width &&
      top + height <= extent.height
    )
  ) {
    return `is ${extent.width} by ${extent.height}, and the area to check lies outside it`;
  }
  const texel = new Int32Array(4);
  const Numbers = !isIntegerFormat(format) ? Float32Array : format.kind === "uint" ? Uint32Array : Int32Array;
  const actual = new Numbers(texel.buffer);
  const compared = format.components.filter((component) => component < expected.length);
  const view = viewOf(bytes);
  let first: string | undefined;
  let wrong = 0;
  for (let y = top; y < top + height; y++) {
    for (let x = left; x < left + width; x++) {
      decodeTexel(format, view, (y * extent.width + x) * type.stride, texel);
      let isRight = true;
      for (const i of compared) isRight &&= isClose(expected[i], actual[i], tolerances[i] ?? tolerances[0]);
      if (isRight) continue;
      wrong++;
      first ??= `has ${shown(actual.subarray(0, expected.length))} at ${x}, ${y}, not ${shown(expected)}`;
    }
  }
  return first && `${first}; ${wrong} of ${width * height} pixels differ`;
}

function shown(channels: ArrayLike<number>): string {
  return `(${Array.from(channels, (channel) => Number(channel.toPrecision(4))).join(", ")})`;
}

function checkBuffers(
  { buffer, other, measure, tolerance }: BufferCheck,
  a: Uint8Array,
  b: Uint8Array,
): string | undefined {
  if (a.length !== b.length) return `has ${a.length} bytes, and ${other.name} has ${b.length}`;
  if (measure === "bytes") {
    const at = a.findIndex((byte, i) => byte !== b[i]);
    return at < 0 ? undefined : `has ${a[at]} at byte ${at}, where ${other.name} has ${b[at]}`;
  }
  const { type } = buffer;
  if (measure === "histogram" && (type.stride !== 4 || type.members.length !== 4))
    return "has no four bytes in a texel";
  const distance = measure === "histogram" ? histogramDistance(a, b) : rootMeanSquare(buffer, a, b);
  return distance <= tolerance ? undefined : `is ${distance} from ${other.name}, which is more than ${tolerance}`;
}

function rootMeanSquare({ type }: ScriptBuffer, a: Uint8Array, b: Uint8Array): number {
  const count = Math.floor(a.length / type.stride) * type.members.length;
  const views = [a, b].map(viewOf);
  let sum = 0;
  for (let i = 0; i < count; i++) {
    const [p, q] = views.map((view) =>
      Number(readNumber(view, offsetOfValue(type, i), type.members[i % type.members.length])),
    );
    sum += (p - q) ** 2;
  }
  return Math.sqrt(sum / count);
}

/** The earth mover's distance between the histograms of the channel where it is greatest, from 0 to 1. */
function histogramDistance(a: Uint8Array, b: Uint8Array): number {
  const distances = [0, 1, 2, 3].map((channel) => {
    const surplus = new Int32Array(LEVELS);
    for (let at = channel; at < a.length; at += 4) {
      surplus[a[at]]++;
      surplus[b[at]]--;
    }
    let carried = 0;
    let work = 0;
    for (const count of surplus) {
      carried += count;
      work += Math.abs(carried);
    }
    return work / (a.length / 4) / LEVELS;
  });
  return Math.max(...distances);
}
