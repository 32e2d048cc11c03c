/**
 * Nests a reducible graph as `if`, `switch` and loops, with each block written once.
 *
 * A block with one way in stands in the arm that leads to it. Any other follows the construct of its immediate
 * dominator, which is where lanes that parted there meet again; and a loop's exits follow the loop. A jump falls out
 * of the constructs around it, or breaks out of its loop. Where jumps to several places arrive together, each place
 * has a flag that the jump sets and that guards the block.
 */
import type { Edge, Loop, Node } from "./loops.ts";

/** Followers deeper than this move up to an ancestor, so that long chains of branches do not nest. */
const FOLLOWER_DEPTH = 48;
/** And from this depth on, a block with one way in becomes a follower too. */
const ARM_DEPTH = 80;

/** A place that jumps go to. */
export class Place {
  hasFlag = false;
}

export class Construct extends Place {
  parent: Construct | undefined = undefined;
  depth = 0;
  /** Whether it stands in an arm of its parent. */
  isArm = false;
  readonly followers: Construct[] = [];
  /** A block's, in the order of its node's edges. */
  readonly jumps: Jump[] = [];
  /** A loop's: the construct of its header. */
  body: Construct | undefined = undefined;
  /** A loop's next trip, as jumps from inner loops reach it. */
  readonly repeat = new Place();
  /** Whether jumps that leave the loop arrive at the end of its body. */
  leavesAtEnd = false;

  constructor(
    readonly node: Node,
    /** The loop that it is directly in. */
    readonly within: Construct | undefined,
  ) {
    super();
  }
}

export enum JumpKind {
  /** The target's construct stands right here. */
  Arm,
  Fall,
  Break,
  Continue,
}

export interface Jump {
  edge: Edge;
  kind: JumpKind;
  place: Place;
}

/** The construct of the entry block. */
export function structure(order: readonly Node[]): Construct {
  const blocks = new Map<Node, Construct>();
  const loops = new Map<Loop | undefined, Construct>();
  for (const node of order) {
    const { loop } = node;
    const isHeader = loop?.header === node;
    const construct = new Construct(node, loops.get(isHeader ? loop.outer : loop));
    // Back edges come from blocks that have no construct yet.
    attach(
      construct,
      node.incoming.flatMap(({ from }) => blocks.get(from) ?? []),
    );
    if (isHeader) {
      construct.body = new Construct(node, construct);
      construct.body.depth = construct.depth + 1;
      loops.set(loop, construct);
    }
    blocks.set(node, construct.body ?? construct);
  }
  for (const [node, construct] of blocks) {
    for (const edge of node.edges) construct.jumps.push(jumpOf(edge, construct, blocks.get(edge.to) as Construct));
  }
  const root = blocks.get(order[0]) as Construct;
  placeFlags(root, new Set());
  return root;
}

function attach(construct: Construct, sources: readonly Construct[]): void {
  let parent: Construct | undefined;
  for (let source of sources) {
    while (source.within !== construct.within) source = source.within as Construct;
    parent = parent ? commonAncestor(parent, source) : source;
  }
  if (!parent) return;
  construct.isArm = sources.length === 1 && sources[0] === parent && parent.depth < ARM_DEPTH;
  if (!construct.isArm) {
    while (parent.depth > FOLLOWER_DEPTH && parent.parent) parent = parent.parent;
    parent.followers.push(construct);
  }
  construct.parent = parent;
  construct.depth = parent.depth + 1;
}

function commonAncestor(first: Construct, second: Construct): Construct {
  let a = first;
  let b = second;
  while (a !== b) {
    if (a.depth > b.depth) a = a.parent as Construct;
    else b = b.parent as Construct;
  }
  return a;
}

function jumpOf(edge: Edge, from: Construct, block: Construct): Jump {
  const headed = block.within?.body === block ? block.within : undefined;
  if (headed && headed === from.within) return { edge, kind: JumpKind.Continue, place: headed.repeat };
  for (let loop = from.within; headed && loop; loop = loop.within) {
    if (loop === headed) return { edge, kind: JumpKind.Break, place: headed.repeat };
  }
  const place = headed ?? block;
  if (place.isArm) return { edge, kind: JumpKind.Arm, place };
  return { edge, kind: place.within === from.within ? JumpKind.Fall : JumpKind.Break, place };
}

/** Returns the places whose jumps arrive at the end of the construct. Those that break are added to `exits`. */
function placeFlags(construct: Construct, exits: Set<Place>): Set<Place> {
  let arriving = new Set<Place>();
  if (construct.body) {
    const atEnd = placeFlags(construct.body, arriving);
    const repeats = atEnd.delete(construct.repeat);
    construct.leavesAtEnd = atEnd.size > 0;
    construct.repeat.hasFlag = repeats && construct.leavesAtEnd;
    arriving = merged(arriving, atEnd);
  }
  for (const { kind, place } of construct.jumps) {
    if (kind === JumpKind.Arm) arriving = merged(arriving, placeFlags(place as Construct, exits));
    else if (kind === JumpKind.Fall) arriving.add(place);
    else if (kind === JumpKind.Break) exits.add(place);
  }
  for (const follower of construct.followers) {
    arriving.delete(follower);
    follower.hasFlag = arriving.size > 0;
    arriving = merged(arriving, placeFlags(follower, exits));
  }
  return arriving;
}

function merged(a: Set<Place>, b: Set<Place>): Set<Place> {
  if (a.size < b.size) return merged(b, a);
  for (const place of b) a.add(place);
  return a;
}
