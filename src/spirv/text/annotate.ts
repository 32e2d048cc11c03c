/** What spirv-dis's options add to the lines of a disassembly: comments, offsets, nesting and colours. */
import { resultPosition } from "../binary.ts";
import { Op } from "../enums.generated.ts";
import { OperandKind } from "../grammar.ts";
import type { Module } from "../module.ts";
import { OperandReader } from "../operands.ts";
import { INDENT } from "./print.ts";

export interface Annotations {
  /** Head the sections and functions, and give each id's decorations beside its definition. */
  comments?: boolean;
  /** Give each instruction's byte offset. */
  offsets?: boolean;
  /** Indent blocks by their depth in structured control flow. */
  nestedIndent?: boolean;
  /** Colour ids, numbers and strings for a terminal. */
  color?: boolean;
}

const COMMENT_COLUMN = 50;
/** Deeper blocks stay at this level, and a longer line moves no other line's comment, so the text grows linearly. */
const MAX_LEVEL = 128;
const MAX_SHARED_COLUMN = 256;

const SECTIONS: [title: string, opcodes: RegExp][] = [
  ["Debug Information", /^Op(Source|Name|MemberName|String|Line|NoLine|ModuleProcessed)/],
  ["Annotations", /^Op(Member|Group|GroupMember)?Decorat/],
  ["Types, variables and constants", /^OpType(?!ForwardPointer)/],
];

/** By label. A branch of several ways, or one out of a header, goes two levels in, and a continue target one. */
function blockLevels(module: Module): Map<number, number> {
  const { words } = module;
  const reader = new OperandReader(words, (id) => module.definitions[id] ?? 0);
  const levels = new Map<number, number>();
  const give = (label: number, level: number): unknown =>
    levels.has(label) || levels.set(label, Math.min(level, MAX_LEVEL));
  let level = 0;
  let isHeader = false;
  for (let at = module.firstFunction; at < words.length; at += words[at] >>> 16) {
    const opcode = words[at] & 0xffff;
    if (opcode === Op.Label) {
      level = levels.get(words[at + 1]) ?? 0;
      levels.set(words[at + 1], level);
      isHeader = false;
    } else if (opcode === Op.SelectionMerge || opcode === Op.LoopMerge) {
      give(words[at + 1], level);
      if (opcode === Op.LoopMerge) give(words[at + 2], level + 1);
      isHeader = true;
    } else if (opcode === Op.Branch) {
      give(words[at + 1], isHeader ? level + 2 : level);
    } else if (opcode === Op.BranchConditional || opcode === Op.Switch) {
      for (reader.start(at); reader.next(); ) if (reader.kind === OperandKind.Id) give(words[reader.at], level + 2);
    }
  }
  return levels;
}

const paint = (code: string, text: string): string => `\u001b[${code}m${text}\u001b[0m`;

function colored(line: string): string {
  return line.replace(/"[^"\\]*(?:\\.[^"\\]*)*"|%\w+(?<result> =)?|(?<= )[-!]?\d[\w.+-]*(?= |$)/gs, (token, result) => {
    if (token[0] === '"') return paint("32", token);
    if (token[0] !== "%") return paint("31", token);
    return result ? `${paint("34", token.slice(0, -2))} =` : paint("33", token);
  });
}

/** Takes the lines in order. */
export class Annotator {
  private readonly levels: Map<number, number> | undefined;
  private readonly sections = new Set(SECTIONS);
  /** By id. */
  private readonly decorations = new Map<number, string>();
  private level = 0;
  private column = 0;

  constructor(
    private readonly module: Module,
    private readonly options: Annotations,
    private readonly indents: boolean,
  ) {
    this.levels = options.nestedIndent ? blockLevels(module) : undefined;
  }

  /** `plain` is the line of the instruction at `at`, without its line break. */
  annotate(at: number, plain: string): string {
    const { words } = this.module;
    const { comments, offsets, color } = this.options;
    const opcode = words[at] & 0xffff;
    const split = plain.search(/(?<![^ ])Op/);
    const [result, body] = [plain.slice(0, split), plain.slice(split)];
    let before = comments ? this.heading(opcode, result, body) : "";
    if (this.levels && opcode === Op.Label) {
      this.level = this.levels.get(words[at + 1]) ?? 0;
      before += "\n";
    } else if (opcode === Op.FunctionEnd) {
      this.level = 0;
    }
    const line = result + "  ".repeat(this.level) + body;
    if (this.levels && opcode === Op.Label) this.level++;
    const offset = offsets ? `0x${(at * 4).toString(16).padStart(8, "0")}` : undefined;
    const note = [offset, comments && this.noteOn(at, body)].filter(Boolean).join(", ");
    const shown = before + (color ? colored(line) : line);
    const column = note === "" ? 0 : (Math.max(line.length + 2, this.column, COMMENT_COLUMN) + 3) & ~3;
    this.column = Math.min(column, MAX_SHARED_COLUMN);
    return note === ""
      ? `${shown}\n`
      : `${shown}${" ".repeat(column - line.length)}; ${color ? paint("1;30", note) : note}\n`;
  }

  private heading(opcode: Op, result: string, body: string): string {
    const start = `\n${" ".repeat(this.indents ? INDENT : 0)}; `;
    if (opcode === Op.Function) return `${this.levels ? "\n" : ""}${start}Function ${/\w+/.exec(result)}\n`;
    for (const section of this.sections) {
      if (section[1].test(body) && this.sections.delete(section)) return `${start}${section[0]}\n`;
    }
    return "";
  }

  private noteOn(at: number, body: string): string | undefined {
    const { words, originalWords } = this.module;
    const opcode = words[at] & 0xffff;
    if (opcode === Op.Name) return `id %${originalWords[at + 1]}`;
    if (opcode === Op.Decorate) {
      // A line break in a string would end the comment.
      const decoration = body.replace(/^\S+ \S+ /, "").replace(/[\r\n]/g, " ");
      const earlier = this.decorations.get(words[at + 1]);
      this.decorations.set(words[at + 1], earlier ? `${earlier}, ${decoration}` : decoration);
    }
    const position = resultPosition(opcode);
    return position === 0 ? undefined : this.decorations.get(words[at + position]);
  }
}
