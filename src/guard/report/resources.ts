// Tells what was wrong with an index, a descriptor or a texel.

import { joinWords } from "../../semantics/bits.ts";
import {
  BINDING_TABLE,
  DESCRIPTOR_FAULTS,
  DESCRIPTOR_MASKS,
  DESCRIPTOR_TYPES,
  DescriptorDetail,
} from "../descriptor/layout.ts";
import { hex } from "../host/check.ts";
import type { LogEntry } from "../host/faults.ts";
import { ImageDetail, ImageFault } from "../image/layout.ts";
import { INDEX_APPLIED_ELSEWHERE, IndexDetail } from "../index/layout.ts";
import type { Explanation } from "./fault.ts";
import { accessName, counted, quoted } from "./words.ts";

export interface ResourceFacts {
  /** Of an array of values or of descriptors. The message has a 64-bit index exactly. */
  index?: number;
  length?: number;
  descriptor?: {
    set: number;
    binding: number;
    faultBits: number;
    wantedMask: number;
    slotMask: number;
    cookie: number;
  };
  /** Of an image. */
  coordinate?: number[];
  size?: number[];
  sample?: number;
}

type Told = Explanation & ResourceFacts & { variable?: string };

function placeInArray(index: bigint, length: number, array: string, element: string): string {
  if (length === 0) return `in ${array}, which is empty`;
  const side = index < 0n ? "before the start" : "past the end";
  return `${side} of ${array} (${counted(length, element)}, so 0 to ${length - 1})`;
}

export function explainIndex({ site, reason, details }: LogEntry): Told {
  const index = BigInt.asIntN(64, joinWords(details[IndexDetail.IndexLow], details[IndexDetail.IndexHigh]));
  const length = details[IndexDetail.Length];
  const variable = site.facts?.[`array${reason}`]?.toString() ?? site.variable;
  const name = quoted(variable, site.instruction?.includes("OpVector") ? "the vector" : "the array");
  const array = reason === INDEX_APPLIED_ELSEWHERE ? `the array that ${name} points into` : name;
  const message = `${accessName(site)} at index ${index}, ${placeInArray(index, length, array, "element")}`;
  return { reason: "out-of-bounds", message, variable, index: Number(index), length };
}

export function explainImage({ site, reason, details }: LogEntry): Told {
  const axes = Number(site.facts?.axes ?? 3);
  const coordinate = details.slice(ImageDetail.X, ImageDetail.X + axes).map((word) => word | 0);
  const size = details.slice(ImageDetail.Width, ImageDetail.Width + axes);
  const start = `${accessName(site)} at texel (${coordinate.join(", ")})`;
  const image = quoted(site.variable, "the image");
  if (reason === ImageFault.NoSuchSample) {
    const sample = details[ImageDetail.Sample] | 0;
    return {
      reason: "no-such-sample",
      message: `${start} of ${image}, which has no sample ${sample}`,
      coordinate,
      size,
      sample,
    };
  }
  return { reason: "out-of-bounds", message: `${start}, outside ${image} (${size.join(" x ")})`, coordinate, size };
}

export function explainDescriptor({ site, reason, details }: LogEntry): Told {
  const index = details[DescriptorDetail.Index] | 0;
  const length = details[DescriptorDetail.Count];
  const wantedMask = details[DescriptorDetail.WantedMask];
  const slotMask = details[DescriptorDetail.SlotMask];
  const cookie = details[DescriptorDetail.Cookie];
  const place = details[DescriptorDetail.DirectoryRow] - 1;
  const set = place % BINDING_TABLE.sets;
  const binding = Math.floor(place / BINDING_TABLE.sets);
  const array = `${quoted(site.variable, "the array")} at set ${set}, binding ${binding}`;
  const causes: [reason: string, text: string][] = [];
  if (reason & DESCRIPTOR_FAULTS.type) {
    if (slotMask === DESCRIPTOR_MASKS.neverWritten) causes.push(["never-written", "was never written"]);
    else
      causes.push([
        "wrong-type",
        `holds ${typeNames(slotMask, "or")} where the shader wants ${typeNames(wantedMask, "and")}`,
      ]);
  }
  if (reason & DESCRIPTOR_FAULTS.destroyed)
    causes.push(["destroyed", `refers to a destroyed resource (cookie ${cookie})`]);
  if (reason & DESCRIPTOR_FAULTS.tooNew) {
    const made = details[DescriptorDetail.SlotTimestamp];
    causes.push(["too-new", `refers to a resource made after this work was submitted (at time ${made})`]);
  }
  const start = `${accessName(site)} through descriptor ${index}`;
  const facts = { index, length, descriptor: { set, binding, faultBits: reason, wantedMask, slotMask, cookie } };
  if (causes.length === 0) {
    return {
      reason: "out-of-bounds",
      message: `${start}, ${placeInArray(BigInt(index), length, array, "descriptor")}`,
      ...facts,
    };
  }
  const message = `${start} of ${array}, which ${causes.map(([, text]) => text).join(", and ")}`;
  return { reason: causes.map(([name]) => name).join("+"), message, ...facts };
}

function typeNames(mask: number, conjunction: string): string {
  const names = Object.entries(DESCRIPTOR_TYPES).flatMap(([name, bit]) =>
    mask & bit ? [`${name.startsWith("a") ? "an" : "a"} ${name.replace(/[A-Z]/g, " $&").toLowerCase()}`] : [],
  );
  return names.length > 0 ? names.join(` ${conjunction} `) : `the type ${hex(mask)}`;
}
