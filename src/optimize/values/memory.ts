/**
 * Reuses what a load or a store showed of memory, and drops stores that are overwritten unread.
 *
 * Blocks come in an order where every path between two accesses lies between them, except round a loop. So one clock
 * is enough: what was known at some time still holds if it dominates, and nothing since has written what it may alias.
 */
import { NONE, type Value } from "../../ir/code.ts";

import { erase, freedomOf, Memory, memoryOf, rootOf } from "../program/effects.ts";
import { Flag } from "../program/program.ts";
import type { Builder } from "./builder.ts";

interface Known {
  value: Value;
  /** The store that wrote it, if one did. */
  store: Value;
  time: number;
  node: number;
}

export class MemoryTracker {
  private readonly known = new Map<Value, Known>();
  /** When each variable was last written. All shared memory goes under NONE. */
  private readonly written = new Map<Value, number>();
  private clock = 0;
  private allWritten = 0;
  private lastRead = 0;
  private readonly isOn: boolean;

  constructor(private readonly b: Builder) {
    this.isOn = b.p.passes.has("memory");
  }

  /** Something may have read and written anything. */
  forget(): void {
    this.allWritten = ++this.clock;
    this.b.moment++;
  }

  /** Something may have read anything. */
  noteRead(): void {
    this.lastRead = ++this.clock;
  }

  load(row: Value): Value {
    const { b } = this;
    const { code } = b.p;
    const memory = memoryOf(b.p, row);
    if (memory === Memory.ReadOnly) return b.add(row, freedomOf(b.p, row));
    const pointer = code.operand(row, 0);
    const known = this.recall(pointer, memory);
    // A conversion with a rounding mode may be used by stores alone.
    const isPlain = known !== undefined && (b.p.isGlobal(known.value) || code.flags(known.value) < 1 << Flag.Shift);
    if (isPlain && code.type(known.value) === code.type(row)) return b.standIn(known.value, code.flags(row));
    if (memory === Memory.Volatile) this.forget();
    this.noteRead();
    this.known.set(pointer, { value: row, store: NONE, time: this.clock, node: b.dominators.current });
    return b.place(row);
  }

  store(row: Value): void {
    const { b } = this;
    const { code } = b.p;
    const memory = memoryOf(b.p, row);
    const pointer = code.operand(row, 0);
    const value = code.operand(row, 1);
    const known = this.recall(pointer, memory);
    if (
      known?.value === value &&
      (known.store !== NONE || (memory === Memory.Variable && !b.p.isGlobal(rootOf(b.p, pointer))))
    )
      return;
    const last =
      this.isOn && (memory === Memory.Variable || memory === Memory.Shared) ? this.known.get(pointer) : undefined;
    const isUnread =
      last !== undefined && last.time > Math.max(this.lastRead, this.allWritten) && last.node === b.dominators.current;
    if (isUnread && last.store !== NONE && code.type(last.value) === code.type(value)) erase(b.p, last.store);
    b.place(row);
    if (memory === Memory.Variable || memory === Memory.Shared) {
      this.written.set(this.regionOf(pointer, memory), ++this.clock);
      this.known.set(pointer, { value, store: row, time: this.clock, node: b.dominators.current });
      if (memory === Memory.Shared) b.moment++;
    } else this.forget();
  }

  private regionOf(pointer: Value, memory: Memory): Value {
    return memory === Memory.Variable ? rootOf(this.b.p, pointer) : NONE;
  }

  private recall(pointer: Value, memory: Memory): Known | undefined {
    if (!this.isOn || (memory !== Memory.Variable && memory !== Memory.Shared)) return undefined;
    const known = this.known.get(pointer);
    if (known === undefined || known.time <= this.allWritten || !this.b.dominators.dominatesCurrent(known.node))
      return undefined;
    return known.time >= (this.written.get(this.regionOf(pointer, memory)) ?? 0) ? known : undefined;
  }
}
