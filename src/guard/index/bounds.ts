/**
 * Proves that an index is in bounds, so that its check can go. A value's bound comes from the operation that makes it,
 * and from the comparisons that every path to its use has passed. A signed comparison, as in `for (int i = 0; i < 4;
 * i++)`, counts once induction shows that the value is never negative. Each proof gets a fixed amount of work.
 */

import type { Editor, Id, Inst } from "../../spirv/edit/editor.ts";
import type { FlowNode } from "../../spirv/edit/flow.ts";
import type { Func } from "../../spirv/edit/functions.ts";
import { Op, StorageClass } from "../../spirv/enums.generated.ts";
import { isNonSemantic } from "../opcodes.ts";
import { endOf, Flow, lastAtOrBefore, startOf } from "./flow.ts";
import { builtInBound, MAX_SIGNED, operationBound, UNKNOWN } from "./operations.ts";

const STEPS_PER_PROOF = 400;

/** A comparison known to hold: `value` is at most `limit - slack`. */
interface Fact {
  readonly value: Id;
  readonly limit: Id;
  readonly slack: 0 | 1;
  readonly isSigned: boolean;
}

export class IndexBounds {
  private readonly functions: Func[];
  private readonly functionStarts: Inst[];
  private flow: Flow | undefined;
  private functionStart = 0;
  private functionEnd = 0;
  /** By Function variable, its stores. One that is used in any way but a load or a store has none listed. */
  private stores: Map<Id, Inst[]> | undefined;
  /** The phis and variables that the induction under way takes to be non-negative. */
  private readonly assumed = new Set<Id>();
  private steps = 0;

  constructor(private readonly editor: Editor) {
    this.functions = [...editor.functions];
    this.functionStarts = this.functions.map(({ head }) => head[0]);
  }

  /** Whether the index, as the user's instruction at `at` sees it, is always below `length`. */
  isBelow(index: Id, length: number, at: Inst): boolean {
    const constant = this.editor.constantValue(index);
    if (constant !== undefined) return constant >= 0n && constant < length;
    this.enterFunction(at);
    this.steps = STEPS_PER_PROOF;
    return this.bound(index, at) < length;
  }

  /** The most that a value can be, read as unsigned. */
  private bound(value: Id, at: Inst): number {
    const { editor } = this;
    const type = editor.typeOf(value);
    if (--this.steps < 0 || editor.opcodeOf(type) !== Op.TypeInt || editor.wordOf(type, 2) !== 32) return UNKNOWN;
    const inst = editor.definition(value);
    const opcode = editor.opcode(inst);
    if (opcode === Op.Constant) return editor.word(inst, 3);
    const own = Math.min(
      builtInBound(editor, inst),
      opcode === Op.Load ? this.storedBound(inst) : operationBound(editor, inst, (operand) => this.bound(operand, at)),
    );
    return Math.min(own, this.comparedBound(value, at, own));
  }

  /** Of a load from a variable that is set once. */
  private storedBound(load: Inst): number {
    const stores = this.storesOf(load);
    if (stores?.length !== 1 || !this.graph.dominates(stores[0], load)) return UNKNOWN;
    return this.bound(this.editor.word(stores[0], 2), stores[0]);
  }

  private comparedBound(value: Id, at: Inst, own: number): number {
    let best = UNKNOWN;
    for (let block = this.graph.nodeAt(at); block.dominator && --this.steps > 0; block = block.dominator) {
      const fact = this.factOnEntry(block);
      if (fact === undefined || !this.isSameValue(fact.value, value, block)) continue;
      const limit = this.bound(fact.limit, endOf(block.dominator));
      if (limit - fact.slack >= Math.min(best, own)) continue;
      if (fact.isSigned && (limit > MAX_SIGNED || (own > MAX_SIGNED && !this.isNeverNegative(value)))) continue;
      best = Math.max(limit - fact.slack, 0);
    }
    return best;
  }

  /** What the branch into a block has shown, if that is the only way in. */
  private factOnEntry(entered: FlowNode): Fact | undefined {
    const { editor } = this;
    const [testing] = entered.predecessors;
    const branch = endOf(testing);
    const waysIn = entered.predecessors.length === 1 ? testing.successors.filter((next) => next === entered).length : 0;
    if (waysIn !== 1 || editor.opcode(branch) !== Op.BranchConditional) return undefined;
    const holds = editor.word(branch, 2) === entered.block.label;
    if (!holds && editor.word(branch, 3) !== entered.block.label) return undefined;
    const comparison = editor.definition(editor.word(branch, 1));
    // The eight comparisons run >, >=, < and <=, each unsigned and then signed.
    const form = editor.opcode(comparison) - Op.UGreaterThan;
    if (form < 0 || form > Op.SLessThanEqual - Op.UGreaterThan) return undefined;
    const firstIsLess = form >= 4 === holds;
    const isStrict = ((form & 2) === 0) === holds;
    return {
      value: editor.word(comparison, firstIsLess ? 3 : 4),
      limit: editor.word(comparison, firstIsLess ? 4 : 3),
      slack: isStrict ? 1 : 0,
      isSigned: (form & 1) === 1,
    };
  }

  /** `compared` decided the branch into `entered`. Two loads of a variable are equal if no store can come between. */
  private isSameValue(compared: Id, value: Id, entered: FlowNode): boolean {
    if (compared === value) return true;
    const { editor, graph } = this;
    const first = editor.definition(compared);
    const second = editor.definition(value);
    if (editor.opcode(first) !== Op.Load || editor.opcode(second) !== Op.Load) return false;
    const stores = editor.word(first, 3) === editor.word(second, 3) ? this.storesOf(first) : undefined;
    const [testing] = entered.predecessors;
    if (!stores || graph.nodeAt(first) !== testing || !graph.dominates(startOf(entered), second)) return false;
    const isStoredIn = (from: Inst, to: Inst): boolean => stores.some((store) => store > from && store < to);
    const home = graph.nodeAt(second);
    if (isStoredIn(first, endOf(testing)) || isStoredIn(startOf(home), second)) return false;
    const between = new Set(home === entered ? [] : home.predecessors);
    for (const block of between) {
      if (--this.steps < 0 || isStoredIn(startOf(block), endOf(block))) return false;
      if (block !== entered) for (const from of block.predecessors) between.add(from);
    }
    return true;
  }

  private isNeverNegative(value: Id): boolean {
    const { editor, assumed } = this;
    const inst = editor.definition(value);
    const inputs: [value: Id, at: Inst][] = [];
    let subject = value;
    if (editor.opcode(inst) === Op.Phi) {
      for (let word = 3; word + 1 < editor.wordCount(inst); word += 2) {
        const parent = this.graph.nodeAt(editor.definition(editor.word(inst, word + 1)));
        inputs.push([editor.word(inst, word), endOf(parent)]);
      }
    } else {
      const stores = editor.opcode(inst) === Op.Load ? this.storesOf(inst) : undefined;
      if (!stores?.some((store) => this.graph.dominates(store, inst))) return false;
      subject = editor.word(inst, 3);
      for (const store of stores) inputs.push([editor.word(store, 2), store]);
    }
    if (assumed.has(subject)) return true;
    assumed.add(subject);
    const holds = inputs.every(([input, at]) => this.bound(input, at) <= MAX_SIGNED);
    assumed.delete(subject);
    return holds;
  }

  private storesOf(load: Inst): Inst[] | undefined {
    this.stores ??= this.findStores();
    return load < this.functionEnd ? this.stores.get(this.editor.word(load, 3)) : undefined;
  }

  private findStores(): Map<Id, Inst[]> {
    const { editor } = this;
    const { words } = editor.module;
    const stores = new Map<Id, Inst[]>();
    for (let at = this.functionStart; at < this.functionEnd; at += words[at] >>> 16) {
      const opcode = words[at] & 0xffff;
      if (opcode === Op.Variable) {
        const isInteger = editor.opcodeOf(editor.wordOf(words[at + 1], 3)) === Op.TypeInt;
        if (isInteger && words[at + 3] === StorageClass.Function) stores.set(words[at + 2], []);
      } else if (opcode === Op.Store) {
        stores.get(words[at + 1])?.push(at);
        stores.delete(words[at + 2]);
      } else if (opcode !== Op.Load && opcode !== Op.Line && !isNonSemantic(editor, at)) {
        for (let i = at + (words[at] >>> 16) - 1; i > at; i--) stores.delete(words[i]);
      }
    }
    return stores;
  }

  private get graph(): Flow {
    this.flow ??= new Flow(this.editor, this.functions[lastAtOrBefore(this.functionStarts, this.functionStart)]);
    return this.flow;
  }

  private enterFunction(at: Inst): void {
    if (at >= this.functionStart && at < this.functionEnd) return;
    const { head, tail } = this.functions[lastAtOrBefore(this.functionStarts, at)];
    this.functionStart = head[0];
    this.functionEnd = tail[0];
    this.flow = undefined;
    this.stores = undefined;
  }
}
