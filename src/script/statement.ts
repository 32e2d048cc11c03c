// The words of a script, and the messages that point at its lines.
import { ShaderError } from "../base/errors.ts";
import type { Tolerance } from "./script.ts";
import type { ScriptNumber } from "./values.ts";

const PREFIX =
  /^(vk_(compare_op|blend_factor|blend_op|front_face|cull_mode|primitive_topology|polygon_mode)|gl|float|int)_|_bit$/g;
const OTHER_SPELLINGS = new Map([
  ["mirroredclamptoedge", "mirrorclamptoedge"],
  ["substract", "subtract"],
  ["reversesubstract", "reversesubtract"],
  ["points", "pointlist"],
  ["lines", "linelist"],
  ["triangles", "trianglelist"],
]);

export function unsupported(what: string, line: number): ShaderError {
  return new ShaderError({ code: "unsupported/script", message: `the script needs ${what}`, at: { line } });
}

/** Reads a text a line at a time. */
export class Lines {
  private readonly lines: string[];
  private number = 0;

  /** @param before The lines of the script that come before this text. */
  constructor(
    text: string,
    private readonly before = 0,
  ) {
    this.lines = text.split(/\r\n?|\n/);
  }

  /** The lines, as they are, before the next that `ends` accepts. That one stays unread. */
  until(ends: RegExp): string {
    const first = this.number;
    while (this.number < this.lines.length && !ends.test(this.lines[this.number])) this.number++;
    return `${this.lines.slice(first, this.number).join("\n")}\n`;
  }

  /** The next line with words on it, joined to those that its backslashes continue it on. */
  statement(): Statement | undefined {
    while (this.number < this.lines.length) {
      const line = this.before + this.number + 1;
      let text = "";
      for (let goesOn = true; goesOn && this.number < this.lines.length; ) {
        const part = this.lines[this.number++].split("#", 1)[0].trimEnd();
        goesOn = part.endsWith("\\");
        text += ` ${goesOn ? part.slice(0, -1) : part}`;
      }
      const words = text.match(/[^\s(),]+/g);
      if (words) return new Statement(words, line);
    }
    return undefined;
  }

  /** The words from the rest of `opening` up to END, over as many lines as they take. */
  block(opening: Statement): Statement {
    const words: string[] = [];
    for (let part: Statement | undefined = opening; part; part = this.statement()) {
      while (!part.isDone) {
        const word = part.word("a word");
        if (word === "END") return new Statement(words, opening.line);
        words.push(word);
      }
    }
    throw opening.error("this has no END");
  }
}

export class Statement {
  private at = 0;

  constructor(
    private readonly words: readonly string[],
    readonly line: number,
  ) {}

  get isDone(): boolean {
    return this.at === this.words.length;
  }

  get next(): string {
    return this.words[this.at] ?? "";
  }

  get hasNumber(): boolean {
    return /^[-+]?(\.?\d|inf$|nan$)/i.test(this.next);
  }

  error(message: string): ShaderError {
    return new ShaderError({ code: "script/syntax", message, at: { line: this.line } });
  }

  unsupported(what: string): ShaderError {
    return unsupported(what, this.line);
  }

  tooLarge(limit: string): ShaderError {
    return new ShaderError({ code: "limit/script", message: `a script may have ${limit}`, at: { line: this.line } });
  }

  expected(what: string): ShaderError {
    return this.error(`expected ${what}, not ${this.isDone ? "the end" : JSON.stringify(this.next.slice(0, 80))}`);
  }

  word(what: string): string {
    if (this.isDone) throw this.expected(what);
    return this.words[this.at++];
  }

  /** Takes the next word if it is this one. */
  takes(keyword: string): boolean {
    const isNext = this.next === keyword;
    if (isNext) this.at++;
    return isNext;
  }

  keyword(keyword: string): this {
    if (!this.takes(keyword)) throw this.expected(keyword);
    return this;
  }

  rest(): string[] {
    const words = this.words.slice(this.at);
    this.at = this.words.length;
    return words;
  }

  end(): void {
    if (!this.isDone) throw this.expected("the end of the line");
  }

  /** Something that an earlier line named. */
  declared<Item>(items: ReadonlyMap<string, Item>, what: string): Item {
    const item = items.get(this.next);
    if (item === undefined) throw this.expected(`the name of a ${what}`);
    this.at++;
    return item;
  }

  /** One of a job's names, as either language spells it. Vulkan has others, so the rest count as unsupported. */
  choice<Name extends string>(names: readonly Name[], what: string): Name {
    const word = this.word(`a ${what}`);
    const plain = word.toLowerCase().replace(PREFIX, "").replaceAll("_", "");
    const name = names.find((each) => each.toLowerCase() === (OTHER_SPELLINGS.get(plain) ?? plain));
    if (name === undefined) throw this.unsupported(`the ${what} ${word}`);
    return name;
  }

  flag(): boolean {
    if (!/^(on|off|true|false|0|1)$/i.test(this.next)) throw this.expected("on or off");
    return /^(on|true|1)$/i.test(this.word(""));
  }

  /** Integers stay exact. */
  value(): ScriptNumber {
    const [, sign, digits] = /^([-+]?)(.*)$/.exec(this.next) as string[];
    const size = /^(\d{1,20}|0x[\da-f]{1,16})$/i.test(digits) ? BigInt(digits) : floatOf(digits);
    if (size === undefined) throw this.expected("a number");
    this.at++;
    return sign !== "-" ? size : size === 0n ? -0 : -size;
  }

  values(): ScriptNumber[] {
    const values: ScriptNumber[] = [];
    while (!this.isDone) values.push(this.value());
    return values;
  }

  number(): number {
    return Number(this.value());
  }

  numbers(count: number): number[] {
    return Array.from({ length: count }, () => this.number());
  }

  integer(least = 0, most = 0xffffffff): number {
    const value = /^(\d+|0x[\da-f]+)$/i.test(this.next) ? Number(this.next) : Number.NaN;
    if (!(value >= least && value <= most)) throw this.expected(`a whole number from ${least} to ${most}`);
    this.at++;
    return value;
  }

  /** Up to four amounts or percentages. */
  tolerances(): Tolerance[] {
    const tolerances: Tolerance[] = [];
    do {
      const amount = floatOf(this.next.replace(/%$/, ""));
      if (amount === undefined) throw this.expected("a tolerance");
      tolerances.push({ amount, isPercent: this.word("").endsWith("%") || this.takes("%") });
    } while (this.hasNumber && tolerances.length < 4);
    return tolerances;
  }
}

function floatOf(digits: string): number | undefined {
  if (/^(\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?f?$/i.test(digits)) return Number.parseFloat(digits);
  return /^inf$/i.test(digits) ? Number.POSITIVE_INFINITY : /^nan$/i.test(digits) ? Number.NaN : undefined;
}
