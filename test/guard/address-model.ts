/** What the address guard should do, in plain BigInt arithmetic. It shares no code with the guard. */
import { type Address, MEMORY_BYTES, type Outcome, type Scenario, type Step } from "./address-harness.ts";

const TOP = 2n ** 64n;
const [READ, WRITE] = [1, 2];
const [UNMAPPED, PERMISSION, OVERFLOW, INVALID, UNALIGNED] = [1, 2, 3, 4, 7];

type Fault = [reason: number, address: bigint, bytes: number];
export type Prediction = Pick<Outcome, "values" | "changes" | "faults" | "pages"> & { fault: Fault | undefined };

export function predict(scenario: Scenario, base: bigint): Prediction {
  const resolve = (address: Address): bigint => (typeof address === "bigint" ? address : base + BigInt(address.device));
  const ranges = scenario.ranges.map(({ begin, end, device, permissions }) => ({
    begin: resolve(begin),
    end: resolve(end),
    device: resolve(device),
    permissions,
  }));
  const isBounds = scenario.options.profile !== "translate";
  const memory = Uint8Array.from({ length: MEMORY_BYTES }, (_, i) => i);
  const pages = new Set<bigint>();
  const faults: Fault[] = [];
  let pending: Fault | undefined;

  /** A device address, or a reason. */
  function probe(address: bigint, bytes: number, needed: number, root?: bigint): bigint | number {
    if (address + BigInt(bytes) >= TOP) return OVERFLOW;
    const homes = ranges.filter(({ begin, end }) => root !== undefined && begin <= root && root <= end);
    const range = (homes.length > 0 ? homes : ranges).find(
      ({ begin, end }) => begin <= address && address + BigInt(bytes) <= end,
    );
    if (!range) return UNMAPPED;
    if ((range.permissions & needed) !== needed) return PERMISSION;
    return range.device === 0n ? INVALID : range.device + address - range.begin;
  }

  function lookUp(address: bigint, bytes: number, needed: number, root?: bigint): bigint | undefined {
    const found = probe(address, bytes, needed, root);
    if (typeof found === "bigint") return found;
    pending ??= [found, address, bytes];
    return undefined;
  }

  const load = (device: bigint | undefined, bytes: number): number[] =>
    Array.from({ length: bytes }, (_, i) => (device === undefined ? 0 : memory[Number(device - base) + i]));

  function store(address: bigint, device: bigint | undefined, data: number[]): void {
    if (device === undefined) return;
    memory.set(data, Number(device - base));
    for (let i = 0; i < data.length; i++) pages.add((address + BigInt(i)) >> 12n);
  }

  /** Runs `body` unless the address overflows, and counts one fault at most. */
  function access(root: bigint, offset: bigint, bytes: number, body: (address: bigint) => number[]): number[] {
    const address = root + offset;
    pending = address < 0n || address >= TOP ? [OVERFLOW, root, 0] : undefined;
    const data = pending ? [] : body(address);
    if (pending) faults.push(pending);
    return Array.from({ length: bytes }, (_, i) => data[i] ?? 0);
  }

  const read = (root: bigint, offset: bigint, bytes: number, used = bytes): number[] =>
    access(root, offset, bytes, (address) => {
      if (isBounds || address + BigInt(bytes) >= TOP) return load(lookUp(address, bytes, READ, root), bytes);
      return Array.from({ length: used }, (_, i) => load(lookUp(address + BigInt(i), 1, READ), 1)[0]);
    });

  function writeWord(address: bigint, data: number[]): void {
    const addresses = data.map((_, i) => address + BigInt(i));
    const isWhole = data.length === 4 && address % 4n === 0n;
    if (isWhole && addresses.some((at) => typeof probe(at, 1, WRITE) === "number")) lookUp(address, 4, WRITE);
    else for (const [i, at] of addresses.entries()) store(at, lookUp(at, 1, WRITE), [data[i]]);
  }

  const write = (root: bigint, offset: bigint, data: number[]): number[] =>
    access(root, offset, 0, (address) => {
      if (isBounds || address + BigInt(data.length) >= TOP)
        store(address, lookUp(address, data.length, WRITE, root), data);
      else for (let i = 0; i < data.length; i += 4) writeWord(address + BigInt(i), data.slice(i, i + 4));
      return [];
    });

  const add = (root: bigint, offset: bigint, data: number[]): number[] =>
    access(root, offset, data.length, (address) => {
      const size = BigInt(data.length);
      const device =
        address % size === 0n ? lookUp(address, data.length, READ | WRITE, isBounds ? root : undefined) : 1n;
      if (device !== undefined && device % size !== 0n) pending = [UNALIGNED, address, data.length];
      if (pending) return [];
      const old = load(device, data.length);
      const sum = [old, data].reduce(
        (all, bytes) => all + bytes.reduceRight((n, byte) => n * 256n + BigInt(byte), 0n),
        0n,
      );
      store(
        address,
        device,
        data.map((_, i) => Number((sum >> BigInt(8 * i)) & 0xffn)),
      );
      return old;
    });

  function perform({ shape, root: given, index = 0, value = [] }: Step): number[] {
    const words = Uint32Array.from([0, 1, 2, 3], (i) => value[i] ?? 0);
    const v = new Uint8Array(words.buffer);
    const root = resolve(given);
    const at = (stride: number, i = index): bigint => BigInt(i) * BigInt(stride);
    const size = Number(/\d+$/.exec(shape)?.[0] ?? 0) / 8;
    if (shape === "shift") {
      v.set(read(root, at(4), 4));
      write(root, at(4, (index + 1) | 0), [...v.slice(4, 8)]);
      v.set(read(root, 8n, 4), 8);
    } else if (shape === "read64At12") v.set(read(root, 12n, 8));
    else if (shape === "readFirstHalf") v.set(read(root, at(16), 16, 8).slice(0, 8));
    else if (shape === "readCoherent") v.set(read(root, at(8), 8));
    else if (shape === "readWideIndex") v.set(read(root, 4n * new BigInt64Array(words.buffer)[1], 4));
    else if (shape.startsWith("read")) v.set([...read(root, at(size), size), 0, 0, 0].slice(0, Math.max(4, size)));
    else if (shape.startsWith("write")) write(root, at(size), [...v.slice(0, size)]);
    else v.set(add(root, at(size), [...v.slice(0, size)]));
    return [...words];
  }

  const values = scenario.steps.map(perform);
  const changes = Object.fromEntries([...memory.entries()].filter(([i, byte]) => byte !== (i & 0xff)));
  return { values, changes, faults: faults.length, fault: faults[0], pages: [...pages].sort((p, q) => Number(p - q)) };
}
