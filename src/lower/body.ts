import { NO_ITEMS, withItem } from "../base/lists.ts";
import type { Value } from "../ir/code.ts";
import type { LaneBuilder } from "../lane/builder.ts";
import type { Label, OpenLoop } from "../lane/flow.ts";
import { LaneOp } from "../lane/ops.ts";
import { LoopControl, Op } from "../spirv/enums.generated.ts";
import { Kind } from "../spirv/type-kind.ts";
import type { Lowering, Operand } from "./context.ts";
import { type Block, blockOf, type FunctionGraph, literalWords } from "./function-graph.ts";
import type { Functions } from "./functions.ts";
import { lowerInstruction } from "./instruction.ts";
import { bitsOf, conditionAt, numberAt, truncate } from "./numbers.ts";
import { partsOf } from "./pointer.ts";
import { type ShaderType, sameShape } from "./types.ts";
import { declareLocal } from "./variables.ts";

/**
 * A switch tests for each case just before that case's block, rather than for all at its head. Then only the lanes
 * that are still unmatched wait at any time, however many cases there are.
 */
interface OpenSwitch {
  header: Block;
  selector: Value;
  /** In block order. The default has no literals. */
  cases: { block: Block; literals: Value[] }[];
  next: number;
  /** Where the lanes that matched no case so far wait. */
  rest: Label;
}

/** What one inlined copy of a function keeps for each block. */
interface BlockState {
  label: Label;
  /** For a loop header: where the back edges meet. */
  latch: Label | undefined;
  /** Its phis travel in consecutive slots from here. */
  firstPhiSlot: number;
  phiSlots: number;
  switches: readonly OpenSwitch[];
}

/** A loop that is being lowered. */
interface Loop {
  header: Block;
  /** Absent while its rounds are lowered one after another. */
  open: OpenLoop | undefined;
  roundsLeft: number;
}

/** Inlines a call. Returns the parts of its result, unless no path returns. */
export function lowerCall(
  cx: Lowering,
  functions: Functions,
  id: number,
  values: readonly Operand[],
): Value[] | undefined {
  functions.enter(id);
  const graph = functions.graph(id);
  if (values.length !== graph.parameters.length)
    cx.invalid(`${cx.name(id)} takes ${graph.parameters.length} arguments`);
  graph.parameters.forEach((at, i) => {
    const type = cx.type(cx.words[at + 1]);
    if (!sameShape(type, values[i].type)) cx.invalid(`argument ${i + 1} has the wrong type`);
    cx.bind(cx.words[at + 2], type, values[i].parts, values[i].pointer);
  });
  const { standIn } = cx;
  if (cx.options.sourceMap && functions.losesLines()) cx.standIn ||= cx.at;
  cx.unrolling.calls.push(cx.at);
  const result = new Body(cx, functions, graph).lower();
  cx.unrolling.calls.pop();
  cx.standIn = standIn;
  functions.callStack.pop();
  return result;
}

/** Setting up a call takes as long as this many instructions. */
const CALL_STEPS = 8;

class Body {
  private readonly states: (BlockState | undefined)[];
  private readonly exit: Label;
  private readonly returnType: ShaderType;
  private readonly firstResultSlot: number;
  /** First slot and count of each local variable. */
  private readonly locals: number[] = [];

  constructor(
    private readonly cx: Lowering,
    private readonly functions: Functions,
    private readonly graph: FunctionGraph,
  ) {
    cx.spend(CALL_STEPS + graph.order.length);
    this.states = new Array(graph.order.length);
    this.exit = cx.flow.label();
    this.returnType = cx.type(graph.returnType);
    this.firstResultSlot = this.addSlots(this.returnType);
  }

  lower(): Value[] | undefined {
    const { flow } = this.cx;
    const { order } = this.graph;
    const loops: Loop[] = [];
    for (let index = 0; index < order.length; index++) {
      const block = order[index];
      const state = this.states[index];
      if (block.closes.length > 0) this.setInScope(block.closes, false);
      if (state && state.switches.length > 0) for (const open of state.switches) this.testCase(open);
      if (state ? flow.bind(state.label) : flow.reachable) {
        if (block.loopEnd >= 0) loops.push(this.beginRound(block, this.cx.unrolling.roundsOf(block.start)));
        this.lowerBlock(block);
      }
      // Only a loop's header is branched to again.
      if (block.loopEnd < 0) this.states[index] = undefined;
      while (loops.length > 0 && loops[loops.length - 1].header.loopEnd === index) {
        const loop = loops.pop() as Loop;
        if (!this.endRound(loop)) continue;
        index = loop.header.index;
        this.states.fill(undefined, index + 1, loop.header.loopEnd + 1);
        loops.push(this.beginRound(loop.header, loop.roundsLeft - 1));
        this.lowerBlock(loop.header);
      }
    }
    for (let i = 0; i < this.locals.length; i += 2) flow.variables.release(this.locals[i], this.locals[i + 1]);
    if (!flow.bind(this.exit)) return undefined;
    flow.variables.release(this.firstResultSlot, this.returnType.parts);
    return this.readSlots(this.firstResultSlot, this.returnType);
  }

  private addSlots(type: ShaderType): number {
    const { variables } = this.cx.flow;
    const first = variables.count;
    for (const part of this.cx.filled(type, false)) variables.add(part);
    return first;
  }

  private readSlots(first: number, type: ShaderType): Value[] {
    const parts: Value[] = new Array(type.parts);
    for (let i = 0; i < type.parts; i++) parts[i] = this.cx.flow.variables.read(first + i);
    return parts;
  }

  private writeSlots(first: number, id: number, type: ShaderType): void {
    const { cx } = this;
    const parts = partsOf(cx, cx.shaped(id, type));
    cx.spend(parts.length);
    for (let i = 0; i < parts.length; i++) cx.flow.variables.write(first + i, parts[i]);
  }

  private stateOf(block: Block): BlockState {
    let state = this.states[block.index];
    if (!state) {
      const { cx } = this;
      // Reading a type may declare variables, whose slots must not fall among these.
      const types = block.phis.map((at) => cx.type(cx.words[at + 1]));
      const firstPhiSlot = cx.flow.variables.count;
      for (const type of types) this.addSlots(type);
      const phiSlots = cx.flow.variables.count - firstPhiSlot;
      state = { label: cx.flow.label(), latch: undefined, firstPhiSlot, phiSlots, switches: NO_ITEMS };
      this.states[block.index] = state;
    }
    return state;
  }

  /** With no rounds left to unroll, it begins a real loop. */
  private beginRound(header: Block, roundsLeft: number): Loop {
    const { cx } = this;
    const state = this.stateOf(header);
    cx.seek(header.terminator);
    state.latch = cx.flow.label();
    if (roundsLeft > 0) return { header, open: undefined, roundsLeft };
    const slots = this.functions.slotsWrittenIn(this.graph, header);
    for (let i = 0; i < state.phiSlots; i++) slots.push(state.firstPhiSlot + i);
    return { header, open: cx.flow.beginLoop(slots), roundsLeft };
  }

  /** Returns whether the loop's blocks must be lowered once more. */
  private endRound({ header, open }: Loop): boolean {
    const { b, flow, unrolling } = this.cx;
    const { latch, firstPhiSlot, phiSlots } = this.stateOf(header);
    const repeats = flow.bind(latch as Label);
    if (open) {
      flow.endLoop(open);
      if (!(header.loopControl & LoopControl.DontUnroll))
        unrolling.consider(b, header.start, open.row, (header.loopControl & LoopControl.Unroll) !== 0);
    } else if (repeats) {
      return true;
    }
    flow.variables.release(firstPhiSlot, phiSlots);
    return false;
  }

  private lowerBlock(block: Block): void {
    const { cx } = this;
    if (block.phis.length > 0) this.readPhis(block);
    if (block.opens.length > 0) this.setInScope(block.opens, true);
    for (let at = block.start; at < block.terminator; at += cx.words[at] >>> 16) {
      const opcode = cx.seek(at);
      cx.spend(1);
      if (opcode === Op.Variable) this.declare(block);
      else if (opcode !== Op.FunctionCall) lowerInstruction(cx, opcode);
      else if (!this.call(at)) return;
    }
    this.terminate(block, cx.seek(block.terminator));
  }

  /** An unrolled loop enters a scope again in each round. */
  private setInScope(ids: readonly number[], isInScope: boolean): void {
    const { variables } = this.cx.flow;
    for (const id of ids) {
      const variable = this.cx.known(id)?.pointer?.variable;
      if (variable && isInScope) variables.reclaim(variable.firstSlot, variable.type.parts);
      else if (variable) variables.release(variable.firstSlot, variable.type.parts);
    }
  }

  private declare(block: Block): void {
    if (block.index > 0) this.cx.invalid("variables must be declared in a function's first block");
    const { variable } = declareLocal(this.cx);
    if (variable) this.locals.push(variable.firstSlot, variable.type.parts);
  }

  private readPhis(block: Block): void {
    const { cx } = this;
    const { firstPhiSlot, phiSlots } = this.stateOf(block);
    let slot = firstPhiSlot;
    for (const at of block.phis) {
      cx.seek(at);
      cx.define(this.readSlots(slot, cx.resultType));
      slot += cx.resultType.parts;
    }
    if (block.loopEnd < 0) cx.flow.variables.release(firstPhiSlot, phiSlots);
  }

  /** Returns whether the callee returns. */
  private call(at: number): boolean {
    const { cx } = this;
    const values: Operand[] = [];
    for (let word = 4; cx.hasWord(word); word++) values.push(cx.operandAt(word));
    const callee = cx.word(3);
    const result = lowerCall(cx, this.functions, callee, values);
    cx.seek(at);
    if (!sameShape(cx.resultType, cx.type(this.functions.graph(callee).returnType))) cx.wrongResultType();
    if (result) cx.define(result);
    return result !== undefined;
  }

  private terminate(block: Block, opcode: Op): void {
    const { cx, graph } = this;
    const { flow } = cx;
    switch (opcode) {
      case Op.Branch:
        this.jump(block, blockOf(cx, graph, block, cx.word(1)));
        return;
      case Op.BranchConditional: {
        const condition = conditionAt(cx, 1);
        const ifTrue = blockOf(cx, graph, block, cx.word(2));
        const ifFalse = blockOf(cx, graph, block, cx.word(3));
        // The nearer target gets the jump, which vanishes if that block comes next. A back edge is nearest of all.
        const branchesOnTrue = ifTrue.index > ifFalse.index;
        const state = flow.variables.save();
        if (ifTrue !== ifFalse)
          flow.branch(condition, branchesOnTrue, this.edge(block, branchesOnTrue ? ifTrue : ifFalse));
        flow.variables.restore(state);
        this.jump(block, branchesOnTrue ? ifFalse : ifTrue);
        return;
      }
      case Op.Switch:
        this.beginSwitch(block);
        return;
      case Op.Kill:
      case Op.TerminateInvocation:
        if (cx.shader.stage !== "fragment") cx.invalid("only a fragment shader can discard");
        flow.kill();
        return;
      case Op.ReturnValue:
        this.writeSlots(this.firstResultSlot, cx.word(1), this.returnType);
        flow.jump(this.exit);
        return;
      default:
        // OpUnreachable returns too, so that lanes that get there after all neither hang nor run on.
        flow.jump(this.exit);
    }
  }

  private jump(from: Block, to: Block): void {
    if (this.cx.flow.reachable) this.cx.flow.jump(this.edge(from, to));
  }

  /** Sets the target's phis for this edge, and returns the label to go to. */
  private edge(from: Block, to: Block): Label {
    const { cx } = this;
    const state = this.stateOf(to);
    let slot = state.firstPhiSlot;
    for (const at of to.phis) {
      cx.seek(at);
      this.writeSlots(slot, cx.word(cx.phiInputAt(from.label)), cx.resultType);
      slot += cx.resultType.parts;
    }
    cx.seek(from.terminator);
    return to.index > from.index ? state.label : (state.latch ?? cx.invalid("the branch goes back to no loop"));
  }

  private beginSwitch(header: Block): void {
    const { cx, graph } = this;
    const { b } = cx;
    const operand = numberAt(cx, 1, Kind.Int, 1);
    const size = literalWords(cx, cx.word(1));
    const fallback = blockOf(cx, graph, header, cx.word(2));
    const literals = new Map<Block, Value[]>([[fallback, []]]);
    for (let word = 3; cx.hasWord(word); word += size + 1) {
      const block = blockOf(cx, graph, header, cx.word(word + size));
      if (block === fallback) continue;
      const low = truncate(b, b.constant(cx.word(word)), operand.type.width);
      if (!literals.has(block)) literals.set(block, []);
      literals.get(block)?.push(size === 1 ? low : b.pair(low, b.constant(cx.word(word + 1))));
    }
    const cases = [...literals].map(([block, values]) => ({ block, literals: values }));
    cases.sort((p, q) => p.block.index - q.block.index);
    const open: OpenSwitch = { header, selector: bitsOf(b, operand)[0], cases, next: 0, rest: cx.flow.label() };
    cx.flow.jump(open.rest);
    for (const { block } of cases) {
      if (block.index <= header.index) this.testCase(open);
      else this.stateOf(block).switches = withItem(this.stateOf(block).switches, open);
    }
  }

  private testCase(open: OpenSwitch): void {
    const { cx } = this;
    const { b, flow } = cx;
    const { block, literals } = open.cases[open.next++];
    const isReached = flow.bind(open.rest);
    open.rest = flow.label();
    if (!isReached) return;
    cx.seek(open.header.terminator);
    if (open.next < open.cases.length) {
      const isDefault = literals.length === 0;
      const tested = isDefault ? open.cases.slice(open.next).flatMap((later) => later.literals) : literals;
      flow.branch(isAnyOf(b, open.selector, tested), isDefault, open.rest);
    }
    this.jump(open.header, block);
  }
}

/** Three or more numbers in a row take one comparison. */
function isAnyOf(b: LaneBuilder, selector: Value, literals: readonly Value[]): Value {
  if (literals.length >= 3 && !b.isWide(selector)) {
    const sorted = Int32Array.from(literals, (literal) => b.code.immediate(literal)).sort();
    if (sorted.every((bits, n) => bits === sorted[0] + n))
      return b.withConstant(LaneOp.ULt, b.withConstant(LaneOp.IAdd, selector, -sorted[0] | 0), sorted.length);
  }
  const matches = literals.map((literal) => b.binary(LaneOp.IEq, selector, literal));
  return matches.reduce((any, match) => b.binary(LaneOp.Or, any, match));
}
