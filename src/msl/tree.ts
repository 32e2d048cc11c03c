/** A pair of braces. `last` is the order of the last block inside. */
export interface Scope {
  last: number;
}

export class Block {
  /** Word offset of the terminator. */
  terminator = 0;
  merge = 0;
  /** Set only in a loop's header. */
  continueTarget = 0;
  /** Word offsets of its OpPhi instructions. */
  phis: number[] | undefined = undefined;
  /** Its place in the tree, from 1; 0 if it is never reached. */
  order = 0;
  scope: Scope | undefined = undefined;

  constructor(
    readonly id: number,
    /** Word offset of the instruction after the label. */
    readonly start: number,
  ) {}
}

export enum NodeKind {
  /** A block's instructions, less the terminator. */
  Code,
  /** The phi copies of an edge. */
  Edge,
  If,
  Loop,
  Switch,
  Break,
  Continue,
  /** A return, a kill or OpUnreachable. */
  Exit,
  /** A kill after which the invocation runs on as a helper. */
  Discard,
}

export enum Continuing {
  /** At the end of the body, or never reached. */
  Inline,
  /** In the third clause of the `for`. */
  Head,
  /** At the top of the body, and skipped the first time. */
  Top,
}

export interface Case {
  /** Word offsets of the literals. */
  literals: number[];
  isDefault: boolean;
  body: Node[];
  fallsInto: Case | undefined;
}

const NO_NODES: Node[] = [];

export class Node {
  /** Of an If: the arms. Of a Loop: the body and the continue construct. */
  first = NO_NODES;
  second = NO_NODES;
  /** Of an Edge. */
  target: Block | undefined = undefined;
  cases: Case[] | undefined = undefined;
  continuing = Continuing.Inline;
  /** Of a Break or a Switch: the constructs that are left from within an inner switch, which takes a flag each. */
  leaves = NO_NODES;
  /** Of a Loop. */
  hasContinue = false;
  /** These three are of a Loop or a Switch. */
  hasFlag = false;
  flag = "";
  hasBreak = false;

  constructor(
    readonly kind: NodeKind,
    readonly block: Block,
  ) {}
}
