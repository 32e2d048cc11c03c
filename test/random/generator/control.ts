/** Structured control flow, in all the shapes that the rules allow and not only those of one front end. */
import { type Context, Spread } from "./context.ts";
import { expression } from "./expressions.ts";
import { observe, statement, Together } from "./statements.ts";
import { BOOL, type Id, UINT } from "./text.ts";

const MAX_DEPTH = 7;
const TRIPS = 3;
/** Bounds how often a statement may run. */
const MAX_TRIPS = 27;

export interface Callee {
  id: Id;
  /** How often its innermost statement may run. */
  trips: number;
}

/** What surrounds a block. */
interface Scope {
  depth: number;
  trips: number;
  together: Together;
  /** The blocks that it may branch to out of turn. */
  exits: Id[];
  /** Those of the exits that constructs nested here may take too. */
  loopExits: Id[];
  switchExit: Id[];
  mayReturn: boolean;
}

/** Writes the body of one function. */
export class Body {
  mostTrips = 1;

  constructor(
    private readonly c: Context,
    private readonly callees: readonly Callee[],
    /** How many constructs are still to be written. */
    private budget: number,
    /** Ends a block by leaving the function early. */
    private readonly leave: () => void,
  ) {}

  write(together: Together): void {
    const scope = { depth: 0, trips: 1, together, exits: [], loopExits: [], switchExit: [], mayReturn: true };
    this.statements(scope, 2);
    while (this.budget > 0) this.construct(scope);
  }

  private statements(scope: Scope, count = this.c.random.pick([0, 1, 1, 1, 2, 3])): void {
    const { c } = this;
    for (let i = 0; i < count; i++) {
      const callable = this.callees.filter(({ trips }) => trips * scope.trips <= MAX_TRIPS);
      if (callable.length > 0 && c.random.chance(0.15)) this.call(c.random.pick(callable), scope);
      else statement(c, scope.together);
    }
  }

  private call({ id, trips }: Callee, scope: Scope): void {
    const { c } = this;
    this.mostTrips = Math.max(this.mostTrips, trips * scope.trips);
    const changed = c.random.pick(c.variables.filter(({ type }) => type === UINT)).id;
    observe(c, c.text.op("FunctionCall", UINT, id, expression(c, UINT, c.spread()), changed, this.condition(scope)));
  }

  private spread({ together }: Scope): Spread {
    return together === Together.Workgroup ? Spread.Fixed : this.c.spread();
  }

  private condition(scope: Scope): Id {
    return expression(this.c, BOOL, this.spread(scope), Math.min(this.c.depth, 2));
  }

  private fork(yes: Id, no: Id, condition: Id, merge?: string): void {
    const { text, random } = this.c;
    const operands = random.chance(0.3)
      ? `${text.op("LogicalNot", BOOL, condition)} ${no} ${yes}`
      : `${condition} ${yes} ${no}`;
    if (merge) text.do(merge);
    text.do(`BranchConditional ${operands}`);
  }

  /** Starts a block and some constructs after it. `end` must end the last block. Its values are then out of reach. */
  private sequence(first: Id, scope: Scope, end: () => void): void {
    const { c } = this;
    const reachable = c.values.length;
    c.text.label(first);
    this.statements(scope);
    while (this.budget > 0 && scope.depth < MAX_DEPTH && c.random.chance(0.5)) this.construct(scope);
    end();
    c.values.length = reachable;
  }

  /** A sequence that mostly ends at `next`. */
  private region(first: Id, next: Id, scope: Scope): void {
    const { random, text } = this.c;
    this.sequence(first, scope, () => {
      const exit = random.pick([next, ...scope.exits]);
      if (scope.mayReturn && random.chance(0.05)) this.leave();
      else if (random.chance(0.2) && exit !== next) this.fork(exit, next, this.condition(scope));
      else text.do(`Branch ${random.chance(0.3) ? exit : next}`);
    });
  }

  /** Ends the block with a construct, and starts the block after that. */
  private construct(around: Scope): void {
    const { c } = this;
    const { random, text } = c;
    this.budget--;
    // Where a workgroup parts, all of it must come together again.
    const parts = around.together === Together.Workgroup && random.chance(0.5);
    const outer = parts
      ? { ...around, together: Together.Reconverged, exits: [], loopExits: [], switchExit: [], mayReturn: false }
      : around;
    const after = text.id();
    const inherited = [...outer.loopExits, ...outer.switchExit];
    const scope = { ...outer, depth: outer.depth + 1, exits: [after, ...inherited] };
    const merge = `SelectionMerge ${after} ${random.pick(["None", "None", "None", "Flatten", "DontFlatten"])}`;
    const choice = random.below(10);
    if (choice < 2 && outer.exits.length > 0) this.fork(random.pick(outer.exits), after, this.condition(outer));
    else if (choice < 5 && outer.trips * TRIPS <= MAX_TRIPS) this.loop(after, scope);
    else if (choice < 9) {
      const [yes, no] = [text.id(), random.chance(0.5) ? text.id() : random.pick([after, after, ...inherited])];
      this.fork(yes, no, this.condition(scope), merge);
      for (const arm of [yes, no]) if (!scope.exits.includes(arm)) this.region(arm, after, scope);
    } else this.switch(after, merge, { ...scope, switchExit: [after], exits: [after, ...outer.loopExits] });
    text.label(after);
    if (c.isFragment && random.chance(0.05)) this.demote();
    this.statements(around);
  }

  private demote(): void {
    const { text } = this.c;
    const [demoting, after] = [text.id(), text.id()];
    const isChosen = text.op(
      "IEqual",
      BOOL,
      text.op("UMod", UINT, expression(this.c, UINT, Spread.Divergent), text.uint(5)),
      text.uint(1),
    );
    text.capabilities.add("DemoteToHelperInvocation");
    this.fork(demoting, after, isChosen, `SelectionMerge ${after} None`);
    text.label(demoting);
    text.do("DemoteToHelperInvocation");
    text.do(`Branch ${after}`);
    text.label(after);
  }

  private switch(after: Id, merge: string, outer: Scope): void {
    const { c } = this;
    const { random, text } = c;
    const type = random.pick([UINT, c.number(1)].filter(({ kind }) => kind !== "float"));
    const cases = Array.from({ length: random.below(4) }, () => text.id());
    const targets = [...cases.flatMap((each) => Array(1 + random.below(2)).fill(each)), after].slice(0, 7);
    const first = type.kind === "int" ? -3 : 0;
    const digit = text.op("BitwiseAnd", type, expression(c, type, this.spread(outer), 1), text.constant(type, 7));
    const selector = first ? text.op("IAdd", type, digit, text.constant(type, first)) : digit;
    text.do(merge);
    text.do(
      `Switch ${selector} ${random.pick([after, ...cases])} ${targets.map((label, n) => `${first + n} ${label}`).join(" ")}`,
    );
    // Whether invocations that come to one case by different ways run it together is left open.
    const scope = outer.together === Together.Workgroup ? outer : { ...outer, together: Together.Unknown };
    for (const [n, each] of cases.entries()) this.region(each, (random.chance(0.4) && cases[n + 1]) || after, scope);
  }

  private loop(after: Id, outer: Scope): void {
    const { c } = this;
    const { random, text } = c;
    const trips = outer.trips * TRIPS;
    this.mostTrips = Math.max(this.mostTrips, trips);
    const [counter, header, body, tail] = [text.variable("Function", UINT), text.id(), text.id(), text.id()];
    const scope = { ...outer, trips, exits: [after, tail], loopExits: [after, tail], switchExit: [] };
    text.do(`Store ${counter} ${text.uint(0)}`);
    text.do(`Branch ${header}`);
    text.label(header);
    const count = text.op("IAdd", UINT, text.op("Load", UINT, counter), text.uint(1));
    text.do(`Store ${counter} ${count}`);
    // The header dominates the code after the loop, where each invocation sees the values of its own last turn.
    c.values.push({ id: count, type: UINT, spread: Math.min(this.spread(scope), Spread.Uniform) });
    const goesOn = (): Id => {
      const limit = random.chance(0.3)
        ? text.op("BitwiseAnd", UINT, expression(c, UINT, this.spread(scope), 0), text.uint(TRIPS))
        : text.uint(TRIPS);
      const isBelow = text.op("ULessThan", BOOL, count, limit);
      return random.chance(0.3) ? text.op("LogicalAnd", BOOL, isBelow, this.condition(scope)) : isBelow;
    };
    const control = random.pick(["None", "None", "Unroll", "DontUnroll"]);
    const isOneBlock = random.chance(0.15);
    if (isOneBlock || random.chance(0.4)) this.statements(scope);
    if (isOneBlock) {
      this.fork(header, after, goesOn(), `LoopMerge ${after} ${header} ${control}`);
      return;
    }
    const merge = `LoopMerge ${after} ${tail} ${control}`;
    const testsFirst = random.chance(0.4);
    if (testsFirst) this.fork(body, after, goesOn(), merge);
    else if (random.chance(0.3)) this.fork(body, random.pick([after, tail]), this.condition(scope), merge);
    else {
      text.do(merge);
      text.do(`Branch ${body}`);
    }
    this.region(body, tail, scope);
    this.sequence(tail, { ...scope, exits: [], loopExits: [], mayReturn: false }, () => {
      if (testsFirst && random.chance(0.7)) text.do(`Branch ${header}`);
      else this.fork(header, after, goesOn());
    });
  }
}
