import { LoopControl, Op, SelectionControl, StorageClass } from "../enums.generated.ts";
import { isTerminator } from "../opcodes.ts";
import type { Editor, Id, Inst } from "./editor.ts";
import { type Block, type Func, terminatorOf } from "./functions.ts";
import type { Interned } from "./interned.ts";
import { widerType, zeroOf } from "./zero.ts";

/** Writes code, and returns the id of its value if it has one. */
export type Writer<Parameters extends unknown[] = []> =
  ((...values: Parameters) => Id) | ((...values: Parameters) => void);

/** Appends structured code to a function. */
export class Builder {
  readonly types: Interned;
  readonly blocks: Block[] = [];
  /** OpVariable instructions that are yet to be put in the function's first block. */
  readonly locals: Inst[] = [];
  /** The block being written. */
  block: Block = { label: 0, code: [] };

  constructor(readonly editor: Editor) {
    this.types = editor.types;
  }

  /** The block before gets a new `code`: a list that was pushed to has room for seventeen more, and most are short. */
  startBlock(label: Id): void {
    this.block.code = this.block.code.slice();
    this.block = { label, code: [this.editor.make(Op.Label, [label])] };
    this.blocks.push(this.block);
  }

  add(inst: Inst): void {
    this.block.code.push(inst);
  }

  /** Adds a copy of the instruction, and returns the copy's result. */
  addCopy(inst: Inst): Id {
    const copy = this.editor.clone(inst);
    this.add(copy);
    return this.editor.result(copy);
  }

  /** Gives the result id of an instruction that is being replaced, if it has a value, to `value`. */
  defineAs(inst: Inst, value: Id): void {
    const { editor } = this;
    const type = editor.resultType(inst);
    if (type !== 0 && editor.opcodeOf(type) !== Op.TypeVoid) this.emit(Op.CopyObject, type, editor.result(inst), value);
  }

  /** An instruction with no result, or whose result id is among the operands. */
  emit(opcode: Op, ...operands: number[]): void {
    this.add(this.editor.make(opcode, operands));
  }

  /** An instruction with a result, which is returned. */
  op(opcode: Op, type: Id, ...operands: number[]): Id {
    const inst = this.editor.makeValue(opcode, type, operands);
    this.add(inst);
    return this.editor.word(inst, 2);
  }

  /** An operation whose result has the type of its first operand. */
  binary(opcode: Op, left: Id, right: Id): Id {
    return this.short(opcode, this.editor.typeOf(left), 2, left, right, 0);
  }

  /** A comparison or a logical operation on scalars. */
  test(opcode: Op, left: Id, right: Id): Id {
    return this.short(opcode, this.types.bool, 2, left, right, 0);
  }

  and(...conditions: Id[]): Id {
    return conditions.length === 0 ? this.types.boolean(true) : this.fold(Op.LogicalAnd, conditions);
  }

  or(...conditions: Id[]): Id {
    return conditions.length === 0 ? this.types.boolean(false) : this.fold(Op.LogicalOr, conditions);
  }

  /** Joins one or more values, from the left, by an operation whose result has their type. */
  fold(opcode: Op, values: readonly Id[]): Id {
    let all = values[0];
    for (let i = 1; i < values.length; i++) all = this.binary(opcode, all, values[i]);
    return all;
  }

  not(condition: Id): Id {
    return this.short(Op.LogicalNot, this.types.bool, 1, condition, 0, 0);
  }

  select(condition: Id, ifTrue: Id, ifFalse: Id): Id {
    return this.short(Op.Select, this.editor.typeOf(ifTrue), 3, condition, ifTrue, ifFalse);
  }

  /** An unsigned 32-bit constant. */
  word(value: number): Id {
    return this.types.word(value);
  }

  /** A component of a vector. */
  component(vector: Id, index: number): Id {
    return this.short(Op.CompositeExtract, this.editor.wordOf(this.editor.typeOf(vector), 2), 2, vector, index, 0);
  }

  vector(...components: Id[]): Id {
    const type = this.types.vector(this.editor.typeOf(components[0]), components.length);
    return components.length === 1 ? components[0] : this.op(Op.CompositeConstruct, type, ...components);
  }

  /** A pointer to a part, of type `type`, of what `base` points to. */
  chain(type: Id, base: Id, ...indices: Id[]): Id {
    const storage: StorageClass = this.editor.wordOf(this.editor.typeOf(base), 2);
    return this.op(Op.AccessChain, this.types.pointer(storage, type), base, ...indices);
  }

  load(pointer: Id): Id {
    return this.short(Op.Load, this.editor.wordOf(this.editor.typeOf(pointer), 3), 1, pointer, 0, 0);
  }

  store(pointer: Id, value: Id): void {
    this.emit(Op.Store, pointer, value);
  }

  /** A new Function variable. */
  local(type: Id, initializer?: Id): Id {
    const operands = initializer === undefined ? [StorageClass.Function] : [StorageClass.Function, initializer];
    const inst = this.editor.makeValue(Op.Variable, this.types.pointer(StorageClass.Function, type), operands);
    this.locals.push(inst);
    return this.editor.word(inst, 2);
  }

  call(fn: Id, ...values: Id[]): Id {
    return this.op(Op.FunctionCall, this.editor.wordOf(fn, 1), fn, ...values);
  }

  /** All-zero bits of any type that can be loaded from memory. For no type (0), no value (0). */
  zero(type: Id): Id {
    return type === 0 ? 0 : zeroOf(this, type);
  }

  /** `body` may end with a return. */
  ifThen(condition: Id, body: () => void): void {
    const start = this.editor.newId();
    const merge = this.editor.newId();
    this.emit(Op.SelectionMerge, merge, SelectionControl.None);
    this.emit(Op.BranchConditional, condition, start, merge);
    this.startBlock(start);
    body();
    if (!isTerminator(this.editor.opcode(terminatorOf(this.block)))) this.emit(Op.Branch, merge);
    this.startBlock(merge);
  }

  /** The value of `body` where the condition holds, and elsewhere `otherwise`, which is already computed. */
  valueIf(condition: Id, otherwise: Id, body: () => Id): Id {
    const skipped = this.block.label;
    let value = 0;
    let taken = 0;
    this.ifThen(condition, () => {
      value = body();
      taken = this.block.label;
    });
    return this.op(Op.Phi, this.editor.typeOf(otherwise), value, taken, otherwise, skipped);
  }

  /** The value of whichever arm runs. With no type (0) or a void one, the arms' values are ignored and 0 is returned. */
  ifElse(condition: Id, type: Id, ifTrue: Writer, ifFalse: Writer): Id {
    const { editor } = this;
    const hasValue = type !== 0 && editor.opcodeOf(type) !== Op.TypeVoid;
    const values = this.choose(
      condition,
      hasValue ? [type] : [],
      () => [ifTrue() ?? 0],
      () => [ifFalse() ?? 0],
    );
    return hasValue ? values[0] : 0;
  }

  /** As `ifElse`, with a value for each of `types`. */
  choose(condition: Id, types: readonly Id[], ifTrue: () => Id[], ifFalse: () => Id[]): Id[] {
    const { editor } = this;
    // An arm may add the capability that makes a wider type needless, so this is decided first.
    const wider = types.map((type) => widerType(editor, type));
    const first = editor.newId();
    const second = editor.newId();
    const merge = editor.newId();
    this.emit(Op.SelectionMerge, merge, SelectionControl.None);
    this.emit(Op.BranchConditional, condition, first, second);
    const p = this.writeArm(first, merge, wider, ifTrue);
    const fromFirst = this.block.label;
    const q = this.writeArm(second, merge, wider, ifFalse);
    const fromSecond = this.block.label;
    this.startBlock(merge);
    const values: Id[] = [];
    for (let i = 0; i < types.length; i++)
      values.push(this.op(Op.Phi, wider[i]?.type ?? types[i], p[i], fromFirst, q[i], fromSecond));
    for (let i = 0; i < types.length; i++) {
      const wide = wider[i];
      if (wide) values[i] = this.op(wide.convert, types[i], values[i]);
    }
    return values;
  }

  /**
   * Runs `body` while `goesOn`, which must not branch, gives true. Both get the values that the loop carries, and `body`
   * returns their next ones. The result is the last. Drivers are asked not to unroll it.
   */
  loop(initial: readonly Id[], goesOn: (values: Id[]) => Id, body: (values: Id[]) => Id[]): Id[] {
    const { editor } = this;
    const before = this.block.label;
    const header = editor.newId();
    const start = editor.newId();
    const latch = editor.newId();
    const merge = editor.newId();
    this.emit(Op.Branch, header);
    this.startBlock(header);
    const values = initial.map((value) => this.op(Op.Phi, editor.typeOf(value), value, before, 0, latch));
    const condition = goesOn(values);
    this.emit(Op.LoopMerge, merge, latch, LoopControl.DontUnroll);
    this.emit(Op.BranchConditional, condition, start, merge);
    this.startBlock(start);
    const next = body(values);
    for (let i = 0; i < values.length; i++) editor.setWord(editor.definition(values[i]), 5, next[i]);
    this.emit(Op.Branch, latch);
    this.startBlock(latch);
    this.emit(Op.Branch, header);
    this.startBlock(merge);
    return values;
  }

  /** Makes what was written the body of `fn`. */
  finish(fn: Func): void {
    const [first] = this.blocks;
    if (this.locals.length > 0) first.code = [first.code[0], ...this.locals, ...first.code.slice(1)];
    fn.blocks = this.blocks;
  }

  private writeArm(label: Id, merge: Id, wider: readonly ReturnType<typeof widerType>[], arm: () => Id[]): Id[] {
    this.startBlock(label);
    const values = [...arm()];
    for (let i = 0; i < wider.length; i++) {
      const wide = wider[i];
      if (wide) values[i] = this.op(wide.convert, wide.type, values[i]);
    }
    this.emit(Op.Branch, merge);
    return values;
  }

  private short(opcode: Op, type: Id, count: number, first: number, second: number, third: number): Id {
    const inst = this.editor.makeShort(opcode, type, count, first, second, third);
    this.add(inst);
    return this.editor.word(inst, 2);
  }
}

/** Adds a function to the module. What `body` returns is its result, unless `returnType` is void. */
export function defineFunction(
  editor: Editor,
  name: string,
  returnType: Id,
  parameterTypes: readonly Id[],
  body: Writer<[Builder, ...Id[]]>,
): Id {
  const type = editor.types.type(Op.TypeFunction, returnType, ...parameterTypes);
  const start = editor.makeValue(Op.Function, returnType, [0, type]);
  const parameters = parameterTypes.map((parameter) => editor.makeValue(Op.FunctionParameter, parameter, []));
  const fn: Func = {
    id: editor.result(start),
    head: [start, ...parameters],
    blocks: [],
    tail: [editor.make(Op.FunctionEnd, [])],
  };
  const b = new Builder(editor);
  b.startBlock(editor.newId());
  const value = body(b, ...parameters.map((inst) => editor.result(inst)));
  if (editor.opcodeOf(returnType) === Op.TypeVoid) b.emit(Op.Return);
  else b.emit(Op.ReturnValue, value ?? 0);
  b.finish(fn);
  editor.functions.push(fn);
  editor.setName(fn.id, name);
  return fn.id;
}
