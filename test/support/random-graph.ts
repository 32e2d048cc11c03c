// Random structured control flow as SPIR-V text, in all the shapes that the rules allow and not only glslang's.
// The graph is also walked here, one invocation at a time, which gives answers that owe nothing to the compiler.
import { Random } from "./random-tree.ts";

export const INVOCATIONS = 64;
/** The first two start divergent. The rest start uniform, and are only ever computed from each other. */
const VARIABLES = 6;
const MAX_DEPTH = 7;
const MAX_LOOPS = 3;
const TRIPS = 3;

/** The variables, a counter for each depth of loop, and the flag. */
type State = number[];
const FLAG = VARIABLES + MAX_LOOPS;

/** SPIR-V instructions, and what they do. */
interface Step {
  text: string;
  run(state: State): void;
}

interface Condition {
  text: string;
  id: string;
  holds(state: State): boolean;
}

interface Block {
  label: string;
  steps: Step[];
  ending: string;
  next(state: State): Block | undefined;
}

/** What surrounds a block. `exits` are the blocks that it may branch to out of turn. */
interface Scope {
  depth: number;
  loops: number;
  exits: Block[];
  /** Those of the exits that constructs nested here may take too. */
  loopExits: Block[];
  switchExit: Block[];
  mayReturn: boolean;
}

export class RandomGraph {
  private readonly random: Random;
  private readonly blocks: Block[] = [];
  private readonly constants = new Set<number>();
  private readonly divergence: number;
  private budget: number;
  private ids = 0;

  constructor(seed: number) {
    this.random = new Random(seed);
    this.divergence = this.random.pick([0.1, 0.3, 0.6]);
    this.budget = this.random.pick([4, 8, 16, 40]);
    const scope = { depth: 0, loops: 0, exits: [], loopExits: [], switchExit: [], mayReturn: true };
    let block = this.place(this.block());
    while (this.budget > 0) block = this.construct(block, scope);
    this.finish(block);
  }

  /** The word that an invocation stores. */
  answer(id: number): number {
    const state = Array.from({ length: FLAG + 1 }, (_, index) =>
      index < 2 ? id + index : index < VARIABLES ? 1 + index : 0,
    );
    for (let block: Block | undefined = this.blocks[0]; block; block = block.next(state)) {
      for (const step of block.steps) step.run(state);
    }
    return state.reduce((hash, word) => (hash * 31 + word) >>> 0);
  }

  /** A compute shader for one workgroup, whose results go to binding 0 of set 0. */
  text(): string {
    const words = Array.from({ length: FLAG }, (_, index) => index);
    const starts = words.map((index) => {
      const source = index < 2 ? "%id" : "%groups";
      return index < VARIABLES
        ? `%start${index} = OpIAdd %uint ${source} ${this.constant(index)} OpStore %v${index} %start${index}`
        : `OpStore %v${index} ${this.constant(0)}`;
    });
    return `OpCapability Shader OpMemoryModel Logical GLSL450 OpEntryPoint GLCompute %main "main" %index %count %out
      OpExecutionMode %main LocalSize ${INVOCATIONS} 1 1 OpDecorate %index BuiltIn LocalInvocationIndex
      OpDecorate %count BuiltIn NumWorkgroups OpDecorate %words ArrayStride 4 OpDecorate %block Block
      OpMemberDecorate %block 0 Offset 0 OpDecorate %out DescriptorSet 0 OpDecorate %out Binding 0
      %void = OpTypeVoid %bool = OpTypeBool %uint = OpTypeInt 32 0 %three = OpTypeVector %uint 3 %entry = OpTypeFunction %void
      %words = OpTypeRuntimeArray %uint %block = OpTypeStruct %words %blockPointer = OpTypePointer StorageBuffer %block
      %pointer = OpTypePointer StorageBuffer %uint %input = OpTypePointer Input %uint %inputs = OpTypePointer Input %three
      %local = OpTypePointer Function %uint %localBool = OpTypePointer Function %bool %false = OpConstantFalse %bool
      ${[...this.constants].map((value) => `%k${value} = OpConstant %uint ${value}`).join("\n")}
      %index = OpVariable %input Input %count = OpVariable %inputs Input %out = OpVariable %blockPointer StorageBuffer
      %main = OpFunction %void None %entry %top = OpLabel
      ${words.map((index) => `%v${index} = OpVariable %local Function`).join("\n")}
      %flag = OpVariable %localBool Function %false
      %id = OpLoad %uint %index %counts = OpLoad %three %count %groups = OpCompositeExtract %uint %counts 0
      %result = OpAccessChain %pointer %out %k0 %id ${starts.join("\n")} OpBranch ${this.blocks[0].label}
      ${this.blocks.map(({ label, steps, ending }) => `${label} = OpLabel ${steps.map(({ text }) => text).join("\n")}\n${ending}`).join("\n")}
      OpFunctionEnd`;
  }

  private id(): string {
    return `%n${this.ids++}`;
  }

  private constant(value: number): string {
    this.constants.add(value);
    return `%k${value}`;
  }

  private block(): Block {
    const steps = Array.from({ length: this.random.pick([0, 0, 1, 1, 2]) }, () => this.step());
    return { label: this.id(), steps, ending: "", next: () => undefined };
  }

  private place(block: Block): Block {
    this.blocks.push(block);
    return block;
  }

  private variable(): number {
    return this.random.chance(this.divergence) ? this.random.below(2) : 2 + this.random.below(VARIABLES - 2);
  }

  /** Instructions for `state[from] * factor + term`, and the id of that. */
  private linear(from: number, factor: number, term: number): [string, string] {
    const [loaded, product, sum] = [this.id(), this.id(), this.id()];
    const text = `${loaded} = OpLoad %uint %v${from} ${product} = OpIMul %uint ${loaded} ${this.constant(factor)}
      ${sum} = OpIAdd %uint ${product} ${this.constant(term)}`;
    return [text, sum];
  }

  private assign(to: number, from: number, factor: number, term: number): Step {
    const [text, value] = this.linear(from, factor, term);
    const run = (state: State): void => {
      state[to] = (Math.imul(state[from], factor) + term) >>> 0;
    };
    return { text: `${text} OpStore %v${to} ${value}`, run };
  }

  private step(): Step {
    const { random } = this;
    if (random.chance(0.15)) {
      const { text, id, holds } = this.condition();
      return { text: `${text} OpStore %flag ${id}`, run: (state) => state.splice(FLAG, 1, Number(holds(state))) };
    }
    const to = random.below(VARIABLES);
    const from = random.chance(0.6) ? to : to < 2 ? random.below(FLAG) : 2 + random.below(FLAG - 2);
    const [factor, term] = random.pick([[1, 0], [0, random.below(9)], ...Array(4).fill([33, random.word()])]);
    return this.assign(to, from, factor, term);
  }

  /** Instructions for a number from 0 to 7, its id and its value. */
  private digit(): [string, string, (state: State) => number] {
    const [from, factor, digit] = [this.variable(), this.random.word(), this.id()];
    const [text, product] = this.linear(from, factor, 0);
    return [
      `${text} ${digit} = OpShiftRightLogical %uint ${product} ${this.constant(29)}`,
      digit,
      (state) => Math.imul(state[from], factor) >>> 29,
    ];
  }

  private condition(): Condition {
    const id = this.id();
    if (this.random.chance(0.15))
      return { text: `${id} = OpLoad %bool %flag`, id, holds: (state) => state[FLAG] === 1 };
    const [text, digit, value] = this.digit();
    // The two ends are constant, which leaves dead code behind.
    const limit = this.random.below(9);
    return {
      text: `${text} ${id} = OpULessThan %bool ${digit} ${this.constant(limit)}`,
      id,
      holds: (state) => value(state) < limit,
    };
  }

  private jump(block: Block, to: Block, merge = ""): void {
    block.ending = `${merge} OpBranch ${to.label}`;
    block.next = () => to;
  }

  private fork(block: Block, yes: Block, no: Block, merge = "", { text, id, holds } = this.condition()): void {
    const [opposite, isFlipped] = [this.id(), this.random.chance(0.5)];
    const operands = isFlipped ? `${opposite} ${no.label} ${yes.label}` : `${id} ${yes.label} ${no.label}`;
    block.ending = `${text} ${opposite} = OpLogicalNot %bool ${id} ${merge} OpBranchConditional ${operands}`;
    block.next = (state) => (holds(state) ? yes : no);
  }

  private finish(block: Block): void {
    let hash = this.id();
    block.ending = `${hash} = OpLoad %uint %v0`;
    for (let index = 1; index <= FLAG; index++) {
      const [flag, word, product, sum] = [this.id(), this.id(), this.id(), this.id()];
      const load =
        index < FLAG
          ? `${word} = OpLoad %uint %v${index}`
          : `${flag} = OpLoad %bool %flag ${word} = OpSelect %uint ${flag} ${this.constant(1)} ${this.constant(0)}`;
      block.ending += `\n${load} ${product} = OpIMul %uint ${hash} ${this.constant(31)} ${sum} = OpIAdd %uint ${product} ${word}`;
      hash = sum;
    }
    block.ending += ` OpStore %result ${hash} OpReturn`;
  }

  /** Places `first`, and returns the last block of some constructs that follow it. */
  private sequence(first: Block, scope: Scope): Block {
    let block = this.place(first);
    while (this.budget > 0 && scope.depth < MAX_DEPTH && this.random.chance(0.55)) block = this.construct(block, scope);
    return block;
  }

  /** A sequence that mostly ends at `next`. */
  private region(first: Block, next: Block, scope: Scope): void {
    const { random } = this;
    const last = this.sequence(first, scope);
    const exit = random.pick([next, ...scope.exits]);
    if (scope.mayReturn && random.chance(0.05)) this.finish(last);
    else if (random.chance(0.2) && exit !== next) this.fork(last, exit, next);
    else this.jump(last, random.chance(0.3) ? exit : next);
  }

  /** Ends `block` with a construct, and returns the block after that. */
  private construct(block: Block, outer: Scope): Block {
    const { random } = this;
    this.budget--;
    const after = this.block();
    const inherited = [...outer.loopExits, ...outer.switchExit];
    const scope = { ...outer, depth: outer.depth + 1, exits: [after, ...inherited] };
    const merge = `OpSelectionMerge ${after.label} None`;
    const choice = random.below(10);
    if (choice < 2 && outer.exits.length > 0) this.fork(block, random.pick(outer.exits), after);
    else if (choice < 5 && outer.loops < MAX_LOOPS) this.loop(block, after, scope);
    else if (choice < 8) {
      const [yes, no] = [this.block(), random.chance(0.5) ? this.block() : random.pick([after, after, ...inherited])];
      this.fork(block, yes, no, merge);
      for (const arm of [yes, no]) if (!scope.exits.includes(arm)) this.region(arm, after, scope);
    } else this.switch(block, after, merge, { ...scope, switchExit: [after], exits: [after, ...outer.loopExits] });
    return this.place(after);
  }

  private switch(block: Block, after: Block, merge: string, scope: Scope): void {
    const { random } = this;
    const cases = Array.from({ length: random.below(4) }, () => this.block());
    const fallback = random.pick([after, ...cases]);
    const targets = [...cases.flatMap((each) => Array(1 + random.below(2)).fill(each)), after].slice(0, 7);
    const [text, digit, value] = this.digit();
    block.ending = `${text} ${merge} OpSwitch ${digit} ${fallback.label} ${targets.map(({ label }, n) => `${n} ${label}`).join(" ")}`;
    block.next = (state) => targets[value(state)] ?? fallback;
    for (const [n, each] of cases.entries()) this.region(each, (random.chance(0.4) && cases[n + 1]) || after, scope);
  }

  private loop(block: Block, after: Block, outer: Scope): void {
    const { random } = this;
    const counter = VARIABLES + outer.loops;
    const header = this.place(this.block());
    block.steps.push(this.assign(counter, counter, 0, 0));
    header.steps.push(this.assign(counter, counter, 1, 1));
    this.jump(block, header);
    const goesOn = (): Condition => {
      const [count, isBelow, id] = [this.id(), this.id(), this.id()];
      const more = random.chance(0.5) ? this.condition() : undefined;
      const text = `${count} = OpLoad %uint %v${counter} ${isBelow} = OpULessThan %bool ${count} ${this.constant(TRIPS)}
        ${more?.text ?? ""} ${id} = OpLogicalAnd %bool ${isBelow} ${more?.id ?? isBelow}`;
      return { text, id, holds: (state) => state[counter] < TRIPS && (more?.holds(state) ?? true) };
    };
    if (random.chance(0.15)) {
      this.fork(header, header, after, `OpLoopMerge ${after.label} ${header.label} None`, goesOn());
      return;
    }
    const [body, tail] = [this.block(), this.block()];
    const merge = `OpLoopMerge ${after.label} ${tail.label} None`;
    const testsFirst = random.chance(0.4);
    if (testsFirst) this.fork(header, body, after, merge, goesOn());
    else if (random.chance(0.3)) this.fork(header, body, random.pick([after, tail]), merge);
    else this.jump(header, body, merge);
    const scope = { ...outer, loops: outer.loops + 1, exits: [after, tail], loopExits: [after, tail], switchExit: [] };
    this.region(body, tail, scope);
    const latch = this.sequence(tail, { ...scope, exits: [], loopExits: [], mayReturn: false });
    if (testsFirst && random.chance(0.7)) this.jump(latch, header);
    else this.fork(latch, header, after, "", goesOn());
  }
}
