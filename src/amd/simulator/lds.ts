import { Feature } from "../isa/chip.ts";
import type { Instruction } from "../isa/instruction.ts";
import { Mnemonic } from "../isa/mnemonic.ts";
import { Reg } from "../isa/registers.ts";
import { Trait } from "../isa/row.ts";
import { traitsOf } from "../isa/table.ts";
import { Atomic, isAtomic } from "./atomics.ts";
import { EventKind } from "./counters.ts";
import { crossLaneAction } from "./cross-lane.ts";
import type { Action, MarkAware } from "./step.ts";
import { Element } from "./transfer.ts";
import type { Wave } from "./wave.ts";

const MAX_WAVES_PER_GROUP = 32;

/** A workgroup's shared memory. It also notices a write that was not waited for before the barrier that publishes it. */
export class Lds {
  readonly view: DataView;
  private readonly words: Int32Array;
  /** For each word, which wave wrote it last, and the ticket of that write. */
  private readonly writers: Uint8Array;
  private readonly tickets: Int32Array;
  /** For each wave, the tickets that were in flight at the last barrier: above the first, up to the second. */
  private readonly retiredAtBarrier = new Int32Array(MAX_WAVES_PER_GROUP);
  private readonly issuedAtBarrier = new Int32Array(MAX_WAVES_PER_GROUP);

  constructor(readonly size: number) {
    this.words = new Int32Array(size / 4);
    this.view = new DataView(this.words.buffer);
    this.writers = new Uint8Array(size / 4);
    this.tickets = new Int32Array(size / 4);
  }

  clear(): void {
    this.words.fill(0);
    this.tickets.fill(0);
    this.issuedAtBarrier.fill(0);
  }

  passBarrier({ index, counters }: Wave): void {
    this.retiredAtBarrier[index] = counters.retired[EventKind.Lds];
    this.issuedAtBarrier[index] = counters.issued[EventKind.Lds];
  }

  /** Checks an access, and notes it if it writes. */
  access(wave: Wave, address: number, bytes: number, traits: number): void {
    const limit = wave.around.chip.features & Feature.LdsLimit ? wave.scalars[Reg.M0] >>> 0 : this.size;
    if (address + bytes > this.size) {
      wave.stop("lds-range", `reaches LDS byte ${address + bytes - 1}, but PGM_RSRC2 grants ${this.size} bytes`);
    }
    if (address + bytes > limit)
      wave.stop("lds-range", `reaches LDS byte ${address + bytes - 1}, but m0 limits it to ${limit} bytes`);
    if (address % (bytes === 12 ? 16 : bytes) !== 0)
      wave.stop("misaligned-address", `accesses ${bytes} bytes at LDS address ${address}`);
    for (let word = address >> 2; 4 * word < address + bytes; word++) {
      const writer = this.writers[word];
      const ticket = this.tickets[word];
      const wasInFlight = ticket > this.retiredAtBarrier[writer] && ticket <= this.issuedAtBarrier[writer];
      if (traits & Trait.Loads && writer !== wave.index && wasInFlight) {
        const cause = `reads LDS byte ${address}, which wave ${writer} had not finished writing at the barrier`;
        wave.stop("missing-wait", `${cause}; s_barrier needs s_waitcnt lgkmcnt(0) before it`);
      }
      if (!(traits & Trait.Stores)) continue;
      this.writers[word] = wave.index;
      this.tickets[word] = wave.counters.issued[EventKind.Lds] + 1;
    }
  }
}

/** GFX6 checks an address before it wraps. */
function addressOf(wave: Wave, base: number, offset: number): number {
  return wave.around.chip.features & Feature.LdsLimit ? (base >>> 0) + offset : (base + offset) >>> 0;
}

export function ldsAction(inst: Instruction): Action | MarkAware {
  const crossLane = crossLaneAction(inst.mnemonic);
  if (crossLane) return { markAware: crossLane };
  const traits = traitsOf(inst.mnemonic);
  if (!isAtomic(traits)) return transferAction(inst, traits);
  const atomic = new Atomic(inst);
  return (wave) => {
    const { lds } = wave.around;
    for (let i = 0; i < wave.laneCount; i++) {
      const address = addressOf(wave, wave.row(inst.src0)[wave.lanes[i]], inst.imm);
      lds.access(wave, address, atomic.bytes, traits);
      atomic.run(wave, wave.lanes[i], lds.view, address);
    }
  };
}

function transferAction(inst: Instruction, traits: number): Action {
  const name = Mnemonic[inst.mnemonic];
  const type = name.split("_")[2];
  const bytes = Number(type.slice(1)) / 8;
  const words = Math.ceil(bytes / 4);
  const element = new Element(name, Math.min(bytes, 4), type[0] === "i");
  const scale = name.includes("st64") ? 64 * bytes : bytes;
  const offsets = traits & Trait.TwoOffsets ? [(inst.imm & 255) * scale, (inst.imm >> 8) * scale] : [inst.imm];
  return (wave) => {
    const { lds } = wave.around;
    for (let i = 0; i < wave.laneCount; i++) {
      const lane = wave.lanes[i];
      const base = wave.row(inst.src0)[lane];
      for (let part = 0; part < offsets.length; part++) {
        const start = addressOf(wave, base, offsets[part]);
        lds.access(wave, start, bytes, traits);
        for (let word = 0; word < words; word++) {
          const address = start + 4 * word;
          if (traits & Trait.Stores) element.store(lds.view, address, wave.row(inst.source(1 + part) + word)[lane]);
          else element.load(lds.view, address, wave.row(inst.dst + part * words + word), lane);
        }
      }
    }
  };
}
