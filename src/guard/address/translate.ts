/** The translate profile: the shader computes guest addresses, and each access uses the device address in the table. */

import type { Builder } from "../../spirv/edit/builder.ts";
import type { Editor, Id } from "../../spirv/edit/editor.ts";
import type { Func } from "../../spirv/edit/functions.ts";
import { Op } from "../../spirv/enums.generated.ts";
import type { GuardContext } from "../context.ts";
import { AddressFault } from "../layout.ts";
import { isNonSemantic } from "../opcodes.ts";
import type { Guard, Site } from "../site.ts";
import { unspeculated } from "../speculation.ts";
import type { Stops } from "../stop.ts";
import { type Access, findAccesses, PERMISSIONS, type Span, spanOf, usesId } from "./accesses.ts";
import { markWritten } from "./fault-buffer.ts";
import { TensorLayouts } from "./matrices.ts";
import { addressOf, isMisaligned, overflows, plus, wrapped } from "./numbers.ts";
import { piecesOf, putTogether, scalarsOf, takeApart } from "./pieces.ts";
import { MemoryLayout } from "./pointers.ts";
import { firstReason } from "./table.ts";
import { lookUp, noteFault, settle, TranslatedMemory } from "./translated-memory.ts";

const ALL_COMPONENTS = -1;

export class TranslateGuard implements Guard {
  private readonly tensors = new Map<Func, TensorLayouts>();

  constructor(
    private readonly cx: GuardContext,
    private readonly stops: Stops,
  ) {}

  find(fn: Func): Site[] {
    const { editor } = this.cx;
    const tensors = new TensorLayouts(editor, fn);
    this.tensors.set(fn, tensors);
    const accesses = findAccesses(editor, fn, tensors);
    const used = usedComponents(editor, fn, accesses);
    return accesses.map((access) => ({
      kind: "address",
      at: access.at,
      access: access.kind,
      variable: access.name,
      rewrite: (b, id, proceed) => {
        const components = used.get(editor.result(access.at)) ?? ALL_COMPONENTS;
        const isWhole = access.kind === "atomic" || access.matrix !== undefined;
        return this.rewrite(b, fn, id, access, (span) =>
          isWhole ? this.redirect(b, access, span, proceed) : this.transfer(b, access, span, components),
        );
      },
    }));
  }

  prepare(fn: Func): void {
    this.tensors.get(fn)?.addShadows();
  }

  /** An overflow suppresses the whole access. Otherwise `perform` does it. */
  private rewrite(b: Builder, fn: Func, site: number, access: Access, perform: (span: Span) => Id): Id {
    const { cx } = this;
    const type = cx.editor.resultType(access.at);
    const span = spanOf(b, access, addressOf(b, access.root));
    const { root, address, bytes, isWild } = span;
    const hasWrapped = b.or(wrapped(b, root, address), ...(isWild === undefined ? [] : [isWild]));
    const isOverflow = access.kind === "atomic" ? hasWrapped : b.or(hasWrapped, overflows(b, address, bytes));
    const suppress = (): Id => {
      const reason = b.word(AddressFault.Overflow);
      noteFault(cx, b, reason, b.select(hasWrapped, root, address), b.select(hasWrapped, b.word(0), bytes));
      return b.zero(type);
    };
    const value = b.ifElse(isOverflow, type, suppress, () => perform(span));
    const hasFault = settle(cx, b, site);
    if (this.stops.canStop(fn)) this.stops.stopIf(b, fn, access.kind === "read" ? hasFault : isOverflow);
    return value;
  }

  /** For what cannot be split: one lookup, and the instruction itself at the device address. */
  private redirect(b: Builder, access: Access, { address, bytes }: Span, proceed: () => Id): Id {
    const { cx } = this;
    const { editor } = cx;
    const type = editor.resultType(access.at);
    const found = lookUp(cx, b, address, bytes, PERMISSIONS[access.kind]);
    const alignment = b.word(access.bytes);
    const reason = firstReason(
      b,
      [
        [isMisaligned(b, address, alignment), AddressFault.Unaligned],
        [b.and(found.isGood, isMisaligned(b, found.device, alignment)), AddressFault.Unaligned],
      ],
      found.reason,
    );
    const land = (): Id => {
      const pointerType = editor.typeOf(editor.word(access.at, access.pointerWord));
      editor.setWord(access.at, access.pointerWord, b.op(Op.ConvertUToPtr, pointerType, found.device));
      if (access.kind !== "read") markWritten(cx, b, address, bytes);
      return editor.opcode(access.at) === Op.AtomicLoad ? unspeculated(cx, b, proceed()) : proceed();
    };
    return b.ifElse(b.test(Op.IEqual, reason, b.word(0)), type, land, () => {
      noteFault(cx, b, reason, address, bytes);
      return b.zero(type);
    });
  }

  /** A load or a store, piece by piece. Padding is never touched. */
  private transfer(b: Builder, { at, kind, target }: Access, { address }: Span, components: number): Id {
    const { cx } = this;
    const layout = new MemoryLayout(cx.editor, at);
    const isPartial = components !== ALL_COMPONENTS;
    const scalars = scalarsOf(layout, target).filter((_, i) => !isPartial || components & (1 << i));
    const memory = new TranslatedMemory(
      cx,
      scalars.some((scalar) => scalar.isCoherent),
    );
    const words = kind === "read" ? new Map<number, Id>() : takeApart(b, cx.editor.word(at, 2), scalars);
    for (const { offsets, bytes } of piecesOf(scalars, isPartial)) {
      const [first] = offsets;
      const start = plus(b, address, first);
      if (kind === "read") {
        const relative = offsets.map((offset) => offset - first);
        const values = bytes < 4 ? [memory.readBytes(b, start, bytes)] : memory.readWords(b, start, relative);
        for (let i = 0; i < offsets.length; i++) words.set(offsets[i], values[i]);
      } else {
        const values = offsets.map((offset) => words.get(offset) ?? 0);
        if (bytes < 4) memory.writeBytes(b, start, values[0], bytes);
        else memory.writeWords(b, start, values);
      }
    }
    return kind === "read" ? putTogether(b, layout, target, words) : 0;
  }
}

/** For each vector that is loaded, a bit for each component that the function uses. Only those can fault. */
function usedComponents(editor: Editor, fn: Func, accesses: readonly Access[]): Map<Id, number> {
  const used = new Map<Id, number>();
  for (const { at, target } of accesses) {
    if (editor.opcode(at) === Op.Load && editor.opcodeOf(target.type) === Op.TypeVector) used.set(editor.result(at), 0);
  }
  const use = (id: Id, bits: number): void => {
    if (used.has(id)) used.set(id, (used.get(id) ?? 0) | bits);
  };
  for (const inst of used.size === 0 ? [] : fn.blocks.flatMap((block) => block.code)) {
    const opcode = editor.opcode(inst);
    if (opcode === Op.CompositeExtract) {
      use(editor.word(inst, 3), 1 << editor.word(inst, 4));
    } else if (opcode === Op.VectorShuffle) {
      const [first, second, ...picks] = editor.wordsFrom(inst, 3);
      const count = editor.wordOf(editor.typeOf(first), 3);
      for (const pick of picks)
        if (pick < 32) use(pick < count ? first : second, 1 << (pick < count ? pick : pick - count));
    } else {
      for (const id of editor.wordsFrom(inst, 1)) {
        if (!used.has(id) || isNonSemantic(editor, inst)) continue;
        if (usesId(editor, inst, (operand) => operand === id)) use(id, ALL_COMPONENTS);
      }
    }
  }
  return used;
}
