// From each machine instruction to the SPIR-V instruction and the source line that it came from.
import type { Place } from "../base/errors.ts";
import { locateAll } from "../spirv/locate.ts";
import type { Module } from "../spirv/module.ts";
import { readSourceLines } from "../spirv/source-lines.ts";
import type { Profiled } from "./profile.ts";
import type { Traced } from "./trace.ts";

/** Registers that hold a value, by file: `vgprs` and `sgprs` on AMD, `full` and `half` on Adreno. None is a vec4. */
export type LiveRegisters = Record<string, number>;

export interface MappedInstruction {
  /** In bytes from the start of the code. */
  offset: number;
  /** As the statistics name it. */
  class: string;
  /** Its share of the statistics' `cycles`, with the stall before it. */
  cycles: number;
  live: LiveRegisters;
  /** The offset of the SPIR-V instruction in the module that was compiled, in words. */
  word: number;
  /** That instruction, such as `%12 = OpFMul`. */
  spirv: string;
  /** An index into `lines`, if the module gives the instruction a line. */
  source?: number;
}

export interface MappedLine {
  /** Empty if the module does not name it. */
  file: string;
  line: number;
  /** If the module holds the source. */
  text?: string;
  instructions: number;
  cycles: number;
  /** The most at any of its instructions. */
  live: LiveRegisters;
}

export interface SourceMap {
  /** In the order of the code. */
  instructions: MappedInstruction[];
  /** The lines that gave code, by file and number. */
  lines: MappedLine[];
}

/** @param files The target's names for the Scalar and the Vector file. */
export function mapSource(
  module: Module,
  traced: readonly Traced[],
  profile: readonly Profiled[],
  files: readonly [string, string],
): SourceMap {
  const origins = [...new Set(traced.map(({ origin }) => origin))].sort((a, b) => a - b);
  const places = locateAll(module, origins);
  const { lines, indexes } = gatherLines(module, places);
  const ranks = new Map(origins.map((origin, rank) => [origin, rank]));
  const instructions = traced.map(({ origin, live: [scalar, vector] }, n): MappedInstruction => {
    const rank = ranks.get(origin) as number;
    const { offset, cycles } = profile[n];
    const live = { [files[1]]: vector, [files[0]]: scalar };
    const mapped = {
      offset,
      class: profile[n].class,
      cycles,
      live,
      word: origin,
      spirv: places[rank].instruction ?? "",
    };
    const source = indexes[rank];
    if (source === undefined) return mapped;
    const line = lines[source];
    line.instructions++;
    line.cycles += cycles;
    for (const file in live) line.live[file] = Math.max(line.live[file] ?? 0, live[file]);
    return Object.assign(mapped, { source });
  });
  return { instructions, lines };
}

/** The distinct lines, and for each place the index of its own. */
function gatherLines(
  module: Module,
  places: readonly Place[],
): { lines: MappedLine[]; indexes: (number | undefined)[] } {
  const textOf = readSourceLines(module);
  const located = places.flatMap(({ file = "", line }, index) => (line ? [{ file, line, index }] : []));
  located.sort((a, b) => (a.file === b.file ? a.line - b.line : a.file < b.file ? -1 : 1));
  const lines: MappedLine[] = [];
  const indexes: (number | undefined)[] = new Array(places.length);
  for (const { file, line, index } of located) {
    const last = lines.at(-1);
    if (last?.line !== line || last.file !== file) {
      const text = textOf(file, line);
      lines.push({ file, line, ...(text === undefined ? {} : { text }), instructions: 0, cycles: 0, live: {} });
    }
    indexes[index] = lines.length - 1;
  }
  return { lines, indexes };
}
