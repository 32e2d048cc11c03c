// Plain loads, stores and atomics of vector memory, however their addresses are formed.
import type { Region } from "../../job/memory.ts";
import { readBytes, writeBytes } from "../../job/texel.ts";
import { extractSigned, selectBits } from "../../semantics/integer.ts";
import type { Instruction } from "../isa/instruction.ts";
import { Mnemonic } from "../isa/mnemonic.ts";
import { Trait } from "../isa/row.ts";
import { traitsOf } from "../isa/table.ts";
import { Atomic, isAtomic } from "./atomics.ts";
import type { Action, Step } from "./step.ts";
import type { Wave } from "./wave.ts";

export function stopOnUnmapped(wave: Wave, address: number): never {
  wave.stop("unmapped-address", `accesses address 0x${address.toString(16)}, where no memory is mapped`);
}

/** Finds the memory that each lane of one instruction reaches. */
export abstract class Addresser {
  /** Where the last access that `locate` found lies in its region. */
  offset = 0;

  constructor(
    protected readonly wave: Wave,
    protected readonly step: Step,
  ) {}

  /** Reads a lane's address registers, which its results may then overwrite. */
  abstract selectLane(lane: number): void;

  /** The region of `bytes` that lie `skipped` bytes into the lane's access, or none if they are out of range. */
  abstract locate(skipped: number, bytes: number, alignment: number): Region | undefined;

  protected resolve(address: number, bytes: number, alignment: number): Region {
    const { wave } = this;
    const region = wave.around.memory.find(address, bytes) ?? stopOnUnmapped(wave, address);
    this.offset = address - region.address;
    if (this.offset & (alignment - 1)) {
      wave.stop(
        "misaligned-address",
        `accesses address 0x${address.toString(16)}, which is not a multiple of ${alignment}`,
      );
    }
    return region;
  }

  protected checkScratch(address: number, bytes: number): void {
    const { scratchAddress, scratchBytes } = this.wave.around;
    const offset = address - scratchAddress - this.wave.scratchOffset;
    if (offset >= 0 && offset + bytes <= scratchBytes) return;
    this.wave.stop(
      "scratch-range",
      `accesses byte ${offset} of its wave's scratch space, which has ${scratchBytes} bytes`,
    );
  }
}

/** How so many bytes of memory become a register, and the reverse. The `_d16` forms use half of one. */
export class Element {
  private readonly shift: number;
  private readonly written: number;

  constructor(
    name: string,
    readonly bytes: number,
    private readonly isSigned: boolean,
  ) {
    this.shift = name.endsWith("_hi") ? 16 : 0;
    this.written = name.includes("_d16") ? 0xffff << this.shift : -1;
  }

  /** Without `view` the access is out of range, and gives 0. */
  load(view: DataView | undefined, offset: number, row: Int32Array, lane: number): void {
    const bits = view ? readBytes(view, offset, this.bytes) : 0;
    const value = this.isSigned ? extractSigned(bits, 0, 8 * this.bytes) : bits;
    row[lane] = selectBits(this.written, value << this.shift, row[lane]);
  }

  store(view: DataView, offset: number, word: number): void {
    writeBytes(view, offset, this.bytes, word >> this.shift);
  }
}

/** Each dword has a range check of its own. */
export function transferAction(inst: Instruction, Kind: new (wave: Wave, step: Step) => Addresser): Action {
  const name = Mnemonic[inst.mnemonic];
  const traits = traitsOf(inst.mnemonic);
  const atomic = isAtomic(traits) ? new Atomic(inst) : undefined;
  const bytes = name.includes("byte") ? 1 : name.includes("short") ? 2 : 4;
  const element = new Element(name, bytes, /_s(byte|short)/.test(name));
  const words = atomic ? 0 : traits & Trait.Stores ? inst.sourceWords(3) : inst.resultWords();
  return (wave, step) => {
    const addresser = new Kind(wave, step);
    for (let i = 0; i < wave.laneCount; i++) {
      const lane = wave.lanes[i];
      addresser.selectLane(lane);
      atomic?.run(wave, lane, addresser.locate(0, atomic.bytes, atomic.bytes)?.view, addresser.offset);
      for (let word = 0; word < words; word++) {
        const view = addresser.locate(4 * word, bytes, bytes)?.view;
        if (!(traits & Trait.Stores)) element.load(view, addresser.offset, wave.row(inst.dst + word), lane);
        else if (view) element.store(view, addresser.offset, wave.row(inst.src3 + word)[lane]);
      }
    }
  };
}
