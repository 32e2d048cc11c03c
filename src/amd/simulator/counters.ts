// Loads finish at once in the simulator. This file keeps them pending until an `s_waitcnt` would force the slowest
// legal hardware to finish them, and stops a wave that touches their registers sooner.
import { Feature, Generation } from "../isa/chip.ts";
import { ExportTarget, Format, isDualSource } from "../isa/formats.ts";
import { Mnemonic } from "../isa/mnemonic.ts";
import { registerName } from "../isa/print-operands.ts";
import { isVgpr, Reg, VGPR_COUNT } from "../isa/registers.ts";
import { Trait } from "../isa/row.ts";
import { formatOf, sourceCount, Unit } from "../isa/table.ts";
import { MAX_EXPCNT, MAX_VSCNT, waitCounts } from "../isa/wait-counts.ts";
import { Rules } from "./rules.ts";
import { registerRun, type Step } from "./step.ts";
import type { Wave } from "./wave.ts";

/** Events of one kind retire in order, scalar loads excepted. Different kinds have no order. */
export enum EventKind {
  VectorMemory,
  /** Where stores have a counter of their own. */
  Store,
  Lds,
  ScalarLoad,
  /** This and the rest count on `expcnt`. */
  ParameterLoad,
  /** This and the rest hold on to registers that they have yet to read. */
  StoreData,
  PrimitiveExport,
  PositionExport,
  ParameterExport,
  PixelExport,
}
const KIND_COUNT = EventKind.PixelExport + 1;

interface PendingEvent {
  kind: EventKind;
  /** Its number among those of its kind, from 1. */
  ticket: number;
  /** For store data, the ticket of the store itself, which cannot finish before it has read the data. */
  storeTicket: number;
  step: Step;
  registers: number[];
  lanesLow: number;
  lanesHigh: number;
}

export class Counters {
  readonly issued = new Int32Array(KIND_COUNT);
  readonly retired = new Int32Array(KIND_COUNT);
  private readonly pending: PendingEvent[] = [];
  /** How many pending events name each register. */
  private readonly claims = new Int32Array(Reg.V0 + VGPR_COUNT);

  constructor(private readonly wave: Wave) {}

  reset(): void {
    this.wait(0);
    this.issued.fill(0);
    this.retired.fill(0);
  }

  isInFlight(kind: EventKind): boolean {
    return this.issued[kind] > this.retired[kind];
  }

  check(step: Step): void {
    if (formatOf(step.inst.mnemonic) === Format.VINTERP)
      this.waitFor(Number.POSITIVE_INFINITY, step.inst.imm, Number.POSITIVE_INFINITY);
    if (this.pending.length === 0) return;
    for (let i = 0; i < step.reads.length; i++) this.checkRegister(step, step.reads[i], false);
    for (let i = 0; i < step.writes.length; i++) this.checkRegister(step, step.writes[i], true);
  }

  checkRegister(step: Step, code: number, isWrite: boolean): void {
    if (this.claims[code] === 0) return;
    const { wave } = this;
    const sharesLanesAlways = !isVgpr(code) || step.traits & Trait.OneLane;
    for (const event of this.pending) {
      const holds = event.kind >= EventKind.StoreData;
      if (isWrite ? this.landsAfter(step, event) : holds) continue;
      if (!event.registers.includes(code)) continue;
      // On GFX11 a load may spoil even the lanes that it leaves out.
      const spoilsAll =
        !holds && wave.around.chip.generation === Generation.Gfx11 && wave.around.rules === Rules.Current;
      if (!sharesLanesAlways && !spoilsAll && !((event.lanesLow & wave.exec(0)) | (event.lanesHigh & wave.exec(1))))
        continue;
      const access = `${isWrite ? "overwrites" : "reads"} ${registerName(code)}`;
      const need = `it needs s_waitcnt ${this.neededWait(event)}`;
      wave.stop(
        "missing-wait",
        `${access} before [${event.step.describe()}] has ${holds ? "read" : "written"} it; ${need}`,
      );
    }
  }

  /** Whether the step's result arrives after that of an earlier event, so that it may share its destination. */
  private landsAfter(step: Step, earlier: PendingEvent): boolean {
    if (step.unit === Unit.Lds) return earlier.kind === EventKind.Lds;
    if (step.inst.mnemonic === Mnemonic.lds_param_load) return earlier.kind === EventKind.ParameterLoad;
    if (step.unit !== Unit.VectorMemory || earlier.kind !== EventKind.VectorMemory) return false;
    return usesSampler(step) === usesSampler(earlier.step);
  }

  private neededWait({ kind, ticket }: PendingEvent): string {
    const later = this.issued[kind] - ticket;
    if (kind === EventKind.VectorMemory) return `vmcnt(${Math.min(later, this.wave.around.chip.maxVmcnt - 1)})`;
    if (kind >= EventKind.ParameterLoad) return `expcnt(${Math.min(later, MAX_EXPCNT - 1)})`;
    return `lgkmcnt(${kind === EventKind.Lds ? Math.min(later, this.wave.around.chip.maxLgkmcnt - 1) : 0})`;
  }

  /** Notes the events of an instruction that has just run. */
  issue(step: Step): void {
    const { inst, writes } = step;
    if (step.unit === Unit.ScalarMemory) this.add(EventKind.ScalarLoad, step, writes);
    else if (step.unit === Unit.Lds) this.add(EventKind.Lds, step, writes);
    else if (step.unit === Unit.Export) this.add(exportKind(inst.imm), step, [...step.reads, Reg.Exec, Reg.ExecHigh]);
    else if (inst.mnemonic === Mnemonic.lds_param_load) this.add(EventKind.ParameterLoad, step, writes);
    else if (step.unit === Unit.VectorMemory && sourceCount(inst.mnemonic) > 0) {
      const { features, generation } = this.wave.around.chip;
      this.add(
        writes.length === 0 && features & Feature.StoreCounter ? EventKind.Store : EventKind.VectorMemory,
        step,
        writes,
      );
      if (!(step.traits & Trait.Stores) || generation !== Generation.Gfx6) return;
      this.add(EventKind.StoreData, step, registerRun(inst.src3, inst.sourceWords(3)).slice(writes.length));
    }
  }

  private add(kind: EventKind, step: Step, registers: number[]): void {
    const ticket = ++this.issued[kind];
    if (registers.length === 0) return;
    const storeTicket = this.issued[EventKind.VectorMemory];
    const lanesLow = this.wave.exec(0);
    const lanesHigh = this.wave.exec(1);
    // A loop that never waits renews its event, so the list stays short.
    const earlier =
      this.claims[registers[0]] === 0
        ? undefined
        : this.pending.find(
            (event) =>
              event.step === step &&
              event.kind === kind &&
              event.lanesLow === lanesLow &&
              event.lanesHigh === lanesHigh,
          );
    if (earlier) {
      earlier.ticket = ticket;
      earlier.storeTicket = storeTicket;
      return;
    }
    this.pending.push({ kind, ticket, storeTicket, step, registers, lanesLow, lanesHigh });
    for (let i = 0; i < registers.length; i++) this.claims[registers[i]]++;
  }

  wait(immediate: number): void {
    this.waitFor(...waitCounts(this.wave.around.chip, immediate));
  }

  waitForStores(count: number): void {
    if (count < MAX_VSCNT) this.retire(EventKind.Store, count);
  }

  private waitFor(vm: number, exp: number, lgkm: number): void {
    const { maxVmcnt, maxLgkmcnt } = this.wave.around.chip;
    if (vm < maxVmcnt) this.retire(EventKind.VectorMemory, vm);
    if (lgkm < maxLgkmcnt) this.retire(EventKind.Lds, lgkm);
    if (lgkm === 0) this.retire(EventKind.ScalarLoad, 0);
    for (let kind = EventKind.ParameterLoad; kind < KIND_COUNT && exp < MAX_EXPCNT; kind++) this.retire(kind, exp);
    const { pending, retired } = this;
    let kept = 0;
    for (const event of pending) {
      const isStored = event.kind === EventKind.StoreData && event.storeTicket <= retired[EventKind.VectorMemory];
      if (event.ticket > retired[event.kind] && !isStored) pending[kept++] = event;
      else for (let i = 0; i < event.registers.length; i++) this.claims[event.registers[i]]--;
    }
    pending.length = kept;
  }

  private retire(kind: EventKind, left: number): void {
    this.retired[kind] = Math.max(this.retired[kind], this.issued[kind] - left);
  }
}

function usesSampler({ inst }: Step): boolean {
  return formatOf(inst.mnemonic) === Format.MIMG && inst.src2 !== Reg.None;
}

function exportKind(target: number): EventKind {
  if (target >= ExportTarget.Parameter) return EventKind.ParameterExport;
  if (target === ExportTarget.Primitive) return EventKind.PrimitiveExport;
  return target >= ExportTarget.Position && !isDualSource(target) ? EventKind.PositionExport : EventKind.PixelExport;
}
