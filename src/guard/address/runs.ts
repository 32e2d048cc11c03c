/**
 * Gathers a block's accesses into runs that one check can serve. Drivers inline every call, so a slow path is shared
 * only by sites that reach it at one place. A run's addresses are therefore all computed before its first access,
 * by moving up the code that computes them. That code may read variables, as unoptimized shaders do throughout.
 */

import type { Editor, Id, Inst } from "../../spirv/edit/editor.ts";
import type { Block } from "../../spirv/edit/functions.ts";
import { Decoration, Glsl, Op, StorageClass } from "../../spirv/enums.generated.ts";
import { isAtomic } from "../../spirv/opcodes.ts";
import { isAccessChain } from "../opcodes.ts";
import { type Access, inputsOf } from "./accesses.ts";

const MAX_DEPTH = 24;

/** What a store may change, beside a function's own variable, which goes by its id. */
enum Memory {
  /** Nothing changes it. */
  Constant = -1,
  /** Private variables and what parameters point to. */
  Outer = -2,
  /** Others may change it, so loads from it stay where they are. */
  Shared = -3,
}

export interface Run {
  readonly accesses: Access[];
  /** For each access. Equal keys mean equal roots. */
  readonly rootKeys: string[];
  /** How many of the accesses come before any write that another invocation or pointer could see. */
  beforeWrites: number;
}

/** Reorders `block.code`. The instructions in `fixed` have checks of their own, and stay in place. */
export function gatherRuns(
  editor: Editor,
  block: Block,
  accesses: ReadonlyMap<Inst, Access>,
  fixed: ReadonlySet<Inst>,
  longest: number,
): Run[] {
  const mover = new Mover(editor, fixed);
  const runs: Run[] = [];
  let run: Run | undefined;
  for (const inst of block.code) {
    const access = accesses.get(inst);
    if (access) {
      if (!run || run.accesses.length === longest || !mover.raise(inputsOf(access))) {
        mover.settle();
        run = { accesses: [], rootKeys: [], beforeWrites: 0 };
        runs.push(run);
      }
      run.accesses.push(access);
      if (!mover.hasWritten) run.beforeWrites++;
      run.rootKeys.push(mover.keyOf(access.root, 0));
    }
    if (!mover.pass(inst)) run = undefined;
  }
  mover.settle();
  block.code = mover.settled;
  return runs;
}

class Mover {
  /** The code before the run's first access. */
  readonly settled: Inst[] = [];
  /** Whether there was an atomic, or a store to shared memory, since then. */
  hasWritten = false;
  /** The code from there on, in order. */
  private readonly pending = new Set<Inst>();
  private readonly lastStores = new Map<number, Inst>();
  /** For each load in the block that may move: the store or call that last changed its memory, or 0. */
  private readonly sources = new Map<Inst, Inst>();
  private readonly keys = new Map<Id, string>();
  private lastCall: Inst = 0;

  constructor(
    private readonly editor: Editor,
    private readonly fixed: ReadonlySet<Inst>,
  ) {}

  settle(): void {
    for (const inst of this.pending) this.settled.push(inst);
    this.pending.clear();
    this.hasWritten = false;
  }

  /** Takes the next instruction, and tells whether a run may go on past it. */
  pass(inst: Inst): boolean {
    const { editor } = this;
    const opcode = editor.opcode(inst);
    this.pending.add(inst);
    if (opcode === Op.Load) {
      const memory = this.memoryOf(editor.word(inst, 3));
      const isPlain = editor.wordCount(inst) === 4 && memory !== Memory.Shared && !this.fixed.has(inst);
      if (isPlain)
        this.sources.set(inst, memory === Memory.Constant ? 0 : (this.lastStores.get(memory) ?? this.lastCall));
    } else if (opcode === Op.Store) {
      const memory = this.memoryOf(editor.word(inst, 1));
      this.lastStores.set(memory, inst);
      this.hasWritten ||= memory === Memory.Shared;
    } else if (isAtomic(opcode)) {
      this.hasWritten = true;
    } else if (this.hasOtherEffects(inst, opcode)) {
      this.lastStores.clear();
      this.lastCall = inst;
      return false;
    }
    return true;
  }

  /** Moves what computes these values before the run, or leaves all as it is and returns false. */
  raise(values: readonly Id[]): boolean {
    const moved = new Set<Inst>();
    if (!values.every((id) => this.collect(id, moved, 0))) return false;
    for (const inst of moved) {
      this.pending.delete(inst);
      const stored = this.storedValue(inst);
      const { editor } = this;
      this.settled.push(
        stored ? editor.make(Op.CopyObject, [editor.word(inst, 1), editor.word(inst, 2), stored]) : inst,
      );
    }
    return true;
  }

  keyOf(id: Id, depth: number): string {
    let key = this.keys.get(id);
    if (key !== undefined) return key;
    const { editor } = this;
    const inst = editor.definition(id);
    const opcode = editor.opcode(inst);
    const source = this.sources.get(inst);
    const copied = opcode === Op.CopyObject ? editor.word(inst, 3) : this.storedValue(inst);
    if (depth > MAX_DEPTH || this.fixed.has(inst)) key = `${id}`;
    else if (copied) key = this.keyOf(copied, depth + 1);
    else if (source !== undefined) key = `${this.keyOf(editor.word(inst, 3), depth + 1)}@${source}`;
    else if (isAccessChain(opcode) || opcode === Op.ConvertUToPtr || opcode === Op.Bitcast) {
      key = `(${opcode} ${editor.word(inst, 1)} ${editor.wordsFrom(inst, 3).map((part) => this.keyOf(part, depth + 1))})`;
    } else key = `${id}`;
    if (key.length > 256) key = `${id}`;
    this.keys.set(id, key);
    return key;
  }

  private collect(id: Id, moved: Set<Inst>, depth: number): boolean {
    const { editor } = this;
    const inst = editor.definition(id);
    if (!this.pending.has(inst) || moved.has(inst)) return true;
    const inputs = depth > MAX_DEPTH || this.fixed.has(inst) ? undefined : this.inputsIfMovable(inst);
    if (!inputs?.every((input) => this.collect(input, moved, depth + 1))) return false;
    moved.add(inst);
    return true;
  }

  private inputsIfMovable(inst: Inst): Id[] | undefined {
    const { editor } = this;
    const opcode = editor.opcode(inst);
    if (opcode === Op.Load) {
      const stored = this.storedValue(inst);
      if (stored) return [stored];
      const source = this.sources.get(inst);
      return source === undefined || this.pending.has(source) ? undefined : [editor.word(inst, 3)];
    }
    if (opcode === Op.CompositeExtract) return [editor.word(inst, 3)];
    return isPure(opcode) ? editor.wordsFrom(inst, 3) : undefined;
  }

  /** What a load gives, if a store in this block wrote through the same pointer; or 0. */
  private storedValue(load: Inst): Id {
    const { editor } = this;
    const store = this.sources.get(load) ?? 0;
    const isSame = editor.opcode(store) === Op.Store && editor.word(store, 1) === editor.word(load, 3);
    return isSame && !this.fixed.has(store) ? editor.word(store, 2) : 0;
  }

  private memoryOf(pointer: Id): number {
    const { editor } = this;
    const storage: StorageClass = editor.wordOf(editor.typeOf(pointer), 2);
    if (storage === StorageClass.PushConstant) return Memory.Constant;
    let base = pointer;
    for (let depth = 0; isAccessChain(editor.opcodeOf(base)) || editor.opcodeOf(base) === Op.CopyObject; depth++) {
      if (depth > MAX_DEPTH) return Memory.Shared;
      base = editor.wordOf(base, 3);
    }
    const isVariable = editor.opcodeOf(base) === Op.Variable;
    if (storage === StorageClass.Function && isVariable) return base;
    if (storage === StorageClass.Function || storage === StorageClass.Private) return Memory.Outer;
    const { declarations } = editor;
    const isBlock = declarations.has(editor.wordOf(editor.typeOf(base), 3), Decoration.Block);
    const isConstant = storage === StorageClass.Input || (storage === StorageClass.Uniform && isBlock);
    return isConstant && isVariable && !declarations.has(base, Decoration.Volatile) ? Memory.Constant : Memory.Shared;
  }

  /** Whether the instruction may write a variable in a way that is not followed here, or end the invocation. */
  private hasOtherEffects(inst: Inst, opcode: Op): boolean {
    if (opcode === Op.ExtInst) return [Glsl.Modf, Glsl.Frexp].includes(this.editor.word(inst, 4));
    if (opcode === Op.Line || opcode === Op.NoLine) return false;
    return opcode === Op.FunctionCall || opcode > Op.PtrDiff || this.editor.resultType(inst) === 0;
  }
}

/** Instructions with no effect whose operands are all ids. */
function isPure(opcode: Op): boolean {
  return (
    isAccessChain(opcode) ||
    opcode === Op.CopyObject ||
    opcode === Op.CompositeConstruct ||
    (opcode >= Op.ConvertFToU && opcode <= Op.ConvertUToPtr) ||
    (opcode >= Op.Bitcast && opcode <= Op.BitCount)
  );
}
