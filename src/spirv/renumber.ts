import { MAX_INSTRUCTIONS } from "../base/limits.ts";
import { HEADER_WORDS, tooManyIds } from "./binary.ts";
import { OperandKind } from "./grammar.ts";
import { indexDefinitions, OperandReader } from "./operands.ts";

export interface DenseModule {
  words: Uint32Array;
  /** By new id. */
  originalIds: number[];
}

/**
 * Copies a module with its ids numbered from 1 in order of first use, so that no table grows with the header's bound.
 * Damage is left for the decoder to report: ids at or past the old bound stay so, and so past the new one.
 * Words outside the grammar are kept as they are, since their ids cannot be told from literals.
 */
export function renumber(original: Uint32Array): DenseModule {
  const words = original.slice();
  const definitions = indexDefinitions(original);
  const reader = new OperandReader(original, (id) => definitions.get(id) ?? 0);
  const originalIds = [0];
  const newIds = new Map<number, number>([[0, 0]]);
  for (let at = HEADER_WORDS; at < words.length; at += words[at] >>> 16) {
    const count = words[at] >>> 16;
    if (count === 0 || at + count > words.length) break;
    reader.start(at);
    while (reader.next()) {
      const id = original[reader.at];
      if (reader.kind > OperandKind.Id || id >= original[3]) continue;
      if (!newIds.has(id)) newIds.set(id, originalIds.push(id) - 1);
      words[reader.at] = newIds.get(id) ?? 0;
    }
    if (originalIds.length > MAX_INSTRUCTIONS) throw tooManyIds();
  }
  words[3] = originalIds.length;
  return { words, originalIds };
}
