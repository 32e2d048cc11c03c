import { ShaderError } from "../base/errors.ts";
import { alignUp } from "../semantics/integer.ts";

const FOUR_GIB = 2 ** 32;
/** Hardware descriptors drop the low eight bits of an image's address, and code starts on the same boundary. */
const ALIGNMENT = 256;
/** Unmapped bytes after each region, so that a stray access does not land in its neighbour. */
const GAP = 0x10000;
/** Just under a multiple of 4 GiB, so that a lost carry shows; and within the 40 bits of the oldest hardware. */
const FIRST_ADDRESS = 0x13 * FOUR_GIB - ALIGNMENT;

/** A mapped range of addresses. The three views show the same bytes; `words` and `view` are padded to a whole word. */
export interface Region {
  /** What it holds, for messages. */
  readonly name: string;
  readonly address: number;
  readonly bytes: Uint8Array;
  readonly words: Int32Array;
  readonly view: DataView;
}

/** An address from its two words. Hardware reads 48 bits, so an address fits in a JS number. */
export function joinAddress(low: number, high: number): number {
  return (high & 0xffff) * FOUR_GIB + (low >>> 0);
}

/** The upper word of an address. The lower one is `address | 0`. */
export function addressHigh(address: number): number {
  return Math.floor(address / FOUR_GIB);
}

/** The simulated device's flat address space. */
export class Memory {
  /** In order of address. */
  private readonly regions: Region[] = [];
  /** The next free address for each upper word that was asked for. */
  private readonly nextFree = new Map<number | undefined, number>();
  private recent: Region | undefined;

  /** Maps `size` zeroed bytes on a 256-byte boundary. With `high`, the address has that upper word, and is not null. */
  allocate(name: string, size: number, high?: number): Region {
    let address = this.nextFree.get(high) ?? (high === undefined ? FIRST_ADDRESS : joinAddress(GAP, high));
    let position = Math.max(this.countUpTo(address) - 1, 0);
    for (; position < this.regions.length; position++) {
      const other = this.regions[position];
      if (other.address >= address + size + GAP) break;
      address = Math.max(address, alignUp(other.address + other.bytes.length + GAP, ALIGNMENT));
    }
    if (high !== undefined && addressHigh(address + size) !== (high & 0xffff)) {
      const message = `there is no room for ${name} in the 4 GiB that a 32-bit pointer reaches`;
      throw new ShaderError({ code: "limit/descriptors", message });
    }
    const buffer = new ArrayBuffer(alignUp(size, 4));
    const bytes = new Uint8Array(buffer, 0, size);
    const region = { name, address, bytes, words: new Int32Array(buffer), view: new DataView(buffer) };
    this.regions.splice(position, 0, region);
    this.nextFree.set(high, address);
    return region;
  }

  /** The address that shaders use for the region's first byte. A real device chooses its own. */
  deviceAddress(region: Region): bigint {
    return BigInt(region.address);
  }

  /** The region that holds all `size` bytes at `address`, if one does. */
  find(address: number, size: number): Region | undefined {
    if (this.recent !== undefined && holds(this.recent, address, size)) return this.recent;
    const before = this.countUpTo(address);
    if (before === 0 || !holds(this.regions[before - 1], address, size)) return undefined;
    this.recent = this.regions[before - 1];
    return this.recent;
  }

  /** How many regions start at or below `address`. */
  private countUpTo(address: number): number {
    let low = 0;
    let high = this.regions.length;
    while (low < high) {
      const middle = (low + high) >> 1;
      if (this.regions[middle].address <= address) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}

function holds(region: Region, address: number, size: number): boolean {
  return address >= region.address && address + size <= region.address + region.bytes.length;
}
