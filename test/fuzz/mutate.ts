// Seeded damage to modules, bytes, text and JSON. mutate-spirv.ts has the damage that knows SPIR-V's grammar.
import { ShaderError } from "../../src/base/errors.ts";
import type { Random } from "../support/random.ts";
import { MUTATION_KINDS, mutate, withWildWord } from "./mutate-spirv.ts";

const WILD = [0, 1, 2, 3, 4, 5, 7, 8, 16, 31, 32, 33, 63, 64, 255, 256, 1023, 4095, 4096, 65535, 65536];
const HUGE = [2 ** 18, 2 ** 20, 2 ** 24, 2 ** 28, 2 ** 30 - 1, 2 ** 30, 2 ** 31 - 1, 2 ** 31, 2 ** 32 - 4, 2 ** 32 - 1];

/** Undefined if `work` refuses. */
export function unlessRefused<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch (error) {
    if (error instanceof ShaderError) return undefined;
    throw error;
  }
}

function repeatedly<T>(value: T, random: Random, change: (value: T) => T): T {
  let result = value;
  for (let left = random.pick([1, 1, 1, 2, 2, 4]); left > 0; left--) result = change(result);
  return result;
}

export const wildWord = (random: Random): number => random.pick(random.pick([WILD, HUGE]));

/** Changes bytes where they lie. */
export function overwrite(bytes: Uint8Array, random: Random): Uint8Array {
  return repeatedly(bytes, random, () => {
    const at = random.below(bytes.length);
    const way = random.below(8);
    if (way < 4) bytes[at] ^= 1 << random.below(8);
    else if (way === 4) bytes[at] += random.below(9) - 4;
    else if (way === 5) bytes[at] = random.below(256);
    else if (way === 6) bytes.copyWithin(at, random.below(bytes.length), random.below(bytes.length) & 15);
    else if (at + 4 <= bytes.length)
      bytes.set(new Uint8Array(Uint32Array.of(wildWord(random)).buffer), at & random.pick([-1, -4]));
    return bytes;
  });
}

export function mutateBytes(original: Uint8Array, random: Random): Uint8Array {
  const at = random.below(original.length + 1) & random.pick([-1, -4]);
  const end = at + random.pick([1, 4, 8, 4 * random.below(64)]);
  const way = random.below(12);
  if (way === 0) return original.slice(0, at);
  if (way === 1) return Buffer.concat([original.subarray(0, at), original.subarray(end)]);
  if (way === 2) return Buffer.concat([original.subarray(0, end), original.subarray(at)]);
  return overwrite(Uint8Array.from(original), random);
}

export function mutateModule(original: Uint8Array, random: Random): Uint8Array {
  if (random.below(16) === 0) return mutateBytes(original, random);
  const below = (bound: number): number => random.below(bound);
  return repeatedly(original, random, (bytes) => {
    const isWild = random.below(6) === 0;
    // A module that no longer decodes stays as it is.
    return (
      unlessRefused(() =>
        isWild ? withWildWord(bytes, wildWord(random), below) : mutate(bytes, random.pick(MUTATION_KINDS), below),
      ) ?? bytes
    );
  });
}

const NUMBERS = ["-1", "-0", "0.5", "1e39", "1e999", "0x", "0x1p+200", "nan", "inf", "18446744073709551616", "010"];
const WORDS = [
  "",
  "__proto__",
  "constructor",
  "toString",
  "length",
  "../x",
  '"',
  "\\",
  "\0",
  "\u001b[",
  "é😀",
  "%",
  "!",
];

export function mutateText(original: string, random: Random): string {
  return repeatedly(original, random, (text) => {
    const lines = text.split("\n");
    const wordsOf = (line: string): string[] => line.split(/([\w.-]+)/);
    const at = random.below(lines.length);
    const words = wordsOf(lines[at]);
    const word = random.below(words.length) | 1;
    const number = words.findIndex((each, index) => index >= word && /^-?\d/.test(each));
    const way = random.below(14);
    if (way === 0) lines.splice(at, 1);
    else if (way === 1) lines.splice(at, 0, random.pick(lines));
    else if (way === 2) lines.splice(random.below(lines.length), 0, ...lines.splice(at, 1));
    else if (way === 3) lines.length = at + 1;
    if (way < 3) return lines.join("\n");
    if (way < 5) words.length = word;
    else if (way === 5) words[word] = random.pick(WORDS);
    else if (way === 6) words[word] = random.pick(NUMBERS);
    else if (way === 7)
      words[word - 1] = words
        .slice(word - 1, word + 1)
        .join("")
        .repeat(random.pick([2, 3, 300]));
    else if (way < 11 && number >= 0) words[number] = String(way === 8 ? random.pick(NUMBERS) : wildWord(random));
    else words[word] = wordsOf(random.pick(lines))[word] ?? "";
    lines[at] = words.join("");
    return lines.join("\n");
  });
}

const VALUES = [null, true, false, -1, 0.5, 1e300, 2 ** 53, [], {}, [[]], [null], { length: 3 }, { toString: 0 }];

/** Changes a copy of plain data. Byte arrays stay whole. */
export function mutateJson<T>(original: T, random: Random): T {
  return repeatedly(structuredClone(original), random, (root) => {
    const places: [Record<string, unknown>, string][] = [];
    for (const holders: unknown[] = [root]; holders.length > 0; ) {
      const holder = holders.pop() as Record<string, unknown>;
      if (typeof holder !== "object" || holder === null || ArrayBuffer.isView(holder)) continue;
      for (const key of Object.keys(holder).slice(0, Array.isArray(holder) ? 4 : undefined)) {
        places.push([holder, key]);
        holders.push(holder[key]);
      }
    }
    if (places.length === 0) return root;
    const [holder, key] = random.pick(places);
    const alike = places.filter(([other, name]) => typeof other[name] === typeof holder[key]);
    const [other, otherKey] = random.pick(random.below(4) ? alike : places);
    const define = (name: string, value: unknown): unknown =>
      Object.defineProperty(holder, name, {
        value: structuredClone(value),
        enumerable: true,
        writable: true,
        configurable: true,
      });
    const way = random.below(10);
    if (way === 0 && Array.isArray(holder)) holder.splice(Number(key), 1);
    else if (way === 0) delete holder[key];
    else if (way === 1) define(Array.isArray(holder) ? `${holder.length}` : random.pick(WORDS), holder[key]);
    else if (way < 4) define(key, random.pick<unknown>(random.pick([VALUES, VALUES, WORDS])));
    else if (way < 8 && typeof holder[key] === "number") define(key, wildWord(random));
    else if (way < 8 && typeof holder[key] === "boolean") define(key, !holder[key]);
    else define(key, other[otherKey]);
    return root;
  });
}
