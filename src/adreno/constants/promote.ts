// Chooses the buffer bytes that the driver copies into the constant file, so that reading them takes no instruction.
import { type Code, NONE, type Value } from "../../ir/code.ts";
import { Access, LaneOp } from "../../lane/ops.ts";
import type { LaneShader } from "../../lane/shader.ts";
import type { Bindings } from "../interface/bindings.ts";
import type { SlottedBuffer } from "../interface/buffer-slots.ts";
import type { SourceRead, UploadRange } from "../program.ts";
import { MAX_RANGES } from "./pack.ts";

export const UPLOAD_GRANULE = 64;

export interface Promotion {
  ranges: UploadRange[];
  reads: SourceRead[];
  /** The byte offset in the constant file of each promoted load. */
  places: Map<Value, number>;
  /** The end of the last range. */
  end: number;
}

interface FixedLoad {
  load: Value;
  buffer: SlottedBuffer;
  offset: number;
  /** The whole words that hold it. */
  begin: number;
  end: number;
}

/** Loads in adjacent granules of one buffer, in order of offset. */
interface Run {
  begin: number;
  end: number;
  loads: FixedLoad[];
}

/** The ranges fill the constant file from `start`, and stay below `limit`. */
export function promoteLoads(shader: LaneShader, bindings: Bindings, start: number, limit: number): Promotion {
  const promotion: Promotion = { ranges: [], reads: [], places: new Map(), end: start };
  if (bindings.buffers.length === 0) return promotion;
  const runs = runsOf(fixedLoads(shader, bindings));
  keepBusiest(runs, limit - start);
  for (const run of runs) if (run.loads.length > 0) addRange(promotion, run);
  return promotion;
}

function bytesLoaded(code: Code, load: Value): number {
  const flags = code.flags(load);
  return flags & Access.Byte ? 1 : flags & Access.Short ? 2 : 4 * code.type(load);
}

/** In order of slot and offset. */
function fixedLoads({ code, order }: LaneShader, bindings: Bindings): FixedLoad[] {
  const loads: FixedLoad[] = [];
  for (let i = 0; i < order.length; i++) {
    const load = order[i];
    if (code.opcode(load) !== LaneOp.Load || code.operand(load, 1) !== NONE) continue;
    const buffer = code.flags(load) & Access.Constant ? bindings.bufferOf(load) : undefined;
    const offset = code.immediate(load);
    const bytes = bytesLoaded(code, load);
    if (!buffer || offset < 0 || offset % Math.min(bytes, 4) !== 0) continue;
    const end = 4 * Math.ceil((offset + bytes) / 4);
    // The packer copies whole words, and need not be given more than the minimum.
    if (end <= buffer.record.minimum_bytes) loads.push({ load, buffer, offset, begin: offset & ~3, end });
  }
  return loads.sort((a, b) => a.buffer.record.slot - b.buffer.record.slot || a.offset - b.offset);
}

function runsOf(loads: readonly FixedLoad[]): Run[] {
  const runs: Run[] = [];
  let run: Run | undefined;
  for (const load of loads) {
    const begin = load.begin - (load.begin % UPLOAD_GRANULE);
    if (!run || run.loads[0].buffer !== load.buffer || begin > run.end) {
      run = { begin, end: begin, loads: [] };
      runs.push(run);
    }
    run.end = Math.max(run.end, granuleEnd(load));
    run.loads.push(load);
  }
  return runs;
}

function granuleEnd({ end }: FixedLoad): number {
  return UPLOAD_GRANULE * Math.ceil(end / UPLOAD_GRANULE);
}

/** Takes from the runs the loads that do not fit. The runs with the most loads are served first. */
function keepBusiest(runs: readonly Run[], room: number): void {
  let ranges = 0;
  for (const run of runs.toSorted((a, b) => b.loads.length - a.loads.length)) {
    const reach = run.begin + (ranges < MAX_RANGES ? room : 0);
    if (run.end > reach) {
      run.loads = run.loads.filter((load) => granuleEnd(load) <= reach);
      run.end = run.loads.reduce((end, load) => Math.max(end, granuleEnd(load)), run.begin);
    }
    room -= run.end - run.begin;
    if (run.loads.length > 0) ranges++;
  }
}

function addRange(promotion: Promotion, { begin, end, loads }: Run): void {
  const binding = loads[0].buffer.record.slot;
  promotion.ranges.push({
    binding,
    source_begin: begin,
    source_end: end,
    destination_begin: promotion.end,
    bindless: false,
    global: false,
    descriptor_set: 0,
  });
  let listed = begin;
  for (const load of loads) {
    promotion.places.set(load.load, promotion.end + load.offset - begin);
    for (let offset = Math.max(listed, load.begin); offset < load.end; offset += 4) {
      promotion.reads.push({ binding, offset, bytes: 4 });
    }
    listed = Math.max(listed, load.end);
  }
  promotion.end += end - begin;
}
