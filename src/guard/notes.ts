/**
 * Deferred reports. Drivers inline every call, so a report at each site would multiply the time to create a pipeline.
 * A site therefore only notes its fault in Private variables, with no branch, and one copy of the report serves many
 * sites. `flushes.ts` decides where those copies go.
 */
import type { Builder } from "../spirv/edit/builder.ts";
import type { Editor, Id, Inst } from "../spirv/edit/editor.ts";
import { Op, StorageClass } from "../spirv/enums.generated.ts";
import type { GuardContext } from "./context.ts";
import type { Fault } from "./log.ts";
import { isZero } from "./origin/integers.ts";

/** Which of the faults that are being reported belong to a kind. All are absent for a fault that was not deferred. */
export interface Share {
  /** Whether this one does. */
  readonly isOwn?: Id;
  /** Whether this one came before the kind's others. */
  readonly isFirst?: Id;
  /** The sum of their counts. */
  readonly total?: Id;
}

/** A kind's record of its first fault, beside the log. */
export interface FirstRecord {
  readonly name: string;
  /** Offers a fault to the record, and gives it as the log wants it. Faults of other kinds come back as they are. */
  offer(cx: GuardContext, b: Builder, fault: Fault, share: Share): Fault;
}

export interface Note {
  readonly site: number;
  /** The reason and the facts. */
  readonly words: readonly Id[];
  readonly record: FirstRecord | undefined;
  /** Those of the words that the report cannot work out again. */
  readonly kept: readonly Id[];
  /** By word: the place in `kept` of itself or of what it is worked out from, or -1. */
  readonly sources: readonly number[];
  /** Which set of variables it uses. */
  slot: number;
  /** Whether they may hold an earlier fault of the site. */
  repeats: boolean;
}

/** The place of a note, or that before the checks of an instruction, where room must be made for their notes. */
export interface Mark {
  readonly notes: Note[];
  readonly isRoom: boolean;
}

/**
 * Keeps the place of a mark. It takes any ids and belongs in no function. A note's marker has the note's condition and
 * kept words as operands, so that they get their phis where a loop is given a new exit.
 */
export const MARKER: Op = Op.GroupDecorate;

/** Where the count is in a row, which holds all that is reported of a note. */
const COUNT = 1;

export class Notes {
  /** By marker. */
  readonly marks = new Map<Inst, Mark>();
  hasRecords = false;
  private readonly variables: Id[][] = [];
  private room: Note[] = [];

  constructor(private readonly cx: GuardContext) {}

  /** To be called before the checks of each instruction, outside their branches. */
  open(b: Builder): void {
    this.room = [];
    this.mark(b, { notes: this.room, isRoom: true }, []);
  }

  /** Counts a fault where `isBad` holds. The words of the site's first one are its reason and its facts. */
  add(b: Builder, site: number, isBad: Id, words: readonly Id[], record?: FirstRecord): void {
    const kept: Id[] = [];
    const sources = words.map((word) => {
      if (kept.includes(word)) return kept.indexOf(word);
      if (!canRedo(b.editor, word, kept)) return kept.push(word) - 1;
      return isGlobal(b.editor, word) ? -1 : kept.indexOf(b.editor.wordOf(word, 3));
    });
    const note: Note = { site, words, record, kept: kept.slice(), sources, slot: 0, repeats: false };
    this.hasRecords ||= record !== undefined;
    if (this.room.push(note) > 1) this.room.sort((p, q) => p.site - q.site);
    this.mark(b, { notes: [note], isRoom: false }, [isBad, ...kept]);
  }

  /** A Private word: the site of the first fault that waits for this record, or 0. */
  firstFor(record: FirstRecord): Id {
    return this.cx.state(record.name, this.cx.editor.types.u32);
  }

  write(b: Builder, note: Note, marker: Inst, tracksFirstFault: boolean): void {
    const { cx } = this;
    const [hasFailed, ...kept] = b.editor.wordsFrom(marker, 1);
    // A loop's continue construct runs on after a stop, and must have no effect.
    const isBad = cx.options.stop ? b.and(hasFailed, b.not(b.load(cx.hasStopped))) : hasFailed;
    const count = b.select(isBad, b.word(1), b.word(0));
    const before = note.repeats ? b.load(this.variable(note, 0)) : 0;
    const isClear = before && kept.length > 0 ? isZero(b, before) : 0;
    b.store(this.variable(note, 0), before ? b.binary(Op.IAdd, before, count) : count);
    kept.forEach((word, i) => {
      const variable = this.variable(note, i + 1);
      b.store(variable, isClear ? b.select(isClear, word, b.load(variable)) : word);
    });
    const site = tracksFirstFault || note.record ? b.select(isBad, b.word(note.site), b.word(0)) : 0;
    if (tracksFirstFault) keepFirst(b, cx.log.firstFault, site);
    if (note.record) keepFirst(b, this.firstFor(note.record), site);
  }

  /** Reports what these notes hold, and clears them. They are in the order of their sites. */
  flush(b: Builder, notes: readonly Note[]): void {
    let name = "report";
    for (const { site } of notes) name += `_${site}`;
    this.cx.call(b, name, 0, [], (b) => {
      const records: FirstRecord[] = [];
      let width = 0;
      for (const { record, words } of notes) {
        if (record && !records.includes(record)) records.push(record);
        width = Math.max(width, words.length);
      }
      const rows = notes.map((note) => this.takeRow(b, note, records, width));
      const counts = rows.map((row) => row[COUNT]);
      const shares = records.flatMap((record) => [
        take(b, this.firstFor(record)),
        b.fold(
          Op.IAdd,
          counts.filter((_, i) => notes[i].record === record),
        ),
      ]);
      if (rows.length === 1) b.ifThen(b.not(isZero(b, counts[0])), () => this.report(b, records, shares, rows[0]));
      else inTurn(b, rows, (row) => this.report(b, records, shares, row));
    });
  }

  /** The site, the count, for each record whether the note is its own, and `width` words. */
  private takeRow(b: Builder, note: Note, records: readonly FirstRecord[], width: number): Id[] {
    const row = [b.word(note.site), take(b, this.variable(note, 0))];
    const values: Id[] = [];
    for (let i = 0; i < note.kept.length; i++) values.push(take(b, this.variable(note, i + 1)));
    for (const record of records) row.push(b.types.boolean(record === note.record));
    for (let i = 0; i < width; i++) row.push(i < note.words.length ? recall(b, note, i, values) : b.word(0));
    return row;
  }

  /** `shares` has two words for each record: the site that faulted first, and the sum of the counts. */
  private report(b: Builder, records: readonly FirstRecord[], shares: readonly Id[], row: readonly Id[]): void {
    const { cx } = this;
    const name = `log${row.length}${records.map(({ name }) => `_${name}`).join("")}`;
    cx.call(b, name, 0, [...shares, ...row], (b, ...values) => {
      const [site, count, ...rest] = values.slice(shares.length);
      const [reason, ...facts] = rest.slice(records.length);
      let fault: Fault = { site, count, reason, facts };
      for (const [i, record] of records.entries()) {
        const isFirst = b.test(Op.IEqual, site, values[2 * i]);
        fault = record.offer(cx, b, fault, { isOwn: rest[i], isFirst, total: values[2 * i + 1] });
      }
      cx.log.write(b, fault);
    });
  }

  private mark(b: Builder, mark: Mark, operands: readonly Id[]): void {
    if (this.cx.log.isSilent) return;
    const marker = b.editor.make(MARKER, operands);
    b.add(marker);
    this.marks.set(marker, mark);
  }

  /** The count is a slot's word 0. */
  private variable({ slot }: Note, word: number): Id {
    const { cx, variables } = this;
    variables[slot] ??= [];
    variables[slot][word] ??= cx.zeroedWord();
    return variables[slot][word];
  }
}

/** Stores the site unless the variable holds one. */
export function keepFirst(b: Builder, variable: Id, site: Id): void {
  const first = b.load(variable);
  b.store(variable, b.select(isZero(b, first), site, first));
}

/** Clearing a variable on every path lets a driver free its register. */
function take(b: Builder, variable: Id): Id {
  const value = b.load(variable);
  b.store(variable, b.word(0));
  return value;
}

/**
 * Reports each of up to 32 rows that has a count. A mask of those that are left drives the loop: beside one that the sum
 * of the counts drives, NVIDIA's driver gets the rest of a shader wrong more often.
 */
function inTurn(b: Builder, rows: readonly Id[][], report: (row: Id[]) => void): void {
  const bits = rows.map((row, i) => b.select(isZero(b, row[COUNT]), b.word(0), b.word(1 << i)));
  b.loop(
    [b.fold(Op.BitwiseOr, bits)],
    ([left]) => b.not(isZero(b, left)),
    ([left]) => {
      const next = [...rows[rows.length - 1]];
      for (let i = rows.length - 2; i >= 0; i--) {
        const row = rows[i];
        const isDone = isZero(b, b.binary(Op.BitwiseAnd, left, b.word(1 << i)));
        for (let k = 0; k < row.length; k++) if (row[k] !== next[k]) next[k] = b.select(isDone, next[k], row[k]);
      }
      report(next);
      return [b.binary(Op.BitwiseAnd, left, b.binary(Op.ISub, left, b.word(1)))];
    },
  );
}

function isGlobal(editor: Editor, id: Id): boolean {
  const opcode = editor.opcodeOf(id);
  if (opcode === Op.Variable) return editor.wordOf(id, 3) !== StorageClass.Function;
  return opcode >= Op.ConstantTrue && opcode <= Op.SpecConstantOp;
}

/** Whether the word needs no register: a constant, the length of a bound buffer, or the sign of a word that is kept. */
function canRedo(editor: Editor, word: Id, kept: readonly Id[]): boolean {
  const opcode = editor.opcodeOf(word);
  if (opcode !== Op.ArrayLength && opcode !== Op.Bitcast && opcode !== Op.ShiftRightArithmetic)
    return isGlobal(editor, word);
  const source = editor.wordOf(word, 3);
  const isFixed = opcode !== Op.ShiftRightArithmetic || isGlobal(editor, editor.wordOf(word, 4));
  return isFixed && (isGlobal(editor, source) || kept.includes(source));
}

/** A word of a note, given the values of those that it kept. */
function recall(b: Builder, { words, kept, sources }: Note, index: number, values: readonly Id[]): Id {
  const { editor } = b;
  const word = words[index];
  const source = sources[index];
  if (kept[source] === word) return values[source];
  if (isGlobal(editor, word)) return word;
  const operands = editor.wordsFrom(editor.definition(word), 3);
  if (source >= 0) operands[0] = values[source];
  return b.op(editor.opcodeOf(word), b.types.u32, ...operands);
}
