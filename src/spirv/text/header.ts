/** The comment at the top of a disassembly, which holds the header's words. */
import { GENERATORS } from "../tables.generated.ts";

export interface HeaderComment {
  /** Such as `1.3`. */
  version?: string;
  generator?: number;
  bound?: number;
}

export function spellHeader(words: Uint32Array): string {
  const tool = words[2] >>> 16;
  return (
    `; SPIR-V\n; Version: ${words[1] >>> 16}.${(words[1] >>> 8) & 0xff}\n` +
    `; Generator: ${GENERATORS[tool] ?? `Unknown(${tool})`}; ${words[2] & 0xffff}\n` +
    `; Bound: ${words[3]}\n; Schema: ${words[4]}\n`
  );
}

/** Reads what it can from the comments that come before the first instruction. */
export function parseHeader(comments: string): HeaderComment {
  const version = /^[ \t]*; Version: (\d+\.\d+)\s*?$/m.exec(comments)?.[1];
  const bound = /^[ \t]*; Bound: (\d{1,10})\s*?$/m.exec(comments)?.[1];
  const [, name, revision] = /^[ \t]*; Generator: (.{1,100}); (\d{1,5})\s*?$/m.exec(comments) ?? [];
  const tool = name && (/^Unknown\((\d+)\)$/.exec(name)?.[1] ?? toolNumber(name));
  return {
    version,
    generator: tool ? ((Number(tool) << 16) | (Number(revision) & 0xffff)) >>> 0 : undefined,
    bound: Number(bound) <= 0xffffffff ? Number(bound) : undefined,
  };
}

let toolNumbers: Map<string, string> | undefined;

function toolNumber(name: string): string | undefined {
  toolNumbers ??= new Map(
    Object.entries(GENERATORS)
      .reverse()
      .map(([tool, known]) => [known, tool]),
  );
  return toolNumbers.get(name);
}
