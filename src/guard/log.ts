/** The shader's side of the fault log. */
import type { Builder } from "../spirv/edit/builder.ts";
import type { Id } from "../spirv/edit/editor.ts";
import { Op } from "../spirv/enums.generated.ts";
import type { GuardContext } from "./context.ts";
import { whoAmI } from "./invocation.ts";
import { LOG_ENTRY, LOG_HEADER, LOG_VERSION, LogFlag, wordOf } from "./layout.ts";
import { keepFirst } from "./notes.ts";
import { isZero } from "./origin/integers.ts";

/** The log is declared as vectors of four words, which takes a quarter of the stores. */
const ROW_BYTES = 16;
/** The most that a 32-bit size in bytes can hold, so that a compiler cannot rule it out. */
const NEVER_ROWS = 2 ** 28 - 1;
const ENTRY_ROWS = LOG_ENTRY.size / ROW_BYTES;
const { count, flags, reason, entryPoint, details } = LOG_ENTRY.fields;

/** What a site has to report. All values are 32-bit words. */
export interface Fault {
  readonly site: Id;
  /** How many times it faulted. The rest tells of the first time. */
  readonly count: Id;
  readonly reason: Id;
  /** Up to 7. */
  readonly facts: readonly Id[];
}

export class FaultLog {
  /** These are set once all sites are found. */
  siteCount = 0;
  hash: readonly [low: number, high: number] = [0, 0];
  cutsLoops = false;
  /** If set, faults are suppressed but not recorded, and the shader needs no log. */
  isSilent = false;

  constructor(private readonly cx: GuardContext) {}

  /** Reports one fault at once, where it is not noted for later. */
  report(b: Builder, { site, reason, facts }: Omit<Fault, "count">): void {
    if (this.isSilent) return;
    if (this.cutsLoops) keepFirst(b, this.firstFault, site);
    this.cx.call(b, `report${facts.length}`, 0, [site, reason, ...facts], (b, site, reason, ...facts) =>
      this.write(b, { site, count: b.word(1), reason, facts }),
    );
  }

  /** Adds to the site's count, and describes the fault if it is the site's first. */
  write(b: Builder, fault: Fault): void {
    this.withEntry(b, fault.site, (row) => {
      const add = (word: number, value: Id): Id => this.cx.atomic(b, Op.AtomicIAdd, this.word(b, row, word), value);
      const low = add(wordOf(count), fault.count);
      const wraps = b.test(Op.ULessThan, b.binary(Op.IAdd, low, fault.count), low);
      const high = add(wordOf(count) + 1, b.select(wraps, b.word(1), b.word(0)));
      b.ifThen(isZero(b, b.binary(Op.BitwiseOr, low, high)), () => this.describe(b, row, fault));
    });
  }

  /** A Private word: the site of the invocation's first fault, or 0. */
  get firstFault(): Id {
    return this.cx.state("firstFault", this.cx.editor.types.u32);
  }

  /** Flags the invocation's first fault, where `isCut` holds. */
  markLoopCut(b: Builder, isCut: Id): void {
    const mark = (row: Id): Id =>
      this.cx.atomic(b, Op.AtomicOr, this.word(b, row, wordOf(flags)), b.word(LogFlag.LoopCut));
    this.withEntry(b, b.load(this.firstFault), mark, isCut);
  }

  /** A branch that no compiler can remove. Only a log of 4 GiB would take it, and be none the worse. */
  branchInVain(b: Builder): void {
    const isEndless = b.test(Op.IEqual, this.cx.length(b, this.buffer), b.word(NEVER_ROWS));
    b.ifThen(isEndless, () => b.store(this.word(b, b.word(0), wordOf(LOG_HEADER.fields.version)), b.word(LOG_VERSION)));
  }

  private get buffer(): Id {
    return this.cx.buffer("log", { width: 4, readOnly: false });
  }

  /** Gives `use` the first row of the site's entry, unless the host bound too short a log. */
  private withEntry(b: Builder, site: Id, use: (row: Id) => void, ...conditions: Id[]): void {
    const end = b.binary(Op.IAdd, b.binary(Op.IMul, site, b.word(ENTRY_ROWS)), b.word(LOG_HEADER.size / ROW_BYTES));
    b.ifThen(b.and(b.test(Op.ULessThanEqual, end, this.cx.length(b, this.buffer)), ...conditions), () => {
      use(b.binary(Op.ISub, end, b.word(ENTRY_ROWS)));
    });
  }

  private word(b: Builder, row: Id, index: number): Id {
    return b.chain(b.types.u32, this.buffer, b.word(0), row, b.word(index));
  }

  private describe(b: Builder, row: Id, { reason: cause, facts: given }: Fault): void {
    const { cx } = this;
    // The log starts as zero, so a row of details that a kind does not use need not be written.
    const facts = Array.from({ length: given.length > 3 ? details.count : 3 }, (_, i) => given[i] ?? b.word(0));
    const who = whoAmI(cx, b);
    const write = (index: Id, words: Id[]): void =>
      cx.publish(b, cx.element(b, this.buffer, index), b.vector(...words));
    const rowOf = (offset: number): Id => b.binary(Op.IAdd, row, b.word(offset / ROW_BYTES));
    write(
      b.word(0),
      [LOG_VERSION, this.siteCount, ...this.hash].map((word) => b.word(word)),
    );
    write(rowOf(reason.offset), [cause, ...who.invocation]);
    write(rowOf(entryPoint.offset), [who.entryPoint, ...facts.slice(0, 3)]);
    if (facts.length > 3) write(rowOf(entryPoint.offset + ROW_BYTES), facts.slice(3));
  }
}
