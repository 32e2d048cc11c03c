/** The fast path of the bounds profile: windows, and what fits in them. */
import type { Builder } from "../../spirv/edit/builder.ts";
import type { Id } from "../../spirv/edit/editor.ts";
import { Op } from "../../spirv/enums.generated.ts";
import type { GuardContext } from "../context.ts";
import { RANGE_INDEX_HEADER, RANGE_WINDOW, WINDOW_BYTES_LIMIT, wordOf } from "../layout.ts";
import { type Access, hasSmallOffset, spanOf, wordStepOf } from "./accesses.ts";
import { isMisaligned, longAt, rowType, widen, wordsOfLong } from "./numbers.ts";

/** The Private variable that holds the window which the slow path last found good. */
export function lastWindow(cx: GuardContext, b: Builder): Id {
  return cx.state("lastWindow", rowType(b));
}

/** A window that may hold the root. In a loop, the variable `memo` keeps the last one. */
export function windowFor(cx: GuardContext, b: Builder, root: Id, memo: Id | undefined): Id {
  if (cx.options.rangeIndex === false) return b.load(memo ?? lastWindow(cx, b));
  if (memo === undefined) return fetchWindow(cx, b, root);
  const last = b.load(memo);
  const { readable, writable } = RANGE_WINDOW.fields;
  const size = b.binary(Op.BitwiseOr, b.component(last, wordOf(readable)), b.component(last, wordOf(writable)));
  const hasLeft = b.test(Op.UGreaterThanEqual, b.binary(Op.ISub, root, longAt(b, last, 0)), widen(b, size));
  b.ifThen(hasLeft, () => refresh(cx, b, root, memo));
  return b.load(memo);
}

/** Gives the index's window for the root, and keeps it in the memo. */
export function refresh(cx: GuardContext, b: Builder, root: Id, memo: Id): Id {
  const window = fetchWindow(cx, b, root);
  b.store(memo, window);
  return window;
}

function fetchWindow(cx: GuardContext, b: Builder, root: Id): Id {
  return cx.call(b, "window", rowType(b), [root], (b, root) => readIndex(cx, b, root));
}

/** Whether the test of the access is one 32-bit comparison, and shows its offset to be small. */
export function isSimple(b: Builder, access: Access): boolean {
  const isPlain = access.kind !== "atomic" && !access.matrix && hasSmallOffset(access);
  return isPlain && (access.steps.length === 0 || wordStepOf(b.editor, access) !== undefined);
}

function readIndex(cx: GuardContext, b: Builder, address: Id): Id {
  const { shift, mask } = RANGE_INDEX_HEADER.fields;
  const index = cx.buffer("rangeIndex", { width: 4, readOnly: true });
  const header = b.load(cx.element(b, index, b.word(0)));
  const granule = b.op(
    Op.UConvert,
    b.types.u32,
    b.binary(Op.ShiftRightLogical, address, b.component(header, wordOf(shift))),
  );
  const slot = b.binary(Op.BitwiseAnd, granule, b.component(header, wordOf(mask)));
  return b.load(cx.element(b, index, b.binary(Op.IAdd, slot, b.word(1))));
}

/** The bytes from a root to the end of a window: none if the root is outside it. */
export class Room {
  private readonly known = new Map<string, Id>();
  private readonly offset: Id;

  constructor(
    private readonly b: Builder,
    private readonly root: Id,
    private readonly window: Id,
  ) {
    const [low, high] = wordsOfLong(b, b.binary(Op.ISub, root, longAt(b, window, wordOf(RANGE_WINDOW.fields.begin))));
    this.offset = b.select(b.test(Op.IEqual, high, b.word(0)), low, b.word(WINDOW_BYTES_LIMIT));
  }

  /** A Boolean that is true only if the access is good. */
  holds(access: Access): Id {
    const { b } = this;
    const { steps, offset, bytes, kind } = access;
    const [step] = steps;
    const last = offset + bytes - 1;
    if (isSimple(b, access)) {
      if (!step)
        return this.once(`fits ${kind} ${last}`, () => b.test(Op.UGreaterThan, this.bytes(kind), b.word(last)));
      const count = this.once(`count ${kind} ${last} ${step.stride}`, () => {
        const starts = this.less(this.bytes(kind), b.word(last));
        return b.binary(Op.UDiv, b.binary(Op.IAdd, starts, b.word(step.stride - 1)), b.word(step.stride));
      });
      return b.test(Op.ULessThan, step.index, count);
    }
    const span = spanOf(b, access, this.root);
    const starts = this.less(this.bytes(kind), b.binary(Op.ISub, span.bytes, b.word(1)));
    const tests = [b.test(Op.ULessThan, b.binary(Op.ISub, span.address, this.root), widen(b, starts))];
    if (span.isWild !== undefined) tests.push(b.not(span.isWild));
    if (kind === "atomic") tests.push(b.not(isMisaligned(b, span.address, span.bytes)));
    return b.and(...tests);
  }

  private bytes(kind: Access["kind"]): Id {
    const { b, window } = this;
    const { readable, writable } = RANGE_WINDOW.fields;
    return this.once(kind, () => {
      const size = b.component(window, wordOf(kind === "write" ? writable : readable));
      // Each size is 0 or the window's.
      return this.less(
        kind === "atomic" ? b.binary(Op.BitwiseAnd, size, b.component(window, wordOf(writable))) : size,
        this.offset,
      );
    });
  }

  /** A difference that stops at 0. */
  private less(from: Id, amount: Id): Id {
    const { b } = this;
    return b.select(b.test(Op.UGreaterThan, from, amount), b.binary(Op.ISub, from, amount), b.word(0));
  }

  private once(key: string, make: () => Id): Id {
    const id = this.known.get(key) ?? make();
    this.known.set(key, id);
    return id;
  }
}
