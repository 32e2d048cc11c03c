// Inserts `s_waitcnt`, in one walk. For each register it knows the last memory event that holds it. Events of one kind
// retire in order, so the count to wait for is the number of later events of that kind. A label takes the strictest
// need of its edges. A back edge waits for whatever its loop's header did not expect, so nothing has to be revisited.

import { Barrier } from "../../lane/ops.ts";
import { type Chip, Feature, Generation } from "../isa/chip.ts";
import { ExportTarget, Format, isDualSource } from "../isa/formats.ts";
import type { Instruction } from "../isa/instruction.ts";
import { Mnemonic as M } from "../isa/mnemonic.ts";
import { isScalarRegister, isVgpr, Reg } from "../isa/registers.ts";
import { Trait } from "../isa/row.ts";
import { formatOf, sourceCount, traitsOf, Unit, unitOf } from "../isa/table.ts";
import { MAX_EXPCNT, MAX_VSCNT, waitImmediate } from "../isa/wait-counts.ts";
import { AmdPseudo, newInstruction } from "../machine.ts";
import { isBranch, isLabel } from "./branches.ts";
import { readsRegisters, writesRegisters } from "./register-use.ts";

enum Event {
  VectorMemory,
  /** Where they have a counter of their own. */
  Store,
  SharedMemory,
  ParameterLoad,
  /** These retire in no order at all. */
  ScalarMemory,
  /** From here on, an event only reads its registers late. */
  StoreData,
  PositionExport,
  ParameterExport,
  PixelExport,
  PrimitiveExport,
  Count,
}

enum Counter {
  Vm,
  Exp,
  Lgkm,
  Vs,
}

enum LoadPath {
  Sampler = 1,
  Plain = 2,
  Both = 3,
}

/** By event. Those that are left out count on `expcnt`. */
const COUNTERS = new Uint8Array(Event.Count).fill(Counter.Exp);
COUNTERS.set([Counter.Vm, Counter.Vs, Counter.Lgkm, Counter.Exp, Counter.Lgkm]);
/** At least what any counter can hold. */
const NO_WAIT = 63;

/** How many of a loop's instructions are searched for readers of earlier loads. */
const LOOP_REACH = 1024;
const SHORT_LOOP = 32;

/** Stands for all memory, which a fence reads. */
const MEMORY = 512;
const PLACES = MEMORY + 1;

/** Pairs of (event * PLACES + register) and how many later events of that kind there are at least. */
type Pending = number[];

/** By event * PLACES + register: the number of the last event that holds it. Numbers go on from shader to shader. */
const holders = new Float64Array(Event.Count * PLACES);
/** By place: zero, except while a snapshot weeds out repeats. */
const isListed = new Uint8Array(Event.Count * PLACES);
let nextNumber = 1;

export function insertWaits(
  chip: Chip,
  instructions: readonly Instruction[],
  loopHeaders: ReadonlySet<number>,
  hasFences: boolean,
): Instruction[] {
  return new WaitInserter(chip, instructions, loopHeaders, hasFences).run();
}

function exportEvent(target: number): Event {
  if (target >= ExportTarget.Parameter) return Event.ParameterExport;
  if (target === ExportTarget.Primitive) return Event.PrimitiveExport;
  return target >= ExportTarget.Position && !isDualSource(target) ? Event.PositionExport : Event.PixelExport;
}

/** By register: the ways by which any load of the shader reaches it. */
function findLoadPaths(instructions: readonly Instruction[]): LoadPath[] {
  const paths: LoadPath[] = new Array(PLACES).fill(0);
  for (const inst of instructions) {
    if (inst.mnemonic < 0 || unitOf(inst.mnemonic) !== Unit.VectorMemory) continue;
    const path = formatOf(inst.mnemonic) === Format.MIMG && inst.src2 !== Reg.None ? LoadPath.Sampler : LoadPath.Plain;
    for (let n = 0; n < inst.resultWords(); n++) paths[inst.dst + n] |= path;
  }
  return paths;
}

class WaitInserter {
  private readonly output: Instruction[] = [];
  /** By event: the number of the last one issued, and of the last one known to be done. */
  private readonly issued: number[] = new Array(Event.Count).fill(nextNumber);
  private readonly done: number[] = new Array(Event.Count).fill(nextNumber);
  /** A bit for each kind of event that is under way. */
  private busy = 0;
  /** The places that were held since the last label. */
  private held: number[] = [];
  private readonly wanted = [NO_WAIT, NO_WAIT, NO_WAIT, NO_WAIT];
  private wantsAny = false;
  /** By counter: the highest count that still waits. */
  private readonly highest: number[];
  private readonly atLabel = new Map<number, Pending>();
  /** By loop header: where the loop starts in the output. */
  private readonly passed = new Map<number, number>();
  /** Found on first use. */
  private loadPaths: LoadPath[] | undefined;

  constructor(
    private readonly chip: Chip,
    private readonly instructions: readonly Instruction[],
    private readonly loopHeaders: ReadonlySet<number>,
    private readonly hasFences: boolean,
  ) {
    this.highest = [chip.maxVmcnt - 1, MAX_EXPCNT - 1, chip.maxLgkmcnt - 1, MAX_VSCNT - 1];
  }

  run(): Instruction[] {
    const { instructions } = this;
    let fallsThrough = true;
    try {
      for (let i = 0; i < instructions.length; i++) {
        const inst = instructions[i];
        if ((inst.mnemonic as number) === AmdPseudo.Fence) {
          if (inst.imm & Barrier.Device) this.need(Event.VectorMemory, MEMORY);
          if (inst.imm & Barrier.Device) this.need(Event.Store, MEMORY);
          if (inst.imm & Barrier.Shared) this.need(Event.SharedMemory, MEMORY);
          this.flush();
          continue;
        }
        if (isLabel(inst) && this.busy !== 0 && this.loopHeaders.has(inst.imm)) this.waitBeforeLoop(i);
        if (isLabel(inst)) this.enter(inst.imm, fallsThrough);
        else if (isBranch(inst)) this.leave(inst.imm);
        else this.issue(inst);
        this.output.push(inst);
        fallsThrough = inst.mnemonic !== M.s_branch && inst.mnemonic !== M.s_endpgm;
      }
    } finally {
      nextNumber = Math.max(...this.issued) + 1;
    }
    return this.output;
  }

  /** A load from before a loop needs only one wait, not one in each round. */
  private waitBeforeLoop(header: number): void {
    const { instructions } = this;
    const end = Math.min(instructions.length, header + LOOP_REACH);
    for (let i = header + 1; i < end; i++) {
      const inst = instructions[i];
      if (isBranch(inst) && inst.imm === instructions[header].imm) break;
      if (inst.mnemonic >= 0) for (let n = 0; n < 4; n++) this.access(inst.source(n), inst, n);
    }
    this.flush();
  }

  private issue(inst: Instruction): void {
    const { mnemonic } = inst;
    const interpolates = formatOf(mnemonic) === Format.VINTERP;
    if (interpolates) inst.imm = MAX_EXPCNT;
    if (this.busy !== 0) {
      this.access(inst.src0, inst, 0);
      this.access(inst.src1, inst, 1);
      this.access(inst.src2, inst, 2);
      this.access(inst.src3, inst, 3);
      for (let n = inst.resultWords(this.chip.maskWords) - 1; n >= 0; n--) this.overwrite(inst.dst + n, inst);
      if (traitsOf(mnemonic) & Trait.WritesExec) this.needAll(Reg.Exec, Event.Count);
      if (inst.addresses) for (const register of inst.addresses) this.needAll(register, Event.StoreData);
      if (mnemonic === M.v_swap_b32) this.needAll(inst.src0, Event.Count);
      for (let n = 0; n < this.chip.maskWords && inst.sdst !== Reg.None; n++) this.needAll(inst.sdst + n, Event.Count);
      this.flush(interpolates ? inst : undefined);
    }
    const unit = unitOf(mnemonic);
    if (unit === Unit.ScalarMemory) {
      this.start(Event.ScalarMemory, inst.dst, inst.resultWords());
    } else if (unit === Unit.Lds || (unit === Unit.VectorMemory && sourceCount(mnemonic) > 0)) {
      const countsApart = inst.dst === Reg.None && this.chip.features & Feature.StoreCounter;
      const event = unit === Unit.Lds ? Event.SharedMemory : countsApart ? Event.Store : Event.VectorMemory;
      this.start(event, inst.dst, inst.resultWords());
      if (this.hasFences) this.hold(event, MEMORY);
      if (inst.src3 !== Reg.None && this.chip.generation === Generation.Gfx6)
        this.start(Event.StoreData, inst.src3, inst.sourceWords(3));
    } else if (mnemonic === M.lds_param_load) {
      this.start(Event.ParameterLoad, inst.dst, 1);
    } else if (unit === Unit.Export) {
      const event = exportEvent(inst.imm);
      this.start(event, Reg.Exec, 1);
      for (let n = 0; n < 4; n++) if (inst.source(n) !== Reg.None) this.hold(event, inst.source(n));
    }
  }

  private access(register: number, inst: Instruction, index: number): void {
    if (!isVgpr(register) && !isScalarRegister(register)) return;
    const words = inst.sourceWords(index, this.chip.maskWords);
    for (let n = 0; n < words; n++) this.needAll(register + n, Event.StoreData);
  }

  /** A load need not wait for an earlier one to its register if it is sure to land later, as in the two arms of an `if`. */
  private overwrite(register: number, inst: Instruction): void {
    const isLoading = holders[Event.VectorMemory * PLACES + register] > this.done[Event.VectorMemory];
    const follows = isLoading && unitOf(inst.mnemonic) === Unit.VectorMemory && this.loadsLandInOrder(register);
    this.needAll(register, Event.Count, follows ? 1 << Event.VectorMemory : 0);
  }

  /** Sampling and other loads may overtake one another. */
  private loadsLandInOrder(register: number): boolean {
    this.loadPaths ??= findLoadPaths(this.instructions);
    return this.loadPaths[register] !== LoadPath.Both;
  }

  /** Waits for the events below `end` that hold the register. */
  private needAll(register: number, end: Event, ignored = 0): void {
    for (let events = this.busy & ~ignored & ((1 << end) - 1); events !== 0; events &= events - 1) {
      this.need(31 - Math.clz32(events & -events), register);
    }
  }

  private need(event: Event, register: number): void {
    const number = holders[event * PLACES + register];
    if (number <= this.done[event]) return;
    const counter = COUNTERS[event];
    const later = event === Event.ScalarMemory ? 0 : this.issued[event] - number;
    this.wanted[counter] = Math.min(this.wanted[counter], later, this.highest[counter]);
    this.wantsAny = true;
  }

  /** A GFX11 interpolation has a field in which it can wait on `expcnt` by itself. */
  private flush(interpolation?: Instruction): void {
    const { wanted, issued, done } = this;
    if (!this.wantsAny) return;
    for (let event = 0; event < Event.Count; event++) {
      const count = wanted[COUNTERS[event]];
      if (count === NO_WAIT || (event === Event.ScalarMemory && count > 0)) continue;
      done[event] = Math.max(done[event], issued[event] - count);
      if (done[event] === issued[event]) this.busy &= ~(1 << event);
    }
    if (interpolation) {
      interpolation.imm = Math.min(wanted[Counter.Exp], MAX_EXPCNT);
      wanted[Counter.Exp] = NO_WAIT;
    }
    const vm = wanted[Counter.Vm];
    const exp = wanted[Counter.Exp];
    const lgkm = wanted[Counter.Lgkm];
    if (Math.min(vm, exp, lgkm) < NO_WAIT) this.emit(M.s_waitcnt, Reg.None, waitImmediate(this.chip, vm, exp, lgkm));
    if (wanted[Counter.Vs] < NO_WAIT) this.emit(M.s_waitcnt_vscnt, Reg.Null, wanted[Counter.Vs]);
    for (let counter = 0; counter < wanted.length; counter++) wanted[counter] = NO_WAIT;
    this.wantsAny = false;
  }

  private emit(mnemonic: M, source: number, immediate: number): void {
    const wait = newInstruction(mnemonic, Reg.None, source);
    wait.imm = immediate;
    this.output.push(wait);
  }

  private start(event: Event, first: number, words: number): void {
    this.issued[event]++;
    this.busy |= 1 << event;
    for (let n = 0; n < words; n++) this.hold(event, first + n);
  }

  private hold(event: Event, register: number, later = 0): void {
    const place = event * PLACES + register;
    if (holders[place] <= this.done[event]) this.held.push(place);
    holders[place] = Math.max(holders[place], this.issued[event] - later);
  }

  private snapshot(into: Pending): Pending {
    const { held } = this;
    let kept = 0;
    for (let n = 0; n < held.length; n++) {
      const place = held[n];
      const event = Math.floor(place / PLACES);
      if (holders[place] <= this.done[event] || isListed[place]) continue;
      isListed[place] = 1;
      held[kept++] = place;
      into.push(place, this.issued[event] - holders[place]);
    }
    held.length = kept;
    for (let n = 0; n < kept; n++) isListed[held[n]] = 0;
    return into;
  }

  private leave(label: number): void {
    const expected = this.atLabel.get(label) ?? [];
    if (this.busy === 0) return;
    const start = this.passed.get(label);
    if (start === undefined) {
      this.atLabel.set(label, this.snapshot(expected));
      return;
    }
    const least = new Map<number, number>();
    for (let n = 0; n < expected.length; n += 2) least.set(expected[n], expected[n + 1]);
    const pending = this.snapshot([]);
    for (let n = 0; n < pending.length; n += 2) {
      const isExpected = (least.get(pending[n]) ?? Number.POSITIVE_INFINITY) <= pending[n + 1];
      const event = Math.floor(pending[n] / PLACES);
      const register = pending[n] % PLACES;
      if (isExpected || (event === Event.VectorMemory && this.isOnlyLoaded(register, start))) continue;
      this.need(event, register);
    }
    this.flush();
  }

  /**
   * Whether the loop from `start` on is short and straight, and all it does with the register is one load. The results
   * of its rounds then land in order, so a loop that serves one descriptor at a time need not wait for each.
   */
  private isOnlyLoaded(register: number, start: number): boolean {
    const { chip, output } = this;
    if (register === MEMORY || output.length - start > SHORT_LOOP) return false;
    let writers = 0;
    for (let i = start; i < output.length; i++) {
      const inst = output[i];
      if (isLabel(inst) || isBranch(inst) || readsRegisters(chip, inst, register, 1)) return false;
      if (writesRegisters(chip, inst, register, 1)) writers += unitOf(inst.mnemonic) === Unit.VectorMemory ? 1 : 2;
    }
    return writers === 1;
  }

  private enter(label: number, fallsThrough: boolean): void {
    const pending = this.atLabel.get(label) ?? [];
    const isLoop = this.loopHeaders.has(label);
    if (fallsThrough && this.busy !== 0) this.snapshot(pending);
    if (isLoop && this.hasFences)
      pending.push(Event.VectorMemory * PLACES + MEMORY, 0, Event.SharedMemory * PLACES + MEMORY, 0);
    if (isLoop && this.hasFences && this.chip.features & Feature.StoreCounter)
      pending.push(Event.Store * PLACES + MEMORY, 0);
    // Fresh numbers, with room below them for the oldest event that a counter can still tell apart.
    for (let event = 0; event < Event.Count; event++) {
      this.done[event] = this.issued[event];
      this.issued[event] += this.chip.maxVmcnt + 1;
    }
    this.busy = 0;
    this.held.length = 0;
    for (let n = 0; n < pending.length; n += 2) {
      const event = Math.floor(pending[n] / PLACES);
      this.hold(event, pending[n] % PLACES, Math.min(pending[n + 1], this.chip.maxVmcnt));
      this.busy |= 1 << event;
    }
    this.atLabel.delete(label);
    if (!isLoop) return;
    this.atLabel.set(label, this.snapshot([]));
    this.passed.set(label, this.output.length + 1);
  }
}
