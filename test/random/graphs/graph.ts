/**
 * Random control-flow graphs. They grow by small changes, each kept if the graph stays valid, so they take shapes that
 * SPIR-V allows and no source language has.
 */
import { validate } from "../../../src/api/validate.ts";
import { kernel } from "../../lower/kernel.ts";
import type { Random } from "../../support/random.ts";

/** Blocks are named by their places in the graph, and 0 is the first. */
export interface Block {
  /** None for a return. A switch's default comes first. */
  targets: number[];
  isSwitch?: boolean;
  merge?: number;
  continueTarget?: number;
}

export type Graph = Block[];

/** In reverse postorder. With `isStructural`, a header also leads to its merge block and continue target. */
export function blocksInOrder(graph: Graph, isStructural: boolean, without = -1): number[] {
  const seen = new Set([without]);
  const order: number[] = [];
  const visit = (id: number | undefined): void => {
    if (id === undefined || seen.has(id)) return;
    seen.add(id);
    const { targets, merge, continueTarget } = graph[id];
    for (const next of isStructural ? [merge, continueTarget, ...targets] : targets) visit(next);
    order.push(id);
  };
  visit(0);
  return order.reverse();
}

/** The merge instruction and the terminator. */
export function ending(block: Block, operands: { condition: string; selector: string; result: string }): string {
  const { targets, isSwitch, merge, continueTarget } = block;
  const [first, ...rest] = targets.map((id) => `%b${id}`);
  let text = merge === undefined ? "" : `OpSelectionMerge %b${merge} None`;
  if (continueTarget !== undefined) text = `OpLoopMerge %b${merge} %b${continueTarget} None`;
  if (isSwitch) return `${text} OpSwitch ${operands.selector} ${first} ${rest.map((to, i) => `${i} ${to}`).join(" ")}`;
  if (targets.length === 2) return `${text} OpBranchConditional ${operands.condition} ${first} ${rest[0]}`;
  return first ? `${text} OpBranch ${first}` : `${text} OpReturnValue ${operands.result}`;
}

/** SPIR-V forbids a choice with no merge instruction between two ordinary blocks, but spirv-val lets some through. */
export function hasBareChoice(graph: Graph): boolean {
  const blocks = blocksInOrder(graph, true).map((id) => graph[id]);
  const declared = new Set(blocks.flatMap(({ merge, continueTarget }) => [merge, continueTarget]));
  return blocks.some(
    ({ merge, targets }) => merge === undefined && new Set(targets.filter((id) => !declared.has(id))).size > 1,
  );
}

function isValid(graph: Graph): boolean {
  const operands = { condition: "%any", selector: "%c0", result: "%c0" };
  const blocks = blocksInOrder(graph, true).map((id) => `%b${id} = OpLabel ${ending(graph[id], operands)}`);
  const functions = `%f = OpFunction %uint None %unary %p = OpFunctionParameter %uint ${blocks.join("\n")} OpFunctionEnd`;
  return validate(kernel({ globals: "%any = OpUndef %bool", functions })).length === 0;
}

interface Edit {
  graph: Graph;
  random: Random;
  at: number;
  /** Any block that is in use. */
  other: number;
  add(block: Block): number;
}

/** Moves the block's ending to a new block, which is the merge block of the construct that `make` puts in its place. */
const nesting =
  (make: (edit: Edit, merge: number) => Block) =>
  (edit: Edit): void => {
    edit.graph[edit.at] = make(edit, edit.add(edit.graph[edit.at]));
  };

const NESTINGS: ((edit: Edit) => void)[] = [
  nesting((_, next) => ({ targets: [next] })),
  nesting(({ add }, merge) => ({ merge, targets: [add({ targets: [merge] }), add({ targets: [merge] })] })),
  nesting(({ add, random }, merge) => {
    const targets = Array.from({ length: 2 + random.below(3) }, () => add({ targets: [merge] }));
    return { merge, targets, isSwitch: true };
  }),
  nesting(({ graph, add }, merge) => {
    const header = graph.length + 2;
    const continueTarget = add({ targets: [header, merge] });
    return { targets: [add({ merge, continueTarget, targets: [add({ targets: [continueTarget] })] })] };
  }),
];

const REWIRINGS: ((edit: Edit) => void)[] = [
  ({ graph, at, other, random }) => {
    const { targets } = graph[at];
    targets[random.below(Math.max(targets.length, 1))] = other;
  },
  ({ graph, at, other, random }) => {
    const { targets, isSwitch } = graph[at];
    if (targets.length < (isSwitch ? 5 : 2)) targets.splice(random.below(targets.length + 1), 0, other);
  },
  ({ graph, at, random }) => {
    const { targets, isSwitch } = graph[at];
    if (targets.length > 1 || (!isSwitch && random.chance(0.1))) targets.splice(random.below(2), 1);
  },
  ({ graph, at, other, random }) => {
    if (graph[at].continueTarget !== undefined && random.chance(0.5)) graph[at].continueTarget = other;
    else graph[at].merge = other;
  },
  // Gives a block's roles to the next, so that one block may have several.
  ({ graph, at }) => {
    if (graph[at].targets.length !== 1) return;
    const renamed = (id: number): number => (id === at ? graph[at].targets[0] : id);
    for (const block of graph) {
      block.targets = block.targets.map(renamed);
      block.merge &&= renamed(block.merge);
      block.continueTarget &&= renamed(block.continueTarget);
    }
  },
];

export function randomGraph(random: Random): Graph {
  let graph: Graph = [{ targets: [1] }, { targets: [] }];
  for (let tries = 40 + random.below(160), size = 6 + random.below(25); tries > 0; tries--) {
    const used = blocksInOrder(graph, true);
    const changed = graph.map((block) => ({ ...block, targets: [...block.targets] }));
    // Neighbours in this order are the likeliest to make a valid edge.
    const place = 1 + random.below(Math.max(used.length - 1, 1));
    const other = used[place + random.below(9) - 2] ?? random.pick(used);
    const change = random.pick(used.length < size && random.chance(0.3) ? NESTINGS : REWIRINGS);
    change({ graph: changed, random, at: used[place] ?? 0, other, add: (block) => changed.push(block) - 1 });
    if (isValid(changed)) graph = changed;
  }
  return graph;
}
