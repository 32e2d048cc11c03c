import { readBytes, writeBytes } from "../../job/texel.ts";
import { extractSigned } from "../../semantics/integer.ts";
import type { Instruction } from "../isa/instruction.ts";
import { Mnemonic } from "../isa/mnemonic.ts";
import { Reg } from "../isa/registers.ts";
import { Trait } from "../isa/row.ts";
import { traitsOf } from "../isa/table.ts";
import { Atomic, isAtomic } from "./atomics.ts";
import { EventKind } from "./counters.ts";
import { swizzle } from "./moves.ts";
import type { Action, MarkAware } from "./step.ts";
import type { Wave } from "./wave.ts";

export const MAX_WAVES_PER_GROUP = 16;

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

  /** Checks an access, and notes it if it writes. The address has not wrapped, as GFX6 checks it before that. */
  access(wave: Wave, address: number, bytes: number, traits: number): void {
    const limit = wave.scalars[Reg.M0] >>> 0;
    if (address + bytes > this.size) {
      wave.stop("lds-range", `reaches LDS byte ${address + bytes - 1}, but PGM_RSRC2 grants ${this.size} bytes`);
    }
    if (address + bytes > limit)
      wave.stop("lds-range", `reaches LDS byte ${address + bytes - 1}, but m0 limits it to ${limit} bytes`);
    if (address % bytes !== 0) wave.stop("misaligned-address", `accesses ${bytes} bytes at LDS address ${address}`);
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

export function ldsAction(inst: Instruction): Action | MarkAware {
  if (inst.mnemonic === Mnemonic.ds_swizzle_b32) return { markAware: swizzle };
  const traits = traitsOf(inst.mnemonic);
  if (!isAtomic(traits)) return transferAction(inst, traits);
  const atomic = new Atomic(inst);
  return (wave) => {
    const { lds } = wave.around;
    for (let i = 0; i < wave.laneCount; i++) {
      const address = (wave.row(inst.src0)[wave.lanes[i]] >>> 0) + inst.imm;
      lds.access(wave, address, atomic.bytes, traits);
      atomic.run(wave, wave.lanes[i], lds.view, address);
    }
  };
}

function transferAction(inst: Instruction, traits: number): Action {
  const name = Mnemonic[inst.mnemonic];
  const type = name.slice(name.lastIndexOf("_") + 1);
  const bytes = Number(type.slice(1)) / 8;
  const words = Math.ceil(bytes / 4);
  const wordBytes = Math.min(bytes, 4);
  const scale = name.includes("st64") ? 64 * bytes : bytes;
  const offsets = traits & Trait.TwoOffsets ? [(inst.imm & 255) * scale, (inst.imm >> 8) * scale] : [inst.imm];
  return (wave) => {
    const { lds } = wave.around;
    for (let i = 0; i < wave.laneCount; i++) {
      const lane = wave.lanes[i];
      const base = wave.row(inst.src0)[lane] >>> 0;
      for (let part = 0; part < offsets.length; part++) {
        lds.access(wave, base + offsets[part], bytes, traits);
        for (let word = 0; word < words; word++) {
          const address = base + offsets[part] + 4 * word;
          if (traits & Trait.Stores)
            writeBytes(lds.view, address, wordBytes, wave.row(inst.source(1 + part) + word)[lane]);
          else {
            const value = readBytes(lds.view, address, wordBytes);
            wave.row(inst.dst + part * words + word)[lane] =
              type[0] === "i" ? extractSigned(value, 0, 8 * bytes) : value;
          }
        }
      }
    }
  };
}
