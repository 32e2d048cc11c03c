// Turns a function's blocks and merge instructions into a tree of `if`, `for` and `switch`.

import { resultPosition } from "../spirv/binary.ts";
import { Op, StorageClass } from "../spirv/enums.generated.ts";
import type { Translation } from "./context.ts";
import { isKill } from "./kills.ts";
import { Block, type Case, Continuing, Node, NodeKind, type Scope } from "./tree.ts";

interface OpenSwitch {
  node: Node;
  cases: Map<number, Case>;
  current: Case | undefined;
  outer: OpenSwitch | undefined;
}

export const MAX_NESTING = 512;
/** The most instructions of a continue block that go into the head of a `for`, by choice and to spare a flag. */
const SHORT_HEAD = 8;
const LONG_HEAD = 32;
/** As `stop`: the end of a case or of the function. */
const NO_STOP = 0;

export class Structure {
  readonly nodes: Node[] = [];
  /** The blocks that are reached, in order. */
  readonly reached: Block[] = [];
  readonly blocks = new Map<number, Block>();
  /** Word offsets of the OpFunctionParameter instructions. */
  readonly parameters: number[] = [];
  /** Returns and kills. */
  exits = 0;
  private loop: Node | undefined = undefined;
  private switch: OpenSwitch | undefined = undefined;
  private depth = 0;

  constructor(
    private readonly cx: Translation,
    functionAt: number,
    private readonly killsLinger: boolean,
  ) {
    this.scoped(this.nodes, this.readBlocks(functionAt), NO_STOP);
  }

  private readBlocks(functionAt: number): Block {
    const { cx } = this;
    const { words } = cx;
    let first: Block | undefined;
    let block: Block | undefined;
    for (let at = functionAt + (words[functionAt] >>> 16); ; at += words[at] >>> 16) {
      const opcode = words[at] & 0xffff;
      if (opcode === Op.Label || opcode === Op.FunctionEnd) {
        cx.seek(at);
        if (block?.terminator === 0) cx.invalid("the block before this has no terminator");
        if (opcode === Op.FunctionEnd) return first ?? cx.invalid("the function has no body");
        block = new Block(words[at + 1], at + (words[at] >>> 16));
        this.blocks.set(block.id, block);
        first ??= block;
      } else if (!block) {
        if (opcode === Op.FunctionParameter) this.parameters.push(at);
      } else if (opcode >= Op.Phi && block.terminator === 0) {
        if (opcode === Op.Phi) {
          block.phis ??= [];
          block.phis.push(at);
        } else if (opcode <= Op.SelectionMerge) {
          block.merge = words[at + 1];
          if (opcode === Op.LoopMerge) block.continueTarget = words[at + 2];
        } else if (opcode <= Op.Unreachable || opcode === Op.TerminateInvocation) {
          block.terminator = at;
        } else if (opcode === Op.AbortKHR) {
          cx.seek(at);
          cx.unsupportedInstruction();
        }
      }
    }
  }

  private block(id: number): Block {
    return this.blocks.get(id) ?? this.cx.invalid(`${this.cx.name(id)} is not a block of this function`);
  }

  private unstructured(): never {
    return this.cx.fail("unsupported/control-flow", "the control flow is not structured as Vulkan requires");
  }

  private open(): Scope {
    if (++this.depth > MAX_NESTING) this.cx.fail("limit/nesting", `control flow nests more than ${MAX_NESTING} deep`);
    return { last: 0 };
  }

  private close(scope: Scope): void {
    scope.last = this.reached.length;
    this.depth--;
  }

  private scoped(out: Node[], start: Block, stop: number): boolean {
    const scope = this.open();
    const falls = this.sequence(out, start, stop, scope);
    this.close(scope);
    return falls;
  }

  /** Adds the blocks from `start` on. Returns whether control can come to the end, from where it goes to `stop`. */
  private sequence(out: Node[], start: Block, stop: number, scope: Scope): boolean {
    for (let block = start; ; ) {
      const isNewLoop = block.continueTarget !== 0 && (this.loop?.block !== block || block.order !== 0);
      const next = isNewLoop ? this.addLoop(out, block) : this.addBlock(out, block, stop, scope);
      if (next === undefined) return false;
      if (next === stop) return true;
      if (this.addJump(out, block, next)) return false;
      if (this.fallsIntoCase(next, stop)) return true;
      block = this.block(next);
    }
  }

  /** Returns the id of the block that control goes to next, if it goes on. */
  private addBlock(out: Node[], block: Block, stop: number, scope: Scope): number | undefined {
    const { cx } = this;
    if (block.order !== 0) this.unstructured();
    block.order = this.reached.push(block);
    block.scope = scope;
    out.push(new Node(NodeKind.Code, block));
    const opcode = cx.seek(block.terminator);
    if (opcode === Op.Branch) return this.addEdge(out, block, cx.word(1));
    if (opcode === Op.BranchConditional) return this.addIf(out, block, stop, cx.word(2), cx.word(3));
    if (opcode === Op.Switch) return this.addSwitch(out, block);
    if (opcode !== Op.Unreachable) this.exits++;
    out.push(new Node(NodeKind.Exit, block));
    return undefined;
  }

  private addEdge(out: Node[], from: Block, to: number): number {
    const target = this.block(to);
    if (target.phis) {
      const edge = new Node(NodeKind.Edge, from);
      edge.target = target;
      out.push(edge);
    }
    return to;
  }

  /** The construct that a `break` leaves to reach `to`. */
  private endedBy(to: number): Node | undefined {
    for (let open = this.switch; open; open = open.outer) if (open.node.block.merge === to) return open.node;
    return to === this.loop?.block.merge ? this.loop : undefined;
  }

  private isJump(to: number): boolean {
    return to === this.loop?.block.continueTarget || this.endedBy(to) !== undefined;
  }

  /** Adds a `break` or a `continue`, if that is how `to` is reached. */
  private addJump(out: Node[], from: Block, to: number): boolean {
    const { loop } = this;
    const ended = this.endedBy(to);
    if (ended) {
      const jump = new Node(NodeKind.Break, from);
      out.push(jump);
      ended.hasBreak = true;
      for (let open = this.switch; open && open.node !== ended; open = open.outer) {
        jump.leaves = [ended];
        if (!open.node.leaves.includes(ended)) open.node.leaves = [...open.node.leaves, ended];
        ended.hasFlag = true;
      }
      return true;
    }
    if (to !== loop?.block.continueTarget) return false;
    if (to !== loop.block.id && this.block(to).order !== 0) this.unstructured();
    out.push(new Node(NodeKind.Continue, from));
    loop.hasContinue = true;
    return true;
  }

  private fallsIntoCase(to: number, stop: number): boolean {
    const next = this.switch?.cases.get(to);
    const current = this.switch?.current;
    if (!next || !current) return false;
    if (stop !== NO_STOP || next === current || (current.fallsInto && current.fallsInto !== next)) this.unstructured();
    current.fallsInto = next;
    return true;
  }

  private arm(out: Node[], from: Block, to: number, stop: number): boolean {
    if (this.addEdge(out, from, to) === stop) return true;
    if (this.addJump(out, from, to)) return false;
    return this.fallsIntoCase(to, stop) || this.scoped(out, this.block(to), stop);
  }

  private addIf(out: Node[], block: Block, stop: number, onTrue: number, onFalse: number): number | undefined {
    const hasMerge = block.merge !== 0 && block.continueTarget === 0;
    const end = hasMerge ? block.merge : stop;
    if (onTrue === onFalse) return this.arm(out, block, onTrue, end) ? end : undefined;
    const join = hasMerge ? this.joinOf(onTrue, onFalse, end) : end;
    if (join !== end) return this.addEarlyJoin(out, block, onTrue, onFalse, join);
    const node = openIf(out, block);
    // With a jump on one side, the other side needs no braces.
    const staysOnTrue = !hasMerge || onTrue === end;
    if (staysOnTrue && onFalse !== end && this.isJump(onFalse)) {
      this.arm(node.second, block, onFalse, end);
      return this.addEdge(out, block, onTrue);
    }
    if ((!hasMerge || onFalse === end) && onTrue !== end && this.isJump(onTrue)) {
      this.arm(node.first, block, onTrue, end);
      return this.addEdge(out, block, onFalse);
    }
    const firstFalls = this.arm(node.first, block, onTrue, end);
    const secondFalls = this.arm(node.second, block, onFalse, end);
    if (this.killsLinger && hasMerge && !this.loop) {
      // With the other arm empty, nothing that follows can need a value from it.
      if (secondFalls && node.second.length === 0) this.runOnAfterKill(node.first);
      else if (firstFalls && node.first.length === 0) this.runOnAfterKill(node.second);
    }
    return firstFalls || secondFalls ? end : undefined;
  }

  /** An arm may skip the join, so the selection goes in a switch of one case, where a `break` reaches its merge block. */
  private addEarlyJoin(out: Node[], block: Block, onTrue: number, onFalse: number, join: number): number | undefined {
    const body: Node[] = [];
    const node = new Node(NodeKind.Switch, block);
    node.cases = [{ literals: [], isDefault: true, body, fallsInto: undefined }];
    out.push(node);
    const outer = this.switch;
    this.switch = { node, cases: new Map(), current: undefined, outer };
    const { first, second } = openIf(body, block);
    const falls = [this.arm(first, block, onTrue, join), this.arm(second, block, onFalse, join)];
    if (falls.includes(true)) this.scoped(body, this.block(join), NO_STOP);
    this.switch = outer;
    return node.hasBreak ? block.merge : undefined;
  }

  /** The arms of a selection may meet before its merge block. */
  private joinOf(onTrue: number, onFalse: number, merge: number): number {
    if (onTrue === merge || onFalse === merge) return merge;
    const passed = new Set<number>();
    const pending = [onFalse, onTrue];
    for (let id = pending.pop(); id !== undefined; id = pending.pop()) {
      if (id === merge || this.isJump(id) || this.switch?.cases.has(id)) continue;
      if (passed.has(id)) return id;
      passed.add(id);
      pending.push(...this.after(this.block(id)));
    }
    return merge;
  }

  /** The blocks that may follow at the same depth. */
  private after({ merge, terminator }: Block): number[] {
    const { words } = this.cx;
    const opcode = words[terminator] & 0xffff;
    if (merge !== 0 || opcode === Op.Branch) return [merge || words[terminator + 1]];
    return opcode === Op.BranchConditional ? [...new Set(words.subarray(terminator + 2, terminator + 4))] : [];
  }

  private runOnAfterKill(arm: Node[]): void {
    const last = arm[arm.length - 1];
    if (last?.kind !== NodeKind.Exit || !isKill(this.cx.words[last.block.terminator] & 0xffff)) return;
    arm[arm.length - 1] = new Node(NodeKind.Discard, last.block);
    this.exits--;
  }

  private addLoop(out: Node[], header: Block): number | undefined {
    const { loop: outerLoop, switch: outerSwitch } = this;
    if (header.order !== 0) this.unstructured();
    const node = new Node(NodeKind.Loop, header);
    out.push(node);
    this.loop = node;
    this.switch = undefined;
    node.first = [];
    const scope = this.open();
    const falls = this.sequence(node.first, header, header.continueTarget, scope);
    const target =
      header.continueTarget !== header.id && (falls || node.hasContinue) && this.block(header.continueTarget);
    if (target && this.fitsHead(target, header, node.hasContinue ? LONG_HEAD : SHORT_HEAD)) {
      node.continuing = Continuing.Head;
    } else if (target && node.hasContinue) {
      node.continuing = Continuing.Top;
    } else if (target) {
      this.sequence(node.first, target, header.id, scope);
    }
    this.close(scope);
    if (target && node.continuing !== Continuing.Inline) {
      node.second = [];
      this.scoped(node.second, target, header.id);
    }
    this.loop = outerLoop;
    this.switch = outerSwitch;
    return node.hasBreak ? header.merge : undefined;
  }

  /** Whether a continue construct is one block that translates to expressions alone. */
  private fitsHead(block: Block, header: Block, limit: number): boolean {
    const { cx } = this;
    const { words, module } = cx;
    const end = block.terminator;
    if (block.merge !== 0 || (words[end] & 0xffff) !== Op.Branch || words[end + 1] !== header.id) return false;
    let count = 0;
    for (let at = block.start; at < end; at += words[at] >>> 16) {
      const opcode = words[at] & 0xffff;
      if (opcode === Op.Line || opcode === Op.NoLine || opcode === Op.Phi) continue;
      if (++count > limit) return false;
      const isStore = opcode === Op.Store;
      const isArithmetic = opcode >= Op.ConvertFToU && opcode <= Op.BitCount;
      const isAccess = opcode === Op.Load || (opcode >= Op.VectorShuffle && opcode <= Op.CopyObject);
      if (!isStore && !isArithmetic && !isAccess && opcode !== Op.AccessChain) return false;
      const defined = isStore ? module.definitions[words[at + 1]] : at;
      if (!defined || resultPosition(words[defined] & 0xffff) !== 2) return false;
      let type = cx.type(words[defined + 1]);
      if (isStore && type.storage !== StorageClass.Function && type.storage !== StorageClass.Private) return false;
      if (isStore) type = cx.pointee(type);
      if (!type.isNumeric && opcode !== Op.AccessChain) return false;
    }
    return true;
  }

  private addSwitch(out: Node[], block: Block): number | undefined {
    const { cx } = this;
    const { words, at, end } = cx;
    if (block.merge === 0 || block.continueTarget !== 0) this.unstructured();
    const selector = cx.module.definitions[words[at + 1]];
    if (!selector) cx.invalid("the selector is not defined");
    const literalWords = cx.type(words[selector + 1]).width === 64 ? 2 : 1;
    const cases = new Map<number, Case>();
    for (let i = at + 3; i + literalWords < end; i += literalWords + 1) {
      this.caseOf(cases, words[i + literalWords]).literals.push(i);
    }
    this.caseOf(cases, words[at + 2]).isDefault = true;
    // Copies come before the switch, so that falling into a case does not repeat them.
    for (const target of cases.keys()) this.addEdge(out, block, target);
    const node = new Node(NodeKind.Switch, block);
    out.push(node);
    if (words[at + 2] === block.merge) {
      cases.delete(block.merge);
      node.hasBreak = true;
    }
    const open: OpenSwitch = { node, cases, current: undefined, outer: this.switch };
    this.switch = open;
    for (const [target, each] of cases) {
      open.current = each;
      if (!this.addJump(each.body, block, target)) this.scoped(each.body, this.block(target), NO_STOP);
    }
    this.switch = open.outer;
    node.cases = this.inFallingOrder([...cases.values()]);
    return node.hasBreak ? block.merge : undefined;
  }

  private caseOf(cases: Map<number, Case>, target: number): Case {
    const found = cases.get(target) ?? { literals: [], isDefault: false, body: [], fallsInto: undefined };
    cases.set(target, found);
    return found;
  }

  private inFallingOrder(cases: Case[]): Case[] {
    const fallenInto = new Set(cases.map((each) => each.fallsInto));
    const ordered = new Set<Case>();
    for (const first of cases) {
      if (fallenInto.has(first)) continue;
      for (let each: Case | undefined = first; each; each = each.fallsInto) {
        if (ordered.has(each)) this.unstructured();
        ordered.add(each);
      }
    }
    return ordered.size === cases.length ? [...ordered] : this.unstructured();
  }
}

function openIf(out: Node[], block: Block): Node {
  const node = new Node(NodeKind.If, block);
  node.first = [];
  node.second = [];
  out.push(node);
  return node;
}
