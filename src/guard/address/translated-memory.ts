/**
 * Reads and writes of up to four words at a guest address, for the translate profile. One access may fail in several
 * of its bytes, so its first fault is kept until `settle` reports it, once.
 */

import type { Builder } from "../../spirv/edit/builder.ts";
import type { Id } from "../../spirv/edit/editor.ts";
import { Capability, MemoryAccess, Op, StorageClass } from "../../spirv/enums.generated.ts";
import type { GuardContext } from "../context.ts";
import { AddressFault, Permission } from "../layout.ts";
import { unspeculated } from "../speculation.ts";
import { markWritten, reportAddress } from "./fault-buffer.ts";
import { isMisaligned, longAt, plus, rowType, widen, wordsOfLong } from "./numbers.ts";
import { judge, RangeTable, tableHeader } from "./table.ts";

const SPIRV_1_5 = 0x10500;

export interface Lookup {
  readonly isGood: Id;
  readonly reason: Id;
  readonly device: Id;
}

/** Keeps the fault, unless the access has one already. */
export function noteFault(cx: GuardContext, b: Builder, reason: Id, address: Id, bytes: Id): void {
  cx.call(b, "noteFault", 0, [reason, address, bytes], (b, reason, address, bytes) => {
    const pending = cx.state("pendingFault", rowType(b));
    b.ifThen(b.test(Op.IEqual, b.component(b.load(pending), 3), b.word(0)), () => {
      b.store(pending, b.vector(...wordsOfLong(b, address), bytes, reason));
    });
  });
}

/** Ends an access: reports its fault, and returns whether it had one. */
export function settle(cx: GuardContext, b: Builder, site: number): Id {
  return cx.call(b, "settle", b.types.bool, [b.word(site)], (b, site) => {
    const pending = cx.state("pendingFault", rowType(b));
    const fault = b.load(pending);
    const reason = b.component(fault, 3);
    const hasFault = b.test(Op.INotEqual, reason, b.word(0));
    b.ifThen(hasFault, () => {
      reportAddress(
        cx,
        b,
        site,
        reason,
        [0, 1, 2].map((i) => b.component(fault, i)),
      );
      b.store(pending, b.types.null(rowType(b)));
    });
    return hasFault;
  });
}

/** Records nothing. The table is searched only if the address is outside the range that the last search gave. */
export function lookUp(cx: GuardContext, b: Builder, address: Id, bytes: Id, needed: number): Lookup {
  const row = cx.call(b, "lookUp", rowType(b), [address, bytes, b.word(needed)], (b, address, bytes, needed) => {
    const last = ["lastBounds", "lastTarget"].map((name) => cx.state(name, rowType(b)));
    const table = new RangeTable(cx, b, tableHeader(cx, b));
    const bounds = b.load(last[0]);
    const isOutside = b.or(
      b.test(Op.ULessThan, address, longAt(b, bounds, 0)),
      b.test(Op.UGreaterThanEqual, address, longAt(b, bounds, 2)),
    );
    b.ifThen(b.and(isOutside, table.hasRanges), () => {
      const range = table.range(table.bisect([address])[0]);
      b.store(last[0], range[0]);
      b.store(last[1], range[1]);
    });
    const { device, reason } = judge(b, [b.load(last[0]), b.load(last[1])], address, bytes, needed);
    return b.vector(...wordsOfLong(b, device), table.verdict(address, bytes, reason), b.word(0));
  });
  const reason = b.component(row, 2);
  return { isGood: b.test(Op.IEqual, reason, b.word(0)), reason, device: longAt(b, row, 0) };
}

function isAligned(b: Builder, address: Id, alignment: number): Id {
  return b.not(isMisaligned(b, address, b.word(alignment)));
}

/** Calls `body` with 0, 1 and so on below `count`, and carries one value along. */
function repeat(b: Builder, count: Id, initial: Id, body: (index: Id, carried: Id) => Id): Id {
  return b.loop(
    [b.word(0), initial],
    ([index]) => b.test(Op.ULessThan, index, count),
    ([index, carried]) => [b.binary(Op.IAdd, index, b.word(1)), body(index, carried)],
  )[1];
}

export class TranslatedMemory {
  private readonly suffix: string;

  constructor(
    private readonly cx: GuardContext,
    private readonly isCoherent: boolean,
  ) {
    this.suffix = isCoherent ? "Coherent" : "";
  }

  /** Reads the words at these rising offsets from the address, which span at most 16 bytes and start with 0. */
  readWords(b: Builder, address: Id, offsets: readonly number[]): Id[] {
    const { cx } = this;
    const type = b.types.vector(b.types.u32, offsets.length);
    const words = cx.call(b, `read_${offsets.join("_")}${this.suffix}`, type, [address], (b, address) => {
      const slowly = (): Id => {
        if (offsets.length === 1) return this.readBytes(b, address, 4);
        const mask = b.word(offsets.reduce((all, offset, i) => all | (offset << (8 * i)), 0));
        return repeat(b, b.word(offsets.length), b.types.null(type), (index, words) => {
          const offset = b.binary(
            Op.BitwiseAnd,
            b.binary(Op.ShiftRightLogical, mask, b.binary(Op.IMul, index, b.word(8))),
            b.word(0xff),
          );
          const at = b.binary(Op.IAdd, address, widen(b, offset));
          const word = this.isCoherent ? this.readWords(b, at, [0])[0] : this.readBytes(b, at, 4);
          return b.op(Op.VectorInsertDynamic, type, words, word, index);
        });
      };
      if (cx.options.probes === false) return slowly();
      const { isGood, device } = lookUp(cx, b, address, b.word(offsets[offsets.length - 1] + 4), Permission.Read);
      const directly = (): Id =>
        unspeculated(cx, b, b.vector(...offsets.map((offset) => this.loadWord(b, plus(b, device, offset)))));
      return b.ifElse(b.and(isGood, isAligned(b, device, 4)), type, directly, slowly);
    });
    return offsets.length === 1 ? [words] : offsets.map((_, i) => b.component(words, i));
  }

  /** Reads 1 to 4 bytes into a word. A byte that fails reads as 0. */
  readBytes(b: Builder, address: Id, count: number): Id {
    const { cx } = this;
    const { u32 } = b.types;
    return cx.call(b, `readBytes${this.suffix}`, u32, [address, b.word(count)], (b, address, count) =>
      repeat(b, count, b.word(0), (index, word) => {
        const at = b.binary(Op.IAdd, address, widen(b, index));
        const { isGood, reason, device } = lookUp(cx, b, at, b.word(1), Permission.Read);
        const load = (): Id => b.op(Op.UConvert, u32, this.load(b, this.byteType(), device, 1));
        const byte = b.ifElse(
          isGood,
          u32,
          () => unspeculated(cx, b, load()),
          () => {
            noteFault(cx, b, reason, at, b.word(1));
            return b.word(0);
          },
        );
        return b.binary(Op.BitwiseOr, word, b.binary(Op.ShiftLeftLogical, byte, b.binary(Op.IMul, index, b.word(8))));
      }),
    );
  }

  /** Writes 1 to 4 adjacent words. */
  writeWords(b: Builder, address: Id, words: readonly Id[]): void {
    const { cx } = this;
    const count = words.length;
    if (count === 1) {
      this.writeWord(b, address, words[0]);
      return;
    }
    cx.call(b, `write_${count}${this.suffix}`, 0, [address, b.vector(...words)], (b, address, vector) => {
      const slowly = (): Id =>
        repeat(b, b.word(count), b.word(0), (index, unused) => {
          const at = b.binary(Op.IAdd, address, widen(b, b.binary(Op.IMul, index, b.word(4))));
          this.writeWord(b, at, b.op(Op.VectorExtractDynamic, b.types.u32, vector, index));
          return unused;
        });
      if (cx.options.probes === false) {
        slowly();
        return;
      }
      const { isGood, device } = lookUp(cx, b, address, b.word(4 * count), Permission.Write);
      const byWords = (): void => {
        for (let i = 0; i < count; i++) this.store(b, plus(b, device, 4 * i), b.component(vector, i), 4);
      };
      const directly = (): void => {
        if (count === 3) byWords();
        else b.ifElse(isAligned(b, device, 4 * count), 0, () => this.store(b, device, vector, 4 * count), byWords);
        markWritten(cx, b, address, b.word(4 * count));
      };
      b.ifElse(b.and(isGood, isAligned(b, address, 4), isAligned(b, device, 4)), 0, directly, slowly);
    });
  }

  /** Writes the low 1 to 4 bytes of a word. Good bytes land, and bad ones are dropped. */
  writeBytes(b: Builder, address: Id, word: Id, count: number): void {
    const { cx } = this;
    cx.call(b, `writeBytes${this.suffix}`, 0, [address, word, b.word(count)], (b, address, word, count) => {
      repeat(b, count, word, (index, rest) => {
        const at = b.binary(Op.IAdd, address, widen(b, index));
        const { isGood, reason, device } = lookUp(cx, b, at, b.word(1), Permission.Write);
        const land = (): void => {
          this.store(b, device, b.op(Op.UConvert, this.byteType(), rest), 1);
          markWritten(cx, b, at, b.word(1));
        };
        b.ifElse(isGood, 0, land, () => noteFault(cx, b, reason, at, b.word(1)));
        return b.binary(Op.ShiftRightLogical, rest, b.word(8));
      });
    });
  }

  /** A word at an aligned guest address lands whole or not at all. Any other goes by bytes. */
  private writeWord(b: Builder, address: Id, word: Id): void {
    const { cx } = this;
    cx.call(b, `write_1${this.suffix}`, 0, [address, word], (b, address, word) => {
      const four = b.word(4);
      const needsBytes = b.valueIf(isAligned(b, address, 4), b.types.boolean(true), () => {
        const { isGood, reason, device } = lookUp(cx, b, address, four, Permission.Write);
        const inOneRange = (): Id => {
          const isDirect = isAligned(b, device, 4);
          b.ifThen(isDirect, () => {
            this.store(b, device, word, 4);
            markWritten(cx, b, address, four);
          });
          return b.not(isDirect);
        };
        return b.ifElse(isGood, b.types.bool, inOneRange, () => {
          const isWritable = repeat(b, four, b.test(Op.IEqual, reason, b.word(AddressFault.Unmapped)), (index, all) =>
            b.and(all, lookUp(cx, b, b.binary(Op.IAdd, address, widen(b, index)), b.word(1), Permission.Write).isGood),
          );
          b.ifThen(b.not(isWritable), () => noteFault(cx, b, reason, address, four));
          return isWritable;
        });
      });
      b.ifThen(needsBytes, () => this.writeBytes(b, address, word, 4));
    });
  }

  private byteType(): Id {
    const { editor } = this.cx;
    editor.addCapability(Capability.StorageBuffer8BitAccess);
    if (editor.module.version < SPIRV_1_5) editor.addExtension("SPV_KHR_8bit_storage");
    return editor.types.type(Op.TypeInt, 8, 0);
  }

  private pointer(b: Builder, type: Id, device: Id): Id {
    return b.op(Op.ConvertUToPtr, b.types.pointer(StorageClass.PhysicalStorageBuffer, type), device);
  }

  private loadWord(b: Builder, device: Id): Id {
    const { u32 } = b.types;
    if (!this.isCoherent) return this.load(b, u32, device, 4);
    return b.op(Op.AtomicLoad, u32, this.pointer(b, u32, device), this.cx.scope, b.word(0));
  }

  private load(b: Builder, type: Id, device: Id, alignment: number): Id {
    return b.op(
      Op.Load,
      type,
      this.pointer(b, type, device),
      ...this.operands(alignment, MemoryAccess.MakePointerVisible),
    );
  }

  private store(b: Builder, device: Id, value: Id, alignment: number): void {
    const pointer = this.pointer(b, b.editor.typeOf(value), device);
    b.emit(Op.Store, pointer, value, ...this.operands(alignment, MemoryAccess.MakePointerAvailable));
  }

  private operands(alignment: number, sharing: MemoryAccess): number[] {
    if (!this.isCoherent) return [MemoryAccess.Aligned, alignment];
    const mask = MemoryAccess.Aligned | MemoryAccess.Volatile;
    if (!this.cx.hasVulkanMemoryModel) return [mask, alignment];
    return [mask | sharing | MemoryAccess.NonPrivatePointer, alignment, this.cx.scope];
  }
}
