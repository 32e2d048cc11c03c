/** Stop mode: a bad read ends the invocation, through all its callers, where no other invocation can be waiting for it. */

import type { Builder } from "../spirv/edit/builder.ts";
import type { Editor, Id, Inst } from "../spirv/edit/editor.ts";
import { FlowGraph } from "../spirv/edit/flow.ts";
import { type Block, type Func, markStart } from "../spirv/edit/functions.ts";
import { type Replacement, rewriteFunction } from "../spirv/edit/rewrite.ts";
import { ExecutionModel, Op, StorageClass } from "../spirv/enums.generated.ts";
import { opcodeName } from "../spirv/grammar.ts";
import { isAtomic } from "../spirv/opcodes.ts";
import type { Entry, GuardContext } from "./context.ts";

/** Instructions that other invocations take part in. */
const COLLECTIVE =
  /ControlBarrier|Group|Subgroup|Cooperative|DPd|Fwidth|ImplicitLod|QueryLod|Footprint|Interlock|Reorder/;
const WITH_GROUP_OUTPUT = [
  ExecutionModel.TaskEXT,
  ExecutionModel.MeshEXT,
  ExecutionModel.TaskNV,
  ExecutionModel.MeshNV,
];

export function returnZero(b: Builder, fn: Func): void {
  const type = b.editor.wordOf(fn.id, 1);
  if (b.editor.opcodeOf(type) === Op.TypeVoid) b.emit(Op.Return);
  else b.emit(Op.ReturnValue, b.zero(type));
}

export class Stops {
  /** The functions of entry points that cannot stop. */
  private readonly bound = new Set<Func>();
  /** The instructions that may tell the invocation to stop. */
  private readonly points = new Set<Inst>();
  private readonly sources = new Set<Func>();

  constructor(private readonly cx: GuardContext) {
    for (const entry of cx.options.stop ? cx.entries : []) {
      if (isCollective(cx.editor, entry)) for (const fn of entry.reaches) this.bound.add(fn);
    }
  }

  canStop(fn: Func): boolean {
    return this.cx.options.stop === true && !this.bound.has(fn);
  }

  stopIf(b: Builder, fn: Func, condition: Id): void {
    b.store(this.cx.hasStopped, b.or(b.load(this.cx.hasStopped), condition));
    this.points.add(b.block.code[b.block.code.length - 1]);
    this.sources.add(fn);
  }

  /** Adds the returns, once all sites are rewritten. */
  unwind(): void {
    const { editor, calls } = this.cx;
    const stopping = calls.withCallers(this.sources);
    const ids = new Set([...stopping].map((fn) => fn.id));
    const isPoint = (inst: Inst): boolean =>
      this.points.has(inst) || (editor.opcode(inst) === Op.FunctionCall && ids.has(editor.word(inst, 3)));
    for (const fn of stopping) this.unwindFunction(fn, isPoint);
  }

  private unwindFunction(fn: Func, isPoint: (inst: Inst) => boolean): void {
    const { editor, entries } = this.cx;
    const isFragment = entries.some((entry) => entry.fn === fn && entry.model === ExecutionModel.Fragment);
    const leave = (b: Builder): void =>
      b.ifThen(b.load(this.cx.hasStopped), () => (isFragment ? b.emit(Op.Kill) : returnZero(b, fn)));
    const replacements = new Map<Inst, Replacement>();
    // No return may leave a loop's continue construct. The rest of it runs without effect, and the return comes after.
    const graph = new FlowGraph(editor, fn);
    const continuing = new Set<Block>();
    const exits = new Set<Block>();
    for (const node of graph.list) {
      const loop = graph.loopAt(node);
      if (!loop || loop.continueTarget === loop.header) continue;
      const blocks = graph.between(loop.continueTarget, loop.latch).map(({ block }) => block);
      if (!blocks.some(({ code }) => code.some(isPoint))) continue;
      for (const block of blocks) continuing.add(block);
      exits.add(loop.header.block).add(loop.merge.block);
    }
    for (const { block, rank } of graph.list) {
      if (rank < 0) continue;
      for (const inst of block.code) {
        if (continuing.has(block)) {
          if (hasEffect(editor, inst)) replacements.set(inst, (b) => this.unlessStopped(b, inst));
        } else if (isPoint(inst)) {
          replacements.set(inst, (b) => {
            b.add(inst);
            leave(b);
          });
        }
      }
      if (exits.has(block) && !continuing.has(block)) replacements.set(markStart(editor, block), leave);
    }
    rewriteFunction(editor, fn, replacements);
  }

  private unlessStopped(b: Builder, inst: Inst): void {
    const { editor } = b;
    const type = editor.resultType(inst);
    const run = (): Id => b.addCopy(inst);
    const hasValue = type !== 0 && editor.opcodeOf(type) !== Op.TypeVoid;
    b.defineAs(
      inst,
      b.ifElse(b.load(this.cx.hasStopped), type, () => b.zero(hasValue ? type : 0), run),
    );
  }
}

function isCollective(editor: Editor, entry: Entry): boolean {
  const opcodes = new Set<Op>();
  for (const fn of entry.reaches)
    for (const { code } of fn.blocks) for (const inst of code) opcodes.add(editor.opcode(inst));
  return WITH_GROUP_OUTPUT.includes(entry.model) || [...opcodes].some((opcode) => COLLECTIVE.test(opcodeName(opcode)));
}

function hasEffect(editor: Editor, inst: Inst): boolean {
  const opcode = editor.opcode(inst);
  if (opcode === Op.Store) {
    const storage = editor.wordOf(editor.typeOf(editor.word(inst, 1)), 2);
    return storage !== StorageClass.Function && storage !== StorageClass.Private;
  }
  if (opcode === Op.FunctionCall) {
    // The guards' own functions that give a verdict must still run.
    return editor.word(inst, 3) < editor.module.bound || editor.opcodeOf(editor.word(inst, 1)) === Op.TypeVoid;
  }
  return isAtomic(opcode) || /ImageWrite|Emit|EndPrim|Trace|Execute|ReportInter/.test(opcodeName(opcode));
}
