// The read-modify-write operations that LDS, buffers and images share.
import { doubleBits, floatBits, highWord, joinWords, lowWord, toDouble, toFloat } from "../../semantics/bits.ts";
import { maxNumber, minNumber } from "../../semantics/float.ts";
import type { Instruction } from "../isa/instruction.ts";
import { Mnemonic } from "../isa/mnemonic.ts";
import { Reg } from "../isa/registers.ts";
import { Trait } from "../isa/row.ts";
import type { Wave } from "./wave.ts";

/** Values are unsigned and `bits` wide. `other` is the value to compare with, or the bits that `mskor` clears. */
type Operation = (old: bigint, data: bigint, other: bigint, bits: number) => bigint;

const asFloat = (value: bigint, bits: number): number => (bits === 64 ? toDouble(value) : toFloat(lowWord(value)));

function onFloats(choose: (a: number, b: number) => number): Operation {
  return (old, data, _, bits) => {
    const chosen = choose(asFloat(old, bits), asFloat(data, bits));
    return bits === 64 ? doubleBits(chosen) : BigInt(floatBits(chosen));
  };
}

const OPERATIONS: Record<string, Operation> = {
  swap: (_, data) => data,
  cmpswap: (old, data, other) => (old === other ? data : old),
  fcmpswap: (old, data, other, bits) => (asFloat(old, bits) === asFloat(other, bits) ? data : old),
  add: (old, data) => old + data,
  sub: (old, data) => old - data,
  rsub: (old, data) => data - old,
  smin: (old, data, _, bits) => (BigInt.asIntN(bits, data) < BigInt.asIntN(bits, old) ? data : old),
  smax: (old, data, _, bits) => (BigInt.asIntN(bits, data) > BigInt.asIntN(bits, old) ? data : old),
  umin: (old, data) => (data - old < 0n ? data : old),
  umax: (old, data) => (data - old > 0n ? data : old),
  fadd: onFloats((a, b) => a + b),
  fmin: onFloats(minNumber),
  fmax: onFloats(maxNumber),
  and: (old, data) => old & data,
  or: (old, data) => old | data,
  xor: (old, data) => old ^ data,
  mskor: (old, data, other) => (old & ~other) | data,
  inc: (old, data) => (old >= data ? 0n : old + 1n),
  dec: (old, data) => (old === 0n || old > data ? data : old - 1n),
};

/** LDS mnemonics name some operations differently, and by their type's letter. */
const LDS_NAMES: Record<string, string> = {
  wrxchg_b: "swap",
  cmpst_b: "cmpswap",
  cmpst_f: "fcmpswap",
  cmpstore_b: "cmpswap",
  cmpstore_f: "fcmpswap",
  add_f: "fadd",
  min_i: "smin",
  max_i: "smax",
  min_u: "umin",
  max_u: "umax",
  min_f: "fmin",
  max_f: "fmax",
};

export class Atomic {
  readonly bytes: number;
  private readonly operation: Operation;
  private readonly dst: number;
  private readonly data: number;
  private readonly other: number;

  constructor(inst: Instruction) {
    const [unit, second, ...rest] = Mnemonic[inst.mnemonic].split("_");
    this.dst = inst.dst;
    if (unit === "ds") {
      this.operation = OPERATIONS[LDS_NAMES[`${second}_${rest[rest.length - 1][0]}`] ?? second];
      this.bytes = 4 * inst.sourceWords(1);
      // LDS takes the value to compare with first before GFX11; all others take it last.
      [this.data, this.other] =
        inst.src2 === Reg.None || second === "cmpstore" ? [inst.src1, inst.src2] : [inst.src2, inst.src1];
    } else {
      const compares = rest[0].endsWith("cmpswap");
      this.operation = OPERATIONS[rest[0]];
      this.bytes = (compares ? 2 : 4) * inst.sourceWords(3);
      this.data = inst.src3;
      this.other = compares ? inst.src3 + this.bytes / 4 : Reg.None;
    }
  }

  /** Updates memory for one lane. Without `view` the access is out of range: it does nothing and returns 0. */
  run(wave: Wave, lane: number, view: DataView | undefined, offset: number): void {
    const isWide = this.bytes === 8;
    let old = 0n;
    if (view) {
      old = isWide ? view.getBigUint64(offset, true) : BigInt(view.getUint32(offset, true));
      const next = this.operation(
        old,
        this.read(wave, this.data, lane),
        this.read(wave, this.other, lane),
        8 * this.bytes,
      );
      if (isWide) view.setBigUint64(offset, next, true);
      else view.setInt32(offset, lowWord(next), true);
    }
    if (this.dst === Reg.None) return;
    wave.row(this.dst)[lane] = lowWord(old);
    if (isWide) wave.row(this.dst + 1)[lane] = highWord(old);
  }

  private read(wave: Wave, code: number, lane: number): bigint {
    return code === Reg.None ? 0n : joinWords(wave.row(code)[lane], this.bytes === 8 ? wave.row(code + 1)[lane] : 0);
  }
}

export function isAtomic(traits: number): boolean {
  return (traits & Trait.Loads) !== 0 && (traits & Trait.Stores) !== 0;
}
