/** The shader's side of the fault log. */
import type { Builder } from "../spirv/edit/builder.ts";
import type { Id } from "../spirv/edit/editor.ts";
import { Op } from "../spirv/enums.generated.ts";
import type { GuardContext } from "./context.ts";
import { whoAmI } from "./invocation.ts";
import { LOG_ENTRY, LOG_HEADER, LOG_VERSION, LogFlag, wordOf } from "./layout.ts";

/** The log is declared as vectors of four words, which takes a quarter of the stores. */
const ROW_BYTES = 16;
/** The most that a 32-bit size in bytes can hold, so that a compiler cannot rule it out. */
const NEVER_ROWS = 2 ** 28 - 1;
const ENTRY_ROWS = LOG_ENTRY.size / ROW_BYTES;
const { count, flags, reason, entryPoint, details } = LOG_ENTRY.fields;

export class FaultLog {
  /** These are set once all sites are found. */
  siteCount = 0;
  hash: readonly [low: number, high: number] = [0, 0];
  cutsLoops = false;
  /** If set, faults are suppressed but not recorded, and the shader needs no log. */
  isSilent = false;

  constructor(private readonly cx: GuardContext) {}

  /** Counts a fault, and describes it if it is the site's first. All values are 32-bit words, `facts` up to 7. */
  report(b: Builder, site: Id, cause: Id, facts: readonly Id[]): void {
    if (this.isSilent) return;
    if (this.cutsLoops) {
      const first = b.load(this.firstFault);
      b.store(this.firstFault, b.select(b.test(Op.IEqual, first, b.word(0)), site, first));
    }
    // The log starts as zero, so a row of details that a kind does not use need not be written.
    const padded = Array.from({ length: facts.length > 3 ? details.count : 3 }, (_, i) => facts[i] ?? b.word(0));
    this.cx.call(b, `report${padded.length}`, 0, [site, cause, ...padded], (b, site, cause, ...facts) => {
      this.withEntry(b, site, (row) => {
        const before = this.cx.atomic(b, Op.AtomicIAdd, this.word(b, row, wordOf(count)), b.word(1));
        // The low word is 0 at the first fault and after each wrap, which the lane that wrapped it carries.
        const isEdge = b.test(Op.ULessThan, b.binary(Op.IAdd, before, b.word(1)), b.word(2));
        b.ifThen(isEdge, () => {
          const carry = b.binary(Op.BitwiseAnd, before, b.word(1));
          const high = this.cx.atomic(b, Op.AtomicIAdd, this.word(b, row, wordOf(count) + 1), carry);
          const isFirst = b.test(Op.IEqual, b.binary(Op.BitwiseOr, before, high), b.word(0));
          b.ifThen(isFirst, () => this.describe(b, row, cause, facts));
        });
      });
    });
  }

  /** A Private word: the site of the invocation's first fault, or 0. */
  get firstFault(): Id {
    return this.cx.state("firstFault", this.cx.editor.types.u32);
  }

  markLoopCut(b: Builder, site: Id): void {
    this.withEntry(b, site, (row) => {
      this.cx.atomic(b, Op.AtomicOr, this.word(b, row, wordOf(flags)), b.word(LogFlag.LoopCut));
    });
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
  private withEntry(b: Builder, site: Id, use: (row: Id) => void): void {
    const end = b.binary(Op.IAdd, b.binary(Op.IMul, site, b.word(ENTRY_ROWS)), b.word(LOG_HEADER.size / ROW_BYTES));
    b.ifThen(b.test(Op.ULessThanEqual, end, this.cx.length(b, this.buffer)), () => {
      use(b.binary(Op.ISub, end, b.word(ENTRY_ROWS)));
    });
  }

  private word(b: Builder, row: Id, index: number): Id {
    return b.chain(b.types.u32, this.buffer, b.word(0), row, b.word(index));
  }

  private describe(b: Builder, row: Id, cause: Id, facts: Id[]): void {
    const { cx } = this;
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
