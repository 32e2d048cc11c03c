// Adds what the hardware leaves to the compiler: sync flags, delay slots and the marks at which lanes reconverge.
// One walk is enough, because a branch backward waits for everything that the loop's start could trip over.
import { isHalfResult, isHalfSource, resultWords, sourceWords } from "../isa/footprint.ts";
import { Modifier, Option } from "../isa/instruction.ts";
import { Mnemonic as M } from "../isa/mnemonic.ts";
import { isShared, Reg } from "../isa/operands.ts";
import { Trait } from "../isa/table.ts";
import { Category, newStep, OTHER_DELAY, type Step } from "../machine.ts";
import { isLabel } from "./expand.ts";
import { mergeRepeat } from "./repeats.ts";

/** Half registers are counted from here. None overlays a full one that is in use. */
const FIRST_HALF = 256;
const LONG_AGO = -1 << 20;
const MAX_NOPS = 3;
const MAX_NOP_REPEAT = 5;

/** What a register waits for. */
enum Pending {
  SsResult = 1,
  SyResult = 2,
  /** An instruction may still read it. */
  SsRead = 4,
  /** Likewise, but its result tells that it has. */
  SyRead = 8,
}

const SYNC = Modifier.Ss | Modifier.Sy;
const pending = new Uint8Array(2 * FIRST_HALF);
/** By register: the slot after the one in which an ALU instruction wrote it. */
const writtenAt = new Int32Array(2 * FIRST_HALF);

/** What a branch brings to its label. */
interface Carried {
  /** Pairs of a register and its `Pending` bits. */
  pending: number[];
  /** Pairs of a register and how many slots ago it was written. */
  recent: number[];
}

export interface Finished {
  steps: Step[];
  /** By label: the index of its instruction. */
  targets: number[];
}

export function resolveHazards(input: readonly Step[], labelCount: number): Finished {
  return new Hazards(labelCount).run(input);
}

class Hazards {
  private readonly output: Step[] = [];
  private readonly targets: number[];
  private readonly carried: Carried[] = [];
  /** The registers with `Pending` bits. */
  private readonly waiting: number[] = [];
  /** Every register that an ALU instruction wrote, in order. */
  private readonly written: number[] = [];
  private slot = 0;
  /** The flags that the next instruction needs whatever it does. */
  private forced = 0;
  private isAtLabel = false;

  constructor(labelCount: number) {
    this.targets = new Array(labelCount).fill(-1);
    pending.fill(0);
    writtenAt.fill(LONG_AGO);
  }

  run(input: readonly Step[]): Finished {
    for (let i = 0; i < input.length; i++) {
      if (!isLabel(input[i])) {
        this.issue(input[i]);
        continue;
      }
      // What a loop's first instruction waits for on entry, it need not wait for in every round.
      if (!this.carried[input[i].imm] && !isLabel(input[i + 1])) this.pad(this.delayFor(input[i + 1]));
      this.bind(input[i].imm);
    }
    return { steps: this.output, targets: this.targets };
  }

  private bind(label: number): void {
    this.targets[label] = this.output.length;
    this.isAtLabel = true;
    const carried = this.carried[label];
    if (!carried) return;
    for (let n = 0; n < carried.pending.length; n += 2) this.mark(carried.pending[n], 1, carried.pending[n + 1]);
    for (let n = 0; n < carried.recent.length; n += 2) {
      const register = carried.recent[n];
      if (writtenAt[register] >= this.slot - carried.recent[n + 1]) continue;
      writtenAt[register] = this.slot - carried.recent[n + 1];
      this.written.push(register);
    }
  }

  private issue(step: Step): void {
    const isBackward = (step.traits & Trait.Branch) !== 0 && this.targets[step.imm] >= 0;
    let flags = this.forced | this.syncFor(step);
    if (isBackward) flags |= this.syncForAll(Pending.SsRead | Pending.SyRead);
    else if (step.mnemonic === M.end) flags |= this.syncForAll(0);
    else if (step.mnemonic === M.bar) flags |= SYNC;
    if (flags & Modifier.Ss && (step.category === Category.Texture || step.category === Category.Memory)) {
      const carrier = newStep(M.nop);
      carrier.modifiers = flags;
      this.append(carrier);
    } else {
      step.modifiers |= flags;
    }
    if (flags !== 0) this.clear(flags);
    this.forced = step.category === Category.Barrier ? SYNC : step.mnemonic === M.resinfo_b ? Modifier.Ss : 0;
    this.pad(Math.max(this.delayFor(step), isBackward ? this.delayForLoop(this.targets[step.imm]) : 0));
    const last = this.output[this.output.length - 1];
    this.noteEffects(step);
    if (!this.isAtLabel && last && mergeRepeat(last, step)) this.slot++;
    else this.append(step);
    if (step.traits & Trait.Branch && !isBackward) this.carry(step.imm);
    // No lane goes on from here, so what follows waits only for what its own branches bring.
    if (step.mnemonic === M.jump) for (const register of this.written.splice(0)) writtenAt[register] = LONG_AGO;
    // The lanes that leave a loop here wait at the very next instruction, even if that is only padding.
    if (isBackward && step.mnemonic !== M.jump) this.isAtLabel = true;
  }

  private append(step: Step): void {
    if (this.isAtLabel) step.modifiers |= Modifier.Jp;
    this.isAtLabel = false;
    this.output.push(step);
    this.slot += step.slots * (1 + step.repeat);
  }

  private pad(slots: number): void {
    if (slots <= 0) return;
    const last = this.isAtLabel ? undefined : this.output[this.output.length - 1];
    let taken = 0;
    if (last?.mnemonic === M.nop && !(last.modifiers & Modifier.Eq)) {
      taken = Math.min(slots, MAX_NOP_REPEAT - last.repeat);
      last.repeat += taken;
    } else if (last && last.category >= Category.TwoSources && last.isAlu && last.repeat === 0) {
      taken = Math.min(slots, MAX_NOPS - last.nops);
      last.nops += taken;
    }
    this.slot += taken;
    if (taken === slots) return;
    const nop = newStep(M.nop);
    nop.repeat = slots - taken - 1;
    this.append(nop);
  }

  private syncFor(step: Step): number {
    if (this.waiting.length === 0) return 0;
    let read = 0;
    for (let n = 0; n < 3; n++) if (step.source(n) >= 0) read |= pendingIn(sourceOf(step, n), sourceWords(step, n));
    let overwritten = step.dst >= 0 ? pendingIn(resultOf(step), resultWords(step)) : 0;
    if (step.dst1 >= 0) overwritten |= pending[step.dst1];
    return syncOf((read & (Pending.SsResult | Pending.SyResult)) | overwritten);
  }

  /** For all results, and for the reads in `reads`. */
  private syncForAll(reads: number): number {
    let bits = 0;
    for (const register of this.waiting) bits |= pending[register];
    return syncOf(bits & (Pending.SsResult | Pending.SyResult | reads));
  }

  private clear(flags: number): void {
    const bySs = flags & Modifier.Ss ? Pending.SsResult | Pending.SsRead | Pending.SyRead : 0;
    const done = bySs | (flags & Modifier.Sy ? Pending.SyResult | Pending.SyRead : 0);
    const { waiting } = this;
    let kept = 0;
    for (let n = 0; n < waiting.length; n++) {
      pending[waiting[n]] &= ~done;
      if (pending[waiting[n]] !== 0) waiting[kept++] = waiting[n];
    }
    waiting.length = kept;
  }

  private delayFor(step: Step): number {
    let ready = step.options & Option.A1 ? writtenAt[FIRST_HALF + Reg.A1] + OTHER_DELAY : LONG_AGO;
    if (step.src3 >= 0) ready = writtenAt[step.src3] + OTHER_DELAY;
    for (let n = 0; n < 3; n++) {
      if (step.source(n) < 0) continue;
      const delay = step.delayOf(n);
      for (let register = sourceOf(step, n), left = sourceWords(step, n); left > 0; left--)
        ready = Math.max(ready, writtenAt[register++] + delay);
    }
    return ready - this.slot;
  }

  /** What the first instructions of a loop, which are already placed, need of the code before its backward branch. */
  private delayForLoop(start: number): number {
    let delay = 0;
    // A swap's second result lands a slot after the swap, so this may be more than any one delay.
    const reach = this.lastWrite() + OTHER_DELAY - this.slot;
    for (let i = start, passed = 0; passed < reach; i++) {
      const step = this.output[i];
      if (!step || step.traits & Trait.Branch) return Math.max(delay, reach - passed);
      delay = Math.max(delay, this.delayFor(step) - passed);
      passed += step.slots * (1 + step.repeat) + step.nops;
    }
    return delay;
  }

  private lastWrite(): number {
    let last = LONG_AGO;
    for (const register of this.recentWrites()) last = Math.max(last, writtenAt[register]);
    return last;
  }

  /** The registers that a reader may still have to wait for. Only they are kept. */
  private recentWrites(): number[] {
    const { written } = this;
    let kept = 0;
    for (let n = 0; n < written.length; n++) {
      const register = written[n];
      if (writtenAt[register] + OTHER_DELAY > this.slot && written.indexOf(register) >= kept)
        written[kept++] = register;
    }
    written.length = kept;
    return written;
  }

  private noteEffects(step: Step): void {
    const { traits, dst } = step;
    if (dst >= 0) {
      const first = resultOf(step);
      const words = resultWords(step);
      if (step.isAlu && !isShared(dst)) {
        // A swap writes its second register a slot later.
        this.noteWrite(first, 1);
        if (step.dst1 >= 0) this.noteWrite(step.dst1, 2);
      } else {
        this.mark(first, words, traits & Trait.SyResult ? Pending.SyResult : Pending.SsResult);
        writtenAt.fill(LONG_AGO, first, first + words);
      }
    }
    if (step.category < Category.Special && !isShared(dst)) return;
    const kind = traits & Trait.SyResult ? Pending.SyRead : Pending.SsRead;
    for (let n = 0; n < 3; n++) if (step.source(n) >= 0) this.mark(sourceOf(step, n), sourceWords(step, n), kind);
    // An atomic through a descriptor may write all of its run.
    if (traits & Trait.Atomic && step.base >= 0) this.mark(step.src2, sourceWords(step, 2), Pending.SyResult);
    if (step.options & Option.A1) this.mark(FIRST_HALF + Reg.A1, 1, kind);
  }

  private noteWrite(register: number, slots: number): void {
    writtenAt[register] = this.slot + slots;
    if (this.written.push(register) > writtenAt.length) this.recentWrites();
  }

  private mark(first: number, words: number, bits: number): void {
    for (let register = first; register < first + words; register++) {
      if (pending[register] === 0) this.waiting.push(register);
      pending[register] |= bits;
    }
  }

  private carry(label: number): void {
    this.carried[label] ??= { pending: [], recent: [] };
    const carried = this.carried[label];
    for (const register of this.waiting) carried.pending.push(register, pending[register]);
    for (const register of this.recentWrites()) carried.recent.push(register, this.slot - writtenAt[register]);
  }
}

function sourceOf(step: Step, index: number): number {
  return step.source(index) + (isHalfSource(step, index) ? FIRST_HALF : 0);
}

function resultOf(step: Step): number {
  return step.dst + (isHalfResult(step) ? FIRST_HALF : 0);
}

function pendingIn(first: number, words: number): number {
  let bits = 0;
  for (let n = 0; n < words; n++) bits |= pending[first + n];
  return bits;
}

function syncOf(bits: number): number {
  const sy = bits & Pending.SyResult ? Modifier.Sy : 0;
  const needsSs = bits & (Pending.SsResult | Pending.SsRead) || (bits & Pending.SyRead && !sy);
  return needsSs ? sy | Modifier.Ss : sy;
}
