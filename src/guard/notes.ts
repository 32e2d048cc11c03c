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
  readonly isBad: Id;
  /** The reason and the facts. */
  readonly words: readonly Id[];
  readonly record: FirstRecord | undefined;
  /** Those of the words that the report cannot work out again. */
  readonly kept: readonly Id[];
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

export class Notes {
  /** By the OpNop that keeps each place. */
  readonly marks = new Map<Inst, Mark>();
  hasRecords = false;
  private readonly variables: Id[][] = [];
  private room: Note[] = [];

  constructor(private readonly cx: GuardContext) {}

  /** To be called before the checks of each instruction, outside their branches. */
  open(b: Builder): void {
    this.room = [];
    this.mark(b, { notes: this.room, isRoom: true });
  }

  /** Counts a fault where `isBad` holds. The words of the site's first one are its reason and its facts. */
  add(b: Builder, site: number, isBad: Id, words: readonly Id[], record?: FirstRecord): void {
    const kept: Id[] = [];
    for (const word of words) if (!kept.includes(word) && !canRedo(b.editor, word, kept)) kept.push(word);
    const note: Note = { site, isBad, words, record, kept, slot: 0, repeats: false };
    this.hasRecords ||= record !== undefined;
    this.room.push(note);
    this.room.sort((p, q) => p.site - q.site);
    this.mark(b, { notes: [note], isRoom: false });
  }

  /** A Private word: the site of the first fault that waits for this record, or 0. */
  firstFor(record: FirstRecord): Id {
    return this.cx.state(record.name, this.cx.editor.types.u32);
  }

  write(b: Builder, note: Note, tracksFirstFault: boolean): void {
    const { cx } = this;
    // A loop's continue construct runs on after a stop, and must have no effect.
    const isBad = cx.options.stop ? b.and(note.isBad, b.not(b.load(cx.hasStopped))) : note.isBad;
    const count = b.select(isBad, b.word(1), b.word(0));
    const before = note.repeats ? b.load(this.variable(note, 0)) : 0;
    const isClear = before && note.kept.length > 0 ? isZero(b, before) : 0;
    b.store(this.variable(note, 0), before ? b.binary(Op.IAdd, before, count) : count);
    note.kept.forEach((word, i) => {
      const variable = this.variable(note, i + 1);
      b.store(variable, isClear ? b.select(isClear, word, b.load(variable)) : word);
    });
    const site = tracksFirstFault || note.record ? b.select(isBad, b.word(note.site), b.word(0)) : 0;
    if (tracksFirstFault) keepFirst(b, cx.log.firstFault, site);
    if (note.record) keepFirst(b, this.firstFor(note.record), site);
  }

  /** Reports what these notes hold, and clears them. They are in the order of their sites. */
  flush(b: Builder, notes: readonly Note[]): void {
    const name = `report_${notes.map(({ site }) => site).join("_")}`;
    this.cx.call(b, name, 0, [], (b) => {
      const counts = notes.map((note) => take(b, this.variable(note, 0)));
      const kept = notes.map((note) => note.kept.map((_, i) => take(b, this.variable(note, i + 1))));
      const records = [...new Set(notes.flatMap(({ record }) => record ?? []))];
      const firsts = records.map((record) => take(b, this.firstFor(record)));
      const total = b.fold(Op.IAdd, counts);
      const width = Math.max(...notes.map(({ words }) => words.length));
      const rowOf = (note: Note, i: number): Id[] => [
        b.word(note.site),
        counts[i],
        ...records.map((record) => b.types.boolean(record === note.record)),
        ...Array.from({ length: width }, (_, k) => (k < note.words.length ? recall(b, note, k, kept[i]) : b.word(0))),
      ];
      const report = ([site, count, ...rest]: Id[]): void => {
        const [reason, ...facts] = rest.slice(records.length);
        let fault: Fault = { site, count, reason, facts };
        records.forEach((record, i) => {
          const own = counts.filter((_, k) => notes[k].record === record);
          const isFirst = b.test(Op.IEqual, site, firsts[i]);
          fault = record.offer(this.cx, b, fault, { isOwn: rest[i], isFirst, total: b.fold(Op.IAdd, own) });
        });
        this.cx.log.write(b, fault);
      };
      const rows = notes.map(rowOf);
      if (rows.length === 1) {
        b.ifThen(b.not(isZero(b, total)), () => report(rows[0]));
        return;
      }
      b.loop(
        [total, b.word(0)],
        ([left]) => b.not(isZero(b, left)),
        ([left, done]) => {
          const row = nextRow(b, rows, done);
          report(row);
          return [b.binary(Op.ISub, left, row[1]), row[0]];
        },
      );
    });
  }

  private mark(b: Builder, mark: Mark): void {
    if (this.cx.log.isSilent) return;
    const marker = b.editor.make(Op.Nop, []);
    b.add(marker);
    this.marks.set(marker, mark);
  }

  /** The count is a slot's word 0. */
  private variable({ slot }: Note, word: number): Id {
    const { cx, variables } = this;
    variables[slot] ??= [];
    variables[slot][word] ??= cx.state(`note${slot}_${word}`, cx.editor.types.u32);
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

/** Of the rows, which start with a site and a count, the first that has a count and comes after the site `done`. */
function nextRow(b: Builder, rows: readonly Id[][], done: Id): Id[] {
  return rows.reduceRight((later, row) => {
    const isNext = b.and(b.not(isZero(b, row[1])), b.test(Op.ULessThan, done, row[0]));
    return row.map((word, column) => (word === later[column] ? word : b.select(isNext, word, later[column])));
  });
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
function recall(b: Builder, { words, kept }: Note, index: number, values: readonly Id[]): Id {
  const { editor } = b;
  const word = words[index];
  if (kept.includes(word)) return values[kept.indexOf(word)];
  if (isGlobal(editor, word)) return word;
  const [source, ...rest] = editor.wordsFrom(editor.definition(word), 3);
  return b.op(editor.opcodeOf(word), b.types.u32, values[kept.indexOf(source)] ?? source, ...rest);
}
