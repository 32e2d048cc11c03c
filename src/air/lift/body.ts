/**
 * Writes a function's constructs in place of a call. Phis are variables, which each edge stores to. Flags can put a
 * use where its definition no longer dominates it; the value then goes through a variable too.
 */
import type { Id } from "../../spirv/edit/editor.ts";
import { type Block, mergeOf } from "../../spirv/edit/functions.ts";
import { LoopControl, Op, SelectionControl } from "../../spirv/enums.generated.ts";
import { type Constant, type Instruction, type LlvmValue, Opcode, ValueKind } from "../bitcode/module.ts";
import { I32, type Type, TypeKind, VOID } from "../bitcode/types.ts";
import { mapIds, pack, packedTypes, unpack } from "./composites.ts";
import { constantValue, integer } from "./constants.ts";
import type { Lifting } from "./context.ts";
import { copyBytes } from "./copies.ts";
import type { Frame } from "./frames.ts";
import { liftInstruction } from "./instruction.ts";
import { compareIntegers, Predicate, resize } from "./integers.ts";
import { DISPATCHER, type Edge } from "./loops.ts";
import { regionStart } from "./pointers.ts";
import { type Construct, type Jump, JumpKind, type Place } from "./structure.ts";
import { compositeValue, NO_PARTS, type Value } from "./values.ts";

/** The Metal writer takes 512. */
const MAX_NESTING = 500;
/** Of the constructs being written, nested or not. */
const MAX_RECURSION = 1000;
/** SPIR-V allows 16,383. */
const MAX_CASES = 16000;

interface Definition {
  value: Value;
  block: Block;
  /** In the dominator tree. */
  node: number;
  /** The variables that carry its ids to where it does not dominate. */
  carriers: Map<Id, Id> | undefined;
}

interface OpenLoop {
  merge: Id;
  latch: Id;
  /** The dominator tree's nodes that break. */
  breaks: number[];
}

export class Body {
  private readonly definitions: Definition[] = [];
  /** By the slot of a phi; the result's come last. */
  private readonly variables: Id[][] = [];
  private readonly flags = new Map<Place, Id>();
  private readonly phiInputs = new Map<Instruction, Map<number, LlvmValue>>();
  private selector = 0;
  private loop: OpenLoop | undefined;
  /** False once the block at hand has its terminator. */
  private isOpen = true;
  private readonly returnCount: number;

  constructor(
    private readonly cx: Lifting,
    readonly frame: Frame,
  ) {
    const exit = frame.shape.order.find(({ block }) => block === frame.fn.blocks.length);
    this.returnCount = exit?.incoming.length ?? 0;
  }

  /** Returns the function's result. */
  write(args: readonly Value[]): Value {
    const { cx, frame } = this;
    const { fn } = frame;
    const { frame: caller, instruction } = cx;
    cx.frame = frame;
    for (const { slot, type, copied } of fn.parameters) {
      const own = copied && regionStart(type, frame.regions[slot]);
      if (own) copyBytes(cx, own, args[slot], copied.size, copied.alignment);
      this.define(slot, own ?? args[slot]);
    }
    this.construct(frame.shape.root);
    const result = this.result();
    cx.frame = caller;
    cx.instruction = instruction;
    return result;
  }

  operand(operand: LlvmValue): Value {
    if (operand.kind === ValueKind.Instruction || operand.kind === ValueKind.Argument) return this.reach(operand.slot);
    return constantValue(this.cx, operand);
  }

  /** Ends the invocation. The code that follows stays reachable in form, so that nothing need know. */
  stop(): void {
    const { b } = this.cx;
    b.ifThen(b.types.boolean(true), () => b.emit(Op.Return));
  }

  private result(): Value {
    const { returnType, slotCount } = this.frame.fn;
    if (returnType.kind === TypeKind.Void) return compositeValue(VOID, NO_PARTS);
    return this.returnCount === 1 ? this.reach(slotCount) : this.loadVariables(slotCount, returnType);
  }

  private define(slot: number, value: Value): void {
    const { b, dominators } = this.cx;
    this.definitions[slot] = { value, block: b.block, node: dominators.current, carriers: undefined };
  }

  private reach(slot: number): Value {
    const { cx } = this;
    const { b, editor } = cx;
    const definition = this.definitions[slot] ?? cx.invalid("a value is used before it is defined");
    if (cx.dominators.dominatesCurrent(definition.node)) return definition.value;
    definition.carriers ??= new Map();
    const { carriers, block } = definition;
    return mapIds(definition.value, (id) => {
      cx.spend(1);
      if (cx.isConstant(id)) return id;
      let variable = carriers.get(id);
      if (variable === undefined) {
        variable = b.local(editor.typeOf(id));
        carriers.set(id, variable);
        block.code.splice(mergeOf(editor, block) ? -2 : -1, 0, editor.make(Op.Store, [variable, id]));
      }
      return b.load(variable);
    });
  }

  private variablesOf(slot: number, type: Type): Id[] {
    const { cx } = this;
    this.variables[slot] ??= packedTypes(cx, type, this.frame.facts[slot]).map((part) => cx.b.local(part));
    return this.variables[slot];
  }

  private storeVariables(slot: number, value: Value): void {
    const { cx } = this;
    const ids = pack(cx, value, this.frame.facts[slot]);
    for (const [i, variable] of this.variablesOf(slot, value.type).entries()) cx.b.store(variable, ids[i]);
  }

  private loadVariables(slot: number, type: Type): Value {
    const { cx } = this;
    const ids = this.variablesOf(slot, type).map((variable) => cx.b.load(variable));
    return unpack(type, this.frame.facts[slot], ids);
  }

  private flag(place: Place): Id {
    const { b } = this.cx;
    const flag = this.flags.get(place) ?? b.local(b.types.bool);
    this.flags.set(place, flag);
    return flag;
  }

  private setFlag(place: Place, value: boolean): void {
    const { b } = this.cx;
    if (place.hasFlag) b.store(this.flag(place), b.types.boolean(value));
  }

  private construct(construct: Construct): void {
    const { cx } = this;
    if (++cx.recursion > MAX_RECURSION) this.tooDeep();
    for (const follower of construct.followers) this.setFlag(follower, false);
    if (construct.body) this.writeLoop(construct, construct.body);
    else if (construct.node.block === DISPATCHER) this.dispatch(construct.jumps);
    else this.writeBlock(construct);
    for (const follower of construct.followers) {
      if (follower.hasFlag) this.ifElse(cx.b.load(this.flag(follower)), () => this.construct(follower));
      else this.construct(follower);
    }
    cx.recursion--;
  }

  private tooDeep(): never {
    return this.cx.fail("limit/nesting", `with calls inlined, its control flow nests more than ${MAX_NESTING} deep`);
  }

  private writeBlock({ node, jumps }: Construct): void {
    const { cx, frame } = this;
    for (const instruction of frame.fn.blocks[node.block] ?? []) {
      const { opcode, slot, type, operands } = instruction;
      cx.moveTo(instruction);
      if (opcode === Opcode.Phi) {
        this.define(slot, this.loadVariables(slot, type));
      } else if (opcode < Opcode.Br) {
        this.define(slot, liftInstruction(cx, this, instruction));
      } else if (opcode === Opcode.Unreachable) {
        this.stop();
      } else if (jumps.length > 1 && opcode === Opcode.Switch) {
        this.writeSwitch(instruction, jumps);
      } else if (jumps.length > 1) {
        this.ifElse(
          this.operand(operands[0]).id,
          () => this.jump(jumps[0]),
          () => this.jump(jumps[1]),
        );
      } else {
        if (opcode === Opcode.Ret && operands.length > 0) {
          if (this.returnCount === 1) this.define(frame.fn.slotCount, this.operand(operands[0]));
          else this.storeVariables(frame.fn.slotCount, this.operand(operands[0]));
        }
        this.jump(jumps[0]);
      }
    }
  }

  private jump({ edge, kind, place }: Jump): void {
    const { cx } = this;
    if (edge.from.block !== DISPATCHER) this.leaveAlong(edge);
    if (kind === JumpKind.Arm) this.construct(place as Construct);
    else if (kind === JumpKind.Continue) this.branch((this.loop as OpenLoop).latch);
    else this.setFlag(place, true);
    if (kind === JumpKind.Break) this.leaveLoop();
    cx.spend(1);
  }

  private leaveAlong({ from, target, to }: Edge): void {
    const { cx } = this;
    const { b } = cx;
    for (const phi of this.frame.fn.blocks[target.block] ?? []) {
      if (phi.opcode !== Opcode.Phi) break;
      cx.instruction = phi;
      const inputs = this.phiInputs.get(phi) ?? new Map(phi.indices.map((block, i) => [block, phi.operands[i]]));
      this.phiInputs.set(phi, inputs);
      this.storeVariables(phi.slot, this.operand(inputs.get(from.block) ?? cx.invalid("it lacks a predecessor")));
    }
    if (to === target) return;
    this.selector ||= b.local(b.types.u32);
    b.store(this.selector, b.word(target.block));
  }

  private branch(label: Id): void {
    this.cx.b.emit(Op.Branch, label);
    this.isOpen = false;
  }

  private leaveLoop(): void {
    const { merge, breaks } = this.loop as OpenLoop;
    breaks.push(this.cx.dominators.current);
    this.branch(merge);
  }

  /** Starts the block that the given nodes of the dominator tree branch to. */
  private start(label: Id, sources: readonly number[]): void {
    const { b, dominators } = this.cx;
    b.startBlock(label);
    this.isOpen = sources.length > 0;
    if (this.isOpen) dominators.enterChildOf(dominators.commonDominator(sources));
    else b.emit(Op.Unreachable);
  }

  /** Writes the arms of the selection whose header has just been ended. */
  private arms(merge: Id, labels: readonly Id[], write: (arm: number) => void): void {
    const { cx } = this;
    const header = cx.dominators.current;
    const ends: number[] = [];
    if (++cx.nesting > MAX_NESTING) this.tooDeep();
    for (const [arm, label] of labels.entries()) {
      if (label === merge) {
        ends.push(header);
        continue;
      }
      this.start(label, [header]);
      write(arm);
      if (!this.isOpen) continue;
      ends.push(cx.dominators.current);
      this.branch(merge);
    }
    cx.nesting--;
    this.start(merge, ends);
  }

  private ifElse(condition: Id, ifTrue: () => void, ifFalse?: () => void): void {
    const { b, editor } = this.cx;
    const merge = editor.newId();
    const labels = [editor.newId(), ifFalse ? editor.newId() : merge];
    b.emit(Op.SelectionMerge, merge, SelectionControl.None);
    b.emit(Op.BranchConditional, condition, ...labels);
    this.arms(merge, labels, (arm) => (arm === 0 ? ifTrue() : ifFalse?.()));
  }

  /** The first jump is the default. Each case is a value and the number of its jump. */
  private choose(selector: Id, cases: readonly [number, number][], jumps: readonly Jump[]): void {
    const { cx } = this;
    const { b, editor } = cx;
    if (cases.length > MAX_CASES) cx.fail("limit/operands", `a switch has more than ${MAX_CASES} cases`);
    const merge = editor.newId();
    const labels = jumps.map(() => editor.newId());
    b.emit(Op.SelectionMerge, merge, SelectionControl.None);
    b.add(editor.make(Op.Switch, [selector, labels[0], ...cases.flatMap(([value, arm]) => [value, labels[arm]])]));
    this.arms(merge, labels, (arm) => this.jump(jumps[arm]));
  }

  private dispatch(jumps: readonly Jump[]): void {
    const cases = jumps.map(({ edge }, arm): [number, number] => [edge.target.block, arm]);
    this.choose(this.cx.b.load(this.selector), cases.slice(1), jumps);
  }

  private writeSwitch({ operands, indices }: Instruction, jumps: readonly Jump[]): void {
    const { cx } = this;
    const value = this.operand(operands[0]);
    const armOf = new Map(jumps.map(({ edge }, arm) => [edge.target.block, arm]));
    const keys = operands.slice(1).map((key) => (key as Constant).bits);
    if (new Set(keys).size < keys.length) cx.invalid("two cases have the same value");
    const isWide = value.type.bits > 32;
    let selector = isWide ? cx.b.word(keys.length) : resize(cx, value, I32, false).id;
    const cases: [number, number][] = [];
    for (const [i, key] of keys.entries()) {
      const arm = armOf.get(indices[i + 1]) as number;
      if (arm === 0) continue;
      cases.push([isWide ? i : Number(key), arm]);
      if (!isWide) continue;
      const isChosen = compareIntegers(cx, Predicate.Equal, value, integer(cx, value.type, key));
      selector = cx.b.select(isChosen.id, cx.b.word(i), selector);
    }
    this.choose(selector, cases, jumps);
  }

  private writeLoop({ repeat, leavesAtEnd }: Construct, body: Construct): void {
    const { cx } = this;
    const { b, editor } = cx;
    const outer = this.loop;
    const header = editor.newId();
    const first = editor.newId();
    const loop: OpenLoop = { merge: editor.newId(), latch: editor.newId(), breaks: [] };
    if (++cx.nesting > MAX_NESTING) this.tooDeep();
    this.loop = loop;
    b.emit(Op.Branch, header);
    b.startBlock(header);
    b.emit(Op.LoopMerge, loop.merge, loop.latch, LoopControl.None);
    b.emit(Op.Branch, first);
    const headerBlock = b.block;
    const before = cx.dominators.current;
    this.start(first, [before]);
    this.setFlag(repeat, false);
    this.construct(body);
    if (repeat.hasFlag) this.ifElse(b.not(b.load(this.flag(repeat))), () => this.leaveLoop());
    else if (leavesAtEnd) this.leaveLoop();
    if (this.isOpen) this.branch(loop.latch);
    b.startBlock(loop.latch);
    b.emit(Op.Branch, header);
    if (loop.breaks.length === 0) {
      // An endless loop gets an exit that is never taken, since the caller's code goes on after it.
      headerBlock.code.splice(-1, 1, editor.make(Op.BranchConditional, [b.types.boolean(true), first, loop.merge]));
      loop.breaks.push(before);
    }
    this.loop = outer;
    cx.nesting--;
    this.start(loop.merge, loop.breaks);
  }
}
