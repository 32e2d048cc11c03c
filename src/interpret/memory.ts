// Loads, stores and atomics. A buffer's bounds are checked a word at a time; elsewhere a stray access is an error.
import { updateAtomically } from "../job/atomic.ts";
import { LANES } from "../job/engine.ts";
import { readBytes, writeBytes } from "../job/texel.ts";
import { Access, type AtomicOp, atomicOf, LaneOp, Space, spaceOf, Type } from "../lane/ops.ts";
import { readWide, writeWide } from "./arithmetic.ts";
import type { Register, Step } from "./program.ts";
import type { Subgroup } from "./subgroup.ts";

/** Where the lane's access starts, and how many bytes from there it may touch. */
export const place = { data: new DataView<ArrayBufferLike>(new ArrayBuffer(0)), offset: 0, room: 0 };

function setPlace(data: DataView, start: number, size: number, offset: number): void {
  place.data = data;
  place.offset = start + offset;
  place.room = offset < 0 ? 0 : size - offset;
}

export function findPlace(group: Subgroup, step: Step, lane: number, bytes: number): void {
  const { words } = group;
  const base = step.operands[0] + lane;
  const space = spaceOf(step.flags);
  const offset = (words[step.operands[1] + lane] + step.immediate) >>> 0;
  if (space === Space.Buffer) {
    const { data, start, size } = group.table.at(words[base]);
    setPlace(data, start, size, offset);
  } else if (space === Space.Push || space === Space.Table) {
    const data = space === Space.Push ? group.pushConstants : group.constantTable;
    setPlace(data, 0, data.byteLength, offset);
  } else if (space === Space.Global) {
    const address =
      (words[base + LANES] >>> 0) * 2 ** 32 +
      (words[base] >>> 0) +
      (words[step.operands[1] + lane] >>> 0) +
      step.immediate;
    const region = group.environment.memory.find(address, bytes);
    if (region) setPlace(region.view, 0, region.bytes.length, address - region.address);
    else if (group.isHelper[lane]) place.room = 0;
    else
      throw group.fault(
        step,
        "unmapped-address",
        `${verb(step)} ${bytes} bytes at the device address 0x${address.toString(16)}, which is in no buffer`,
        lane,
      );
  } else {
    const isShared = space === Space.Shared;
    const size = isShared ? group.program.shader.sharedBytes : group.program.shader.scratchBytes;
    setPlace(isShared ? group.shared : group.scratch, isShared ? 0 : lane * size, size, offset);
    if (place.room >= bytes || group.isHelper[lane]) return;
    const memory = isShared ? "shared" : "private";
    throw group.fault(
      step,
      `${memory}-out-of-range`,
      `${verb(step)} ${bytes} bytes at offset ${offset | 0} of ${size} bytes of ${memory} memory`,
      lane,
    );
  }
}

function verb({ op }: Step): string {
  return op === LaneOp.Load ? "reads" : "writes";
}

export function unitBytes(flags: number): number {
  return flags & Access.Byte ? 1 : flags & Access.Short ? 2 : 4;
}

export function runLoad(group: Subgroup, step: Step): void {
  const { words, active } = group;
  const unit = unitBytes(step.flags);
  for (let i = 0; i < active.count; i++) {
    const lane = active.lanes[i];
    findPlace(group, step, lane, step.type * unit);
    for (let word = 0; word < step.type; word++) {
      const fits = (word + 1) * unit <= place.room;
      words[step.result + word * LANES + lane] = fits ? readBytes(place.data, place.offset + word * unit, unit) : 0;
    }
  }
}

export function runStore(group: Subgroup, step: Step): void {
  const { words, active } = group;
  const unit = unitBytes(step.flags);
  const count = step.operandWords[2];
  const helpersWrite = spaceOf(step.flags) === Space.Scratch;
  for (let i = 0; i < active.count; i++) {
    const lane = active.lanes[i];
    if (group.isHelper[lane] && !helpersWrite) continue;
    findPlace(group, step, lane, count * unit);
    for (let word = 0; word < count && (word + 1) * unit <= place.room; word++) {
      writeBytes(place.data, place.offset + word * unit, unit, words[step.operands[2] + word * LANES + lane]);
    }
  }
}

export function runAtomic(group: Subgroup, step: Step): void {
  const { active } = group;
  const bytes = step.type * 4;
  for (let i = 0; i < active.count; i++) {
    const lane = active.lanes[i];
    findPlace(group, step, lane, bytes);
    applyAtomic(
      group,
      step,
      atomicOf(step.flags),
      lane,
      place.data,
      place.room >= bytes ? place.offset : -1,
      step.operands[2],
      step.operands[3],
    );
  }
}

/** One lane's atomic at `offset`. A helper, or a negative offset, changes nothing and gets zero. */
export function applyAtomic(
  group: Subgroup,
  { type, result }: Step,
  op: AtomicOp,
  lane: number,
  data: DataView,
  offset: number,
  value: Register,
  comparand: Register,
): void {
  const { words } = group;
  let old = 0n;
  if (offset >= 0 && !group.isHelper[lane]) {
    const [given, expected] = [readWide(words, value + lane, type), readWide(words, comparand + lane, type)];
    old = updateAtomically(op, data, offset, type === Type.Pair, given, expected);
  }
  writeWide(words, result + lane, type, old);
}
