/**
 * Recognizes a loop that its own counter ends soon, whatever the shader reads. Such a loop need not be cut, and a test
 * of the budget would keep drivers from unrolling it.
 */
import type { Editor, Id, Inst } from "../spirv/edit/editor.ts";
import type { FlowGraph, FlowNode, Loop } from "../spirv/edit/flow.ts";
import { terminatorOf } from "../spirv/edit/functions.ts";
import { Op, StorageClass } from "../spirv/enums.generated.ts";
import { isAccessChain } from "./opcodes.ts";

const STEPS: Partial<Record<Op, (value: number, by: number) => number>> = {
  [Op.IAdd]: (value, by) => value + by,
  [Op.ISub]: (value, by) => value - by,
  [Op.IMul]: Math.imul,
  [Op.UDiv]: (value, by) => (value >>> 0) / (by >>> 0),
  [Op.SDiv]: (value, by) => value / by,
  [Op.ShiftLeftLogical]: (value, by) => value << by,
  [Op.ShiftRightLogical]: (value, by) => value >>> by,
  [Op.ShiftRightArithmetic]: (value, by) => value >> by,
};

const TESTS: Partial<Record<Op, (value: number, limit: number) => boolean>> = {
  [Op.IEqual]: (value, limit) => value === limit,
  [Op.INotEqual]: (value, limit) => value !== limit,
  [Op.SLessThan]: (value, limit) => value < limit,
  [Op.SLessThanEqual]: (value, limit) => value <= limit,
  [Op.SGreaterThan]: (value, limit) => value > limit,
  [Op.SGreaterThanEqual]: (value, limit) => value >= limit,
  [Op.ULessThan]: (value, limit) => value >>> 0 < limit >>> 0,
  [Op.ULessThanEqual]: (value, limit) => value >>> 0 <= limit >>> 0,
  [Op.UGreaterThan]: (value, limit) => value >>> 0 > limit >>> 0,
  [Op.UGreaterThanEqual]: (value, limit) => value >>> 0 >= limit >>> 0,
};

interface Counter {
  readonly first: Id;
  /** Computes the next value. */
  readonly step: Inst;
}

export interface Count {
  /** A specialization constant that the counter runs up to, if any. The loop is short only if that is at most `most`. */
  readonly limit: Id | undefined;
  /** The most iterations, where there is no `limit`. */
  readonly iterations: number;
}

export class CountedLoops {
  private copied: Set<Id> | undefined;

  constructor(
    private readonly editor: Editor,
    private readonly graph: FlowGraph,
    private readonly most: number,
  ) {}

  /** Defined if `test`, which every iteration passes, leaves the loop within `most` iterations. */
  countOf(loop: Loop, test: FlowNode): Count | undefined {
    const { editor, most } = this;
    const comparison = editor.definition(editor.word(terminatorOf(test.block), 1));
    const opcode = editor.opcode(comparison);
    const holds = TESTS[opcode];
    const staysOnTrue = test.successors[1] === loop.merge;
    const limit = this.sourceOf(editor.word(comparison, 4));
    const isRising = staysOnTrue && (opcode === Op.ULessThan || opcode === Op.SLessThan);
    const isOpen = isRising && [Op.SpecConstant, Op.SpecConstantOp].includes(editor.opcodeOf(limit));
    const end = isOpen ? most : this.word(limit);
    if (!holds || end === undefined || editor.wordOf(editor.typeOf(limit), 2) !== 32) return undefined;
    const counter =
      loop.header.predecessors.length === 2 && this.counterOf(loop, this.sourceOf(editor.word(comparison, 3)));
    if (!counter) return undefined;
    const advance = STEPS[editor.opcode(counter.step)];
    const by = this.word(editor.word(counter.step, 4));
    let value = this.word(counter.first);
    if (!advance || by === undefined || value === undefined) return undefined;
    for (let iteration = 0; iteration < most; iteration++) {
      value = advance(value, by) | 0;
      if (holds(value, end) !== staysOnTrue) return { limit: isOpen ? limit : undefined, iterations: iteration + 1 };
    }
    return undefined;
  }

  /** Looks through a change of sign, and into a constant vector such as the workgroup's size. */
  private sourceOf(id: Id): Id {
    const { editor } = this;
    const operand = editor.wordOf(id, 3);
    const opcode = editor.opcodeOf(id);
    const isInteger = editor.opcodeOf(editor.typeOf(operand)) === Op.TypeInt;
    if (opcode === Op.Bitcast && isInteger) return operand;
    const isConstant = [Op.ConstantComposite, Op.SpecConstantComposite].includes(editor.opcodeOf(operand));
    const isComponent = opcode === Op.CompositeExtract && editor.wordCount(editor.definition(id)) === 5;
    return isComponent && isConstant ? editor.wordOf(operand, 3 + editor.wordOf(id, 4)) : id;
  }

  private word(id: Id): number | undefined {
    const value = this.editor.constantValue(id);
    return value === undefined ? undefined : Number(value);
  }

  /** `tested` may be the counter before its step or after it. */
  private counterOf(loop: Loop, tested: Id): Counter | undefined {
    const { editor } = this;
    const isStep = STEPS[editor.opcodeOf(tested)] !== undefined;
    const source = editor.definition(isStep ? editor.wordOf(tested, 3) : tested);
    const counter = editor.opcode(source) === Op.Load ? this.inVariable(loop, source) : this.inPhi(loop, source);
    return counter && (!isStep || counter.step === editor.definition(tested)) ? counter : undefined;
  }

  private inPhi({ header, latch }: Loop, phi: Inst): Counter | undefined {
    const { editor } = this;
    if (editor.opcode(phi) !== Op.Phi || !header.block.code.includes(phi)) return undefined;
    const [first, next] = (editor.word(phi, 4) === latch.block.label ? [5, 3] : [3, 5]).map((i) => editor.word(phi, i));
    return editor.wordOf(next, 3) === editor.word(phi, 2) ? { first, step: editor.definition(next) } : undefined;
  }

  /** The variable must be set just before the loop, and changed in it by one store, in the block that branches back. */
  private inVariable({ header, latch }: Loop, load: Inst): Counter | undefined {
    const { editor, graph } = this;
    const variable = editor.word(load, 3);
    const isLocal = editor.opcodeOf(variable) === Op.Variable && editor.wordOf(variable, 3) === StorageClass.Function;
    if (!isLocal || this.isCopied(variable)) return undefined;
    const loads = new Set<Id>();
    const changes: [FlowNode, Inst][] = [];
    for (const node of graph.between(header, latch)) {
      for (const inst of node.block.code) {
        if (this.mayChange(inst, variable)) changes.push([node, inst]);
        else if (editor.opcode(inst) === Op.Load && editor.word(inst, 3) === variable) loads.add(editor.word(inst, 2));
      }
    }
    const setting = header.dominator?.block.code.findLast((inst) => this.mayChange(inst, variable)) ?? 0;
    if (changes.length !== 1 || editor.opcode(setting) !== Op.Store || !loads.has(editor.word(load, 2)))
      return undefined;
    const [[node, store]] = changes;
    const step = editor.definition(editor.word(store, 2));
    const isStep = node === latch && editor.opcode(store) === Op.Store && loads.has(editor.word(step, 3));
    return isStep ? { first: editor.word(setting, 2), step } : undefined;
  }

  private mayChange(inst: Inst, variable: Id): boolean {
    const { editor } = this;
    const opcode = editor.opcode(inst);
    if (opcode === Op.Store) return editor.word(inst, 1) === variable;
    return (
      (opcode === Op.FunctionCall || opcode === Op.ExtInst || opcode > Op.PtrDiff) &&
      editor.wordsFrom(inst, 1).includes(variable)
    );
  }

  /** Whether another pointer may lead to the variable. */
  private isCopied(variable: Id): boolean {
    const { editor } = this;
    if (this.copied === undefined) {
      this.copied = new Set();
      for (const { block } of this.graph.list) {
        for (const inst of block.code) {
          const opcode = editor.opcode(inst);
          if (opcode === Op.CopyObject || isAccessChain(opcode)) this.copied.add(editor.word(inst, 3));
        }
      }
    }
    return this.copied.has(variable);
  }
}
