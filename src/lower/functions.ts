import { Op, StorageClass } from "../spirv/enums.generated.ts";
import { functionHasLines } from "../spirv/locate.ts";
import type { Lowering } from "./context.ts";
import { type Block, type FunctionGraph, readFunction } from "./function-graph.ts";
import { Target } from "./pointer.ts";

const MAX_CALL_DEPTH = 256;

/** The functions of a module, each read once, and what they write. */
export class Functions {
  /** Ids of the functions being lowered, outermost first. */
  readonly callStack: number[] = [];
  private readonly graphs = new Map<number, FunctionGraph>();
  private readonly withLines = new Map<number, boolean>();
  /** By header: what the pointers that its loop writes through are derived from. */
  private readonly loopRoots = new Map<Block, ReadonlySet<number>>();
  private readonly globalsWritten = new Map<number, ReadonlySet<number>>();

  constructor(private readonly cx: Lowering) {}

  graph(id: number): FunctionGraph {
    let graph = this.graphs.get(id);
    if (!graph) {
      graph = readFunction(this.cx, id);
      this.graphs.set(id, graph);
    }
    return graph;
  }

  enter(id: number): void {
    const { cx, callStack } = this;
    if (callStack.includes(id)) cx.fail("invalid/recursion", `${cx.name(id)} calls itself, which shaders may not`);
    if (callStack.push(id) > MAX_CALL_DEPTH) cx.fail("limit/nesting", `calls nest more than ${MAX_CALL_DEPTH} deep`);
  }

  /** Whether the latest call leads from a function with source lines into one without. */
  losesLines(): boolean {
    const [caller, callee] = this.callStack.slice(-2);
    return callee !== undefined && this.hasLines(caller) && !this.hasLines(callee);
  }

  private hasLines(id: number): boolean {
    const found = this.withLines.get(id) ?? functionHasLines(this.cx.module, id);
    this.withLines.set(id, found);
    return found;
  }

  /** The slots of every variable that the loop at `header` or its callees may write, but for those scoped within it. */
  slotsWrittenIn(graph: FunctionGraph, header: Block): number[] {
    const { cx } = this;
    const variables = new Set<number>();
    const slots: number[] = [];
    for (const root of this.loopRoots.get(header) ?? this.rootsWrittenIn(graph, header.index, header.loopEnd)) {
      const pointer = (this.isGlobal(root) ? cx.operand(root) : cx.known(root))?.pointer;
      if (pointer?.target !== Target.Slots || !pointer.variable || variables.has(pointer.variable.id)) continue;
      const { id, firstSlot, type } = pointer.variable;
      variables.add(id);
      for (let i = 0; i < type.parts; i++) slots.push(firstSlot + i);
    }
    cx.spend(slots.length);
    return slots;
  }

  /** Notes those of each loop on the way, so that a nest of loops is searched once. */
  private rootsWrittenIn({ order, scopeStarts }: FunctionGraph, first: number, last: number): ReadonlySet<number> {
    const all = new Set<number>();
    const open = [{ start: first, end: -1, roots: all }];
    const add = (root: number): void => {
      const { start, roots } = open[open.length - 1];
      if (root !== 0 && (scopeStarts.get(root) ?? -1) < start) roots.add(root);
    };
    for (let index = first; index <= last; index++) {
      const block = order[index];
      if (block.loopEnd >= 0) {
        const roots = new Set<number>();
        open.push({ start: index, end: block.loopEnd, roots });
        this.loopRoots.set(block, roots);
      }
      this.cx.spend(1 + block.written.length);
      for (const id of block.written) add(this.rootOf(id));
      for (const callee of block.callees) for (const root of this.globalsWrittenBy(callee)) add(root);
      while (open[open.length - 1].end === index) {
        const [{ roots }] = open.splice(-1);
        this.cx.spend(roots.size);
        for (const root of roots) add(root);
      }
    }
    return all;
  }

  private globalsWrittenBy(id: number): ReadonlySet<number> {
    let globals = this.globalsWritten.get(id);
    if (!globals) {
      this.enter(id);
      const graph = this.graph(id);
      globals = new Set(
        [...this.rootsWrittenIn(graph, 0, graph.order.length - 1)].filter((root) => this.isGlobal(root)),
      );
      this.callStack.pop();
      this.globalsWritten.set(id, globals);
    }
    this.cx.spend(globals.size);
    return globals;
  }

  private isGlobal(id: number): boolean {
    return this.cx.module.definitions[id] < this.cx.module.firstFunction;
  }

  /** The function, private or output variable, or the parameter, that a pointer is derived from; or 0. */
  private rootOf(pointer: number): number {
    const { words, module } = this.cx;
    for (let id = pointer; ; this.cx.spend(1)) {
      const at = module.definitions[id] ?? 0;
      const opcode: Op = at === 0 ? Op.Nop : words[at] & 0xffff;
      if (opcode === Op.FunctionParameter) return id;
      if (opcode === Op.Variable) return IN_SLOTS.includes(words[at + 3]) || !this.isGlobal(id) ? id : 0;
      if (!DERIVES_POINTER.includes(opcode)) return 0;
      id = words[at + 3];
    }
  }
}

const IN_SLOTS = [StorageClass.Private, StorageClass.Output];
const DERIVES_POINTER = [
  Op.AccessChain,
  Op.InBoundsAccessChain,
  Op.PtrAccessChain,
  Op.InBoundsPtrAccessChain,
  Op.CopyObject,
  Op.CopyLogical,
  Op.ExpectKHR,
];
