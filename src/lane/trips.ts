// Finds how often a loop goes round, by running its rows on constants alone.
import { type Code, NONE, type Value } from "../ir/code.ts";
import type { LaneBuilder } from "./builder.ts";
import { evaluate } from "./evaluate.ts";
import { Branch, edgeOf, isArithmetic, isControl, LaneOp, Space, spaceOf, Type } from "./ops.ts";

export interface Trips {
  /** How often the loop's header is entered. */
  rounds: number;
  /** About the instructions that all rounds take together, without those that constants decide. */
  size: number;
  /** Whether it may index a private array, which needs no run-time index once it is unrolled. */
  indexes: boolean;
  hasLoop: boolean;
  /** The one branch that leaves the loop, and the loop's last row. */
  exit: Value;
  end: Value;
}

const MAX_ROUNDS = 33;
const MAX_ROWS = 4096;
const SEVERAL = -1;

function costOf(op: LaneOp): number {
  const isFree = op <= LaneOp.Extract || op === LaneOp.FNeg || op === LaneOp.FAbs || op === LaneOp.Not;
  return isFree || op === LaneOp.Handle || op === LaneOp.Descriptor || op === LaneOp.Label ? 0 : 1;
}

/** A small private array is a chain of selects on its index, and a large one lies in scratch memory. */
function picksElement(code: Code, row: Value): boolean {
  const op = code.opcode(row);
  if (op === LaneOp.Select) return code.opcode(code.operand(row, 0)) === LaneOp.IEq;
  return (op === LaneOp.Load || op === LaneOp.Store) && spaceOf(code.flags(row)) === Space.Scratch;
}

/**
 * For the loop that starts at the row `loop` and has just been closed. Gives nothing unless all lanes leave it in one
 * known round, within `maxSize`.
 * @param inner The results for the loops within it. One that has none makes this one unknown too.
 */
export function countTrips(
  b: LaneBuilder,
  loop: Value,
  inner: ReadonlyMap<Value, Trips>,
  maxSize: number,
): Trips | undefined {
  const { code } = b;
  const end = code.length - 1;
  if (code.opcode(loop) !== LaneOp.Loop || end - loop > MAX_ROWS) return undefined;
  const labels = new Set<number>();
  let indexes = false;
  let hasLoop = false;
  for (let row = loop + 1; row < end; row++) {
    indexes ||= picksElement(code, row);
    hasLoop ||= code.opcode(row) === LaneOp.Loop;
    if (code.opcode(row) === LaneOp.Label) labels.add(code.immediate(row));
    else if (code.opcode(row) === LaneOp.Loop && !inner.has(row)) return undefined;
  }
  const run = new ConstantRun(code, loop, end, b.foldsFloats);
  for (let rounds = 1; rounds <= MAX_ROUNDS && run.size <= maxSize; rounds++) {
    run.enter(rounds === 1 ? 0 : 1);
    const repeats = run.round(labels, inner);
    if (run.exit === NONE && repeats) continue;
    const isCertain = !repeats && run.exit > NONE && run.size <= maxSize;
    return isCertain ? { rounds, size: run.size, indexes, hasLoop, exit: run.exit, end } : undefined;
  }
  return undefined;
}

class ConstantRun {
  size = 0;
  /** The branch by which lanes may have left the loop, or `SEVERAL`. */
  exit = NONE;
  /** By row from the loop's first. NaN stands for a value that is not known. */
  private readonly values: number[];
  /** By label: the edge along which lanes may come in this round, or `SEVERAL`. */
  private readonly edges = new Map<number, number>();
  private firstRow: Value;

  constructor(
    private readonly code: Code,
    private readonly loop: Value,
    private readonly end: Value,
    private readonly foldsFloats: boolean,
  ) {
    this.values = new Array(end - loop).fill(Number.NaN);
    this.firstRow = loop + 1;
  }

  /** Sets the loop's phis, all at once. */
  enter(edge: number): void {
    const { code, loop } = this;
    const inputs: number[] = [];
    for (let row = loop + 1; code.opcode(row) === LaneOp.Phi; row++) inputs.push(this.valueOf(code.operand(row, edge)));
    this.values.fill(Number.NaN);
    for (let n = 0; n < inputs.length; n++) this.values[1 + n] = inputs[n];
    this.firstRow = loop + 1 + inputs.length;
    this.edges.clear();
  }

  /** Returns whether any lane may go round again. */
  round(labels: ReadonlySet<number>, inner: ReadonlyMap<Value, Trips>): boolean {
    const { code, values, loop } = this;
    let isReached = true;
    let edge = SEVERAL;
    for (let row = this.firstRow; row < this.end; row++) {
      const op: LaneOp = code.opcode(row);
      if (op === LaneOp.Label) {
        edge = this.edges.get(code.immediate(row)) ?? SEVERAL;
        isReached = this.edges.has(code.immediate(row));
      } else if (op === LaneOp.Loop) {
        const trips = inner.get(row) as Trips;
        if (isReached) this.take(trips.exit, labels);
        if (isReached) this.size += trips.size;
        isReached = false;
        row = trips.end;
      } else if (!isReached || op <= LaneOp.Undef) {
        // Nothing runs here.
      } else if (op === LaneOp.Phi) {
        if (edge !== SEVERAL) values[row - loop] = this.valueOf(code.operand(row, edge));
      } else if (op === LaneOp.Jump || op === LaneOp.BranchIf) {
        const isTaken = op === LaneOp.Jump ? 1 : this.valueOf(code.operand(row, 0));
        const passes = op === LaneOp.BranchIf && code.flags(row) & Branch.Negated ? 1 : 0;
        if (isTaken !== passes) this.take(row, labels);
        if (Number.isNaN(isTaken)) this.size += 3;
        else isReached = isTaken === passes;
        if (isReached && this.exit !== NONE) return true;
      } else if (isControl(op) || !this.compute(row, op)) {
        this.size += costOf(op);
      }
    }
    return isReached;
  }

  private take(branch: Value, labels: ReadonlySet<number>): void {
    const label = this.code.immediate(branch);
    if (!labels.has(label)) this.exit = this.exit === NONE ? branch : SEVERAL;
    else this.edges.set(label, this.edges.has(label) ? SEVERAL : edgeOf(this.code.flags(branch)));
  }

  /** Returns whether the builder would need no instruction for the row. */
  private compute(row: Value, op: LaneOp): boolean {
    const { code } = this;
    if (!isArithmetic(op) || op < LaneOp.Select || code.type(row) === Type.Pair) return false;
    const first = this.valueOf(code.operand(row, 0));
    if (Number.isNaN(first) || (op >= LaneOp.FEq && !this.foldsFloats)) return false;
    const second = code.operandCount(row) > 1 ? this.valueOf(code.operand(row, 1)) : 0;
    const third = code.operandCount(row) > 2 ? this.valueOf(code.operand(row, 2)) : 0;
    if (op !== LaneOp.Select && Number.isNaN(second + third)) return false;
    this.values[row - this.loop] = evaluate(op, code.type(row), first, second, third);
    return true;
  }

  private valueOf(value: Value): number {
    const op = this.code.opcode(value);
    if (op === LaneOp.Const || op === LaneOp.Undef) return this.code.immediate(value);
    return value > this.loop ? this.values[value - this.loop] : Number.NaN;
  }
}
