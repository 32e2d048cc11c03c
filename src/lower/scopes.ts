// Front ends declare all variables at a function's start, though most belong to one arm or one loop. Each construct
// around such a variable would give it a phi that nothing reads, which is quadratic in a deep nest. So a variable that
// is first stored to in a block that dominates all its uses counts only within the blocks that this one dominates.
import { withItem } from "../base/lists.ts";
import { Op } from "../spirv/enums.generated.ts";
import type { Block, FunctionGraph } from "./function-graph.ts";

/** Indices of the first and the last block that name a variable. */
interface Uses {
  first: number;
  last: number;
}

/** @param earliest By block: the first that branches to it, or -1 if none that runs does. */
export function findScopes(
  words: Uint32Array,
  { order, scopeStarts }: FunctionGraph,
  earliest: readonly number[],
): void {
  const ends = endsOfDominance(earliest);
  for (const [id, { first, last }] of plainVariables(words, order)) {
    if (first <= 0 || earliest[first] < 0 || last >= ends[first]) continue;
    scopeStarts.set(id, first);
    order[first].opens = withItem(order[first].opens, id);
    const after = order[ends[first]];
    if (after) after.closes = withItem(after.closes, id);
  }
}

/** Those that are only loaded and stored whole, and stored first. Any other word that equals an id rules it out. */
function plainVariables(words: Uint32Array, order: readonly Block[]): Map<number, Uses> {
  const variables = new Map<number, Uses>();
  for (const { index, start, terminator } of order) {
    for (let at = start, end = at; at <= terminator; at = end) {
      const opcode: Op = words[at] & 0xffff;
      end = at + (words[at] >>> 16);
      if (opcode === Op.Line) continue;
      for (let word = at + 1; word < end && variables.size > 0; word++) {
        const uses = variables.get(words[word]);
        if (!uses) continue;
        const isStore = opcode === Op.Store && word === at + 1;
        if (!isStore && !(opcode === Op.Load && word === at + 3 && uses.first >= 0)) variables.delete(words[word]);
        if (uses.first < 0) uses.first = index;
        uses.last = index;
      }
      if (opcode === Op.Variable && index === 0) variables.set(words[at + 2], { first: -1, last: -1 });
    }
  }
  return variables;
}

/** By block: the first later one that an earlier one branches to, or the number of blocks. */
function endsOfDominance(earliest: readonly number[]): number[] {
  const ends: number[] = new Array(earliest.length).fill(earliest.length);
  const open: number[] = [];
  for (let index = 0; index < earliest.length; index++) {
    while (earliest[index] >= 0 && open.length > 0 && open[open.length - 1] > earliest[index])
      ends[open.pop() as number] = index;
    open.push(index);
  }
  return ends;
}
