/** Guards the shaders of a job by hand, with one range: the buffer `data`. The buffer `io` starts with its address. */
import { type GuardOptions, guard } from "../../src/api/guard.ts";
import type { Job, JobBuffer, RunResult } from "../../src/job/job.ts";

export const PRELUDE = `#version 460
#extension GL_EXT_buffer_reference_uvec2 : require
layout(buffer_reference, buffer_reference_align = 4) buffer Words { uint at[]; };
layout(binding = 0) buffer Io { Words data; uint results[]; };
`;

const RESULT_WORDS = 128;

export function guardedJob(module: Uint8Array, data: number[], options: GuardOptions = {}): Job {
  const { code, bindings, logBytes } = guard(module, { kinds: ["address"], rangeIndex: false, ...options });
  const buffers: Record<string, JobBuffer> = {
    io: { set: 0, binding: 0, size: 8 + 4 * RESULT_WORDS },
    data: { u32: data },
    ranges: { ...bindings.ranges, u32: [1, 1, 32, 0, 0, 0, 0, 0, 0, 0, 3, 0] },
    fault: { ...bindings.fault, size: 32 },
    log: { ...bindings.log, size: logBytes },
  };
  const addresses = [
    { in: "io", offset: 0, of: "data" },
    ...[0, 4 * data.length, 0].map((plus, i) => ({ in: "ranges", offset: 16 + 8 * i, of: "data", plus })),
  ];
  return { shader: code, groups: [1], buffers, addresses };
}

export function resultsOf({ buffers }: RunResult, count: number): number[] {
  return buffers.io.u32.slice(2, 2 + count);
}

/** By site, from the first. */
export function entriesOf({
  buffers,
}: RunResult): { count: number; isCut: boolean; invocation: number[]; entryPoint: number; bytes: number }[] {
  const log = buffers.log.u32;
  return Array.from({ length: (log.length - 4) / 16 }, (_, site) => {
    const entry = log.slice(4 + 16 * site, 20 + 16 * site);
    return {
      count: entry[0] + 2 ** 32 * entry[1],
      isCut: entry[2] === 1,
      invocation: entry.slice(5, 8),
      entryPoint: entry[8],
      bytes: entry[11],
    };
  });
}
