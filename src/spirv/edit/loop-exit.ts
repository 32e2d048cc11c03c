/** Gives a loop an exit that every iteration passes. */

import { Op, StorageClass } from "../enums.generated.ts";
import { OperandKind } from "../grammar.ts";
import { OperandReader } from "../operands.ts";
import { Builder } from "./builder.ts";
import type { Editor, Id, Inst } from "./editor.ts";
import type { FlowGraph, FlowNode, Loop } from "./flow.ts";
import { bodyStart, branchesTo, terminatorOf } from "./functions.ts";

const UNJOINABLE = [Op.TypePointer, Op.TypeImage, Op.TypeSampler, Op.TypeSampledImage, Op.TypeAccelerationStructureKHR];
const REPEATABLE = [Op.AccessChain, Op.InBoundsAccessChain, Op.CopyObject, Op.Load];

/** The earliest block that every iteration passes and that chooses between the loop's merge block and going on. */
export function findExitTest(editor: Editor, graph: FlowGraph, { header, merge, latch }: Loop): FlowNode | undefined {
  let found: FlowNode | undefined;
  for (const node of merge.predecessors) {
    if (!graph.dominates(header, node) || !graph.dominates(node, latch)) continue;
    if (editor.opcode(terminatorOf(node.block)) !== Op.BranchConditional) continue;
    if (node.successors[0] !== node.successors[1] && (!found || node.place < found.place)) found = node;
  }
  return found;
}

/**
 * Turns the back edge into a choice that, as written, always goes on. The merge block must be reachable already.
 * Values that the code after the loop takes from its other exits are zero along the new one. `graph` lacks the new edge, which
 * matters to no other loop's new exit.
 */
export function addExitTest(editor: Editor, graph: FlowGraph, loop: Loop): void {
  const { header, merge, latch } = loop;
  const b = new Builder(editor);
  b.block = latch.block;
  b.block.code.pop();
  const { code } = merge.block;
  for (let i = 1, end = bodyStart(editor, merge.block); i < end; i++) {
    if (editor.opcode(code[i]) !== Op.Phi) continue;
    code[i] = editor.make(Op.Phi, [
      ...editor.wordsFrom(code[i], 1),
      b.zero(editor.word(code[i], 1)),
      latch.block.label,
    ]);
  }
  joinEscapingValues(b, graph, loop);
  b.emit(Op.BranchConditional, editor.types.boolean(true), header.block.label, merge.block.label);
}

function joinEscapingValues(b: Builder, graph: FlowGraph, { merge, latch }: Loop): void {
  const { editor } = b;
  const stranded = new Set<Id>();
  for (let node = merge.dominator; node && !graph.dominates(node, latch); node = node.dominator) {
    for (const inst of node.block.code) if (editor.resultType(inst) !== 0) stranded.add(editor.result(inst));
  }
  if (stranded.size === 0) return;
  const parents = [
    ...merge.predecessors,
    ...graph.unreachable.filter(({ block }) => branchesTo(editor, block, merge.block.label)),
  ];
  const phis: Inst[] = [];
  const copies: Inst[] = [];
  const joined = new Map<Id, Id>();
  const join = (id: Id): Id => {
    if (!stranded.has(id)) return id;
    const inst = editor.definition(id);
    let value = joined.get(id);
    if (value !== undefined) return value;
    const type = editor.typeOf(id);
    const isAddress =
      editor.opcodeOf(type) === Op.TypePointer && editor.wordOf(type, 2) === StorageClass.PhysicalStorageBuffer;
    if (isAddress || !UNJOINABLE.includes(editor.opcodeOf(type))) {
      const inputs = parents.flatMap(({ block }) => [id, block.label]);
      const phi = editor.makeValue(Op.Phi, type, [...inputs, b.zero(type), latch.block.label]);
      phis.push(phi);
      value = editor.result(phi);
      // If the merge block heads a loop, the value goes round that one unchanged.
      for (const [i, parent] of parents.entries())
        if (graph.dominates(merge, parent)) editor.setWord(phi, 3 + 2 * i, value);
    } else if (REPEATABLE.includes(editor.opcode(inst))) {
      // No phi may choose among these, so they are made again after the loop.
      const copy = editor.clone(inst);
      value = editor.result(copy);
      joined.set(id, value);
      const end = editor.opcode(inst) === Op.Load ? 4 : editor.wordCount(inst);
      for (let word = 3; word < end; word++) editor.setWord(copy, word, join(editor.word(inst, word)));
      copies.push(copy);
    } else {
      throw editor.error(inst, "unsupported/loop-exit", "this pointer or handle cannot leave its loop by a new exit");
    }
    joined.set(id, value);
    return value;
  };
  for (const [inst, word] of usesAfter(editor, graph, merge, stranded))
    editor.setWord(inst, word, join(editor.word(inst, word)));
  merge.block.code.splice(bodyStart(editor, merge.block), 0, ...copies);
  merge.block.code.splice(1, 0, ...phis);
}

/** The operands that read one of `ids` in a block that `start` dominates. A phi reads in the block that it names. */
function usesAfter(editor: Editor, graph: FlowGraph, start: FlowNode, ids: ReadonlySet<Id>): [Inst, number][] {
  const uses: [Inst, number][] = [];
  const words = editor.view();
  const sorted = Uint32Array.from(ids).sort();
  const [lowest, highest] = [sorted[0], sorted[sorted.length - 1]];
  const reader = new OperandReader(words, (id) => editor.definition(id));
  for (const node of graph.list) {
    for (const inst of node.block.code) {
      let word = editor.wordCount(inst) - 1;
      while (word > 0 && (words[inst + word] < lowest || words[inst + word] > highest)) word--;
      if (word === 0) continue;
      reader.start(inst);
      while (reader.next()) {
        if (reader.kind !== OperandKind.Id || !ids.has(words[reader.at])) continue;
        const place = editor.opcode(inst) === Op.Phi ? graph.find(words[reader.at + 1]) : node;
        if (place && graph.dominates(start, place)) uses.push([inst, reader.at - inst]);
      }
    }
  }
  return uses;
}
