import { ShaderError, show } from "../base/errors.ts";
import { type Format, findFormat } from "../pipeline/formats.ts";
import type { ReadFile } from "./job.ts";
import { JOB_LIMITS } from "./limits.ts";

export const INT32_MAX = 0x7fffffff;
export const UINT32_MAX = 0xffffffff;

export function jobError(code: string, path: string, problem: string, hint?: string): ShaderError {
  return new ShaderError({ code: `job/${code}`, message: `${path} ${problem}`, hint });
}

/** A value of a job and the path to it. Reading it as something that it is not throws a message with that path. */
export class Field {
  readonly value: unknown;
  readonly path: string;

  constructor(value: unknown, path: string) {
    this.value = value;
    this.path = path;
  }

  get given(): boolean {
    return this.value !== undefined;
  }

  error(code: string, problem: string, hint?: string): ShaderError {
    return jobError(code, this.path, problem, hint);
  }

  expected(what: string): ShaderError {
    if (!this.given) return this.error("missing-field", `is missing: expected ${what}`);
    return this.error("wrong-value", `must be ${what}, not ${show(this.value)}`);
  }

  /** The same place, with a default value. */
  or(fallback: unknown): Field {
    return this.given ? this : new Field(fallback, this.path);
  }

  private child(key: string, value: unknown): Field {
    return new Field(value, /^[A-Za-z_]\w*$/.test(key) ? `${this.path}.${key}` : `${this.path}[${show(key)}]`);
  }

  /** The members of an object whose keys are names that the user chose. An absent object has none. */
  entries(): [string, Field][] {
    const { value } = this;
    if (value === undefined) return [];
    if (Object.prototype.toString.call(value) !== "[object Object]") throw this.expected("an object");
    const entries = Object.entries(value as object).filter(([, member]) => member !== undefined);
    if (entries.length > JOB_LIMITS.entries) throw this.tooMany(JOB_LIMITS.entries);
    return entries.map(([key, member]) => [key, this.child(key, member)]);
  }

  /** The members of an object that may have only these keys. */
  members<Key extends string>(keys: readonly Key[]): Record<Key, Field> {
    if (!this.given) throw this.expected("an object");
    const members = Object.fromEntries(keys.map((key) => [key, this.child(key, undefined)])) as Record<Key, Field>;
    for (const [key, member] of this.entries()) {
      if (!keys.includes(key as Key)) {
        throw member.error("unknown-key", "is not a known key", `The keys here are ${keys.join(", ")}.`);
      }
      members[key as Key] = member;
    }
    return members;
  }

  /** The items of an array. An absent array has none. */
  items(most: number = JOB_LIMITS.entries): Field[] {
    if (!this.given) return [];
    if (!Array.isArray(this.value)) throw this.expected("an array");
    if (this.value.length > most) throw this.tooMany(most);
    return Array.from(this.value, (item, index) => new Field(item, `${this.path}[${index}]`));
  }

  /** An array or typed array of finite numbers, or of integers within `range`. */
  numbers(range?: readonly [number, number]): ArrayLike<number> {
    const isTyped = ArrayBuffer.isView(this.value) && "length" in this.value;
    if (!Array.isArray(this.value) && !isTyped) throw this.expected("an array of numbers");
    const list = this.value as ArrayLike<number>;
    for (let index = 0; index < list.length; index++) {
      const item = list[index];
      if (range ? Number.isInteger(item) && item >= range[0] && item <= range[1] : typeof item === "number") continue;
      throw new Field(item, `${this.path}[${index}]`).expected(range ? describeRange(range[0], range[1]) : "a number");
    }
    return list;
  }

  integer(least: number, most: number): number {
    const { value } = this;
    if (typeof value === "number" && Number.isInteger(value) && value >= least && value <= most) return value;
    throw this.expected(describeRange(least, most));
  }

  number(least = -Number.MAX_VALUE, most = Number.MAX_VALUE): number {
    if (typeof this.value === "number" && this.value >= least && this.value <= most) return this.value;
    throw this.expected(most === Number.MAX_VALUE ? "a number" : `a number from ${least} to ${most}`);
  }

  boolean(): boolean {
    if (typeof this.value === "boolean") return this.value;
    throw this.expected("true or false");
  }

  string(): string {
    if (typeof this.value === "string") return this.value;
    throw this.expected("a string");
  }

  optionalString(): string | undefined {
    return this.given ? this.string() : undefined;
  }

  matching(pattern: RegExp, what: string): string {
    if (typeof this.value === "string" && pattern.test(this.value)) return this.value;
    throw this.expected(what);
  }

  oneOf<Choice extends string | number>(choices: readonly Choice[]): Choice {
    if (choices.includes(this.value as Choice)) return this.value as Choice;
    throw this.expected(`one of ${choices.join(", ")}`);
  }

  format(): Format {
    const format = typeof this.value === "string" && findFormat(this.value);
    if (format) return format;
    throw this.expected("an uncompressed Vulkan format, such as r8g8b8a8_unorm");
  }

  /** What the value names among the job's `kind`. */
  lookUp<Named>(named: ReadonlyMap<string, Named>, kind: string): Named {
    const found = named.get(this.string());
    if (found !== undefined) return found;
    throw this.error("unknown-name", `names ${show(this.value)}, which is not in job.${kind}`);
  }

  /** The bytes of a file, given as they are or by a path. */
  file(readFile: ReadFile | undefined): Uint8Array {
    if (this.value instanceof Uint8Array) return this.value;
    if (typeof this.value !== "string") throw this.expected("a path or a Uint8Array");
    if (!readFile) {
      throw this.error("unreadable-file", "is a path, but no readFile was given", "Pass the bytes, or { readFile }.");
    }
    try {
      return readFile(this.value);
    } catch (error) {
      throw this.error("unreadable-file", `cannot be read: ${causeOf(error)}`);
    }
  }

  private tooMany(most: number): ShaderError {
    return this.error("too-large", `has more than the limit of ${most} entries`);
  }
}

export function causeOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

function describeRange(least: number, most: number): string {
  return least === most ? `${least}` : `an integer from ${least} to ${most}`;
}
