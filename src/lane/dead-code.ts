import { Scratch } from "../base/scratch.ts";
import { type Code, NONE, type Value } from "../ir/code.ts";
import { Branch, ImageAction, imageActionOf, LaneOp } from "./ops.ts";

const liveSpace = new Scratch();
const labelSpace = new Scratch();
const edgeSpace = new Scratch();

/**
 * Returns the instructions that the shader's effects need, in order, with trivial phis bypassed.
 *
 * Branches are not live by themselves: one matters only if something live lies between it and its label, the
 * label's phis included. So an `if` whose results nobody reads goes, and its condition with it. Loops stay.
 */
export function removeDeadCode(code: Code, labelCount: number): Value[] {
  bypassTrivialPhis(code);
  const live = liveSpace.take(code.length);
  const labelRows = labelSpace.take(labelCount);
  while (markLive(code, live, labelRows));
  return collect(code, live, labelCount);
}

function resolve(code: Code, value: Value): Value {
  let source = value;
  while (code.opcode(source) === LaneOp.Copy) source = code.operand(source, 0);
  if (source !== value) code.setOperand(value, 0, source);
  return source;
}

function bypassTrivialPhis(code: Code): void {
  let phis: Value[] = [];
  for (let inst = 1; inst < code.length; inst++) if (code.opcode(inst) === LaneOp.Phi) phis.push(inst);
  for (let before = 0; before !== phis.length; ) {
    before = phis.length;
    // Turning around each time lets a chain fall in one round, whichever way it runs.
    phis = phis.filter((phi) => !bypassIfTrivial(code, phi)).reverse();
  }
}

function bypassIfTrivial(code: Code, phi: Value): boolean {
  let sole = NONE;
  for (let i = code.operandCount(phi) - 1; i >= 0; i--) {
    const input = resolve(code, code.operand(phi, i));
    if (input === phi || input === sole) continue;
    if (sole !== NONE) return false;
    sole = input;
  }
  code.rewrite(phi, LaneOp.Copy, 0, sole);
  return true;
}

export function hasEffect(code: Code, inst: Value): boolean {
  switch (code.opcode(inst)) {
    case LaneOp.Output:
    case LaneOp.Export:
    case LaneOp.Store:
    case LaneOp.Atomic:
    case LaneOp.Barrier:
    case LaneOp.Demote:
    case LaneOp.Kill:
    case LaneOp.Loop:
    case LaneOp.LoopBack:
      return true;
    case LaneOp.Image: {
      const action = imageActionOf(code.flags(inst));
      return action === ImageAction.Write || action === ImageAction.Atomic;
    }
    default:
      return false;
  }
}

enum Mark {
  Dead,
  Needed,
  /** Its operands are marked too. */
  Done,
}

/** One sweep from the end. Returns whether a loop's phi revived something behind the sweep. */
function markLive(code: Code, live: Int32Array, labelRows: Int32Array): boolean {
  const pending: Value[] = [];
  let revived = false;
  let nextLive = code.length;
  for (let inst = code.length - 1; inst > NONE; inst--) {
    const op = code.opcode(inst);
    if (op <= LaneOp.Copy) continue;
    if (op === LaneOp.Label) {
      labelRows[code.immediate(inst)] = inst;
      if (nextLive < code.length && code.opcode(nextLive) === LaneOp.Phi && onlyPhisBetween(code, inst, nextLive))
        nextLive = inst;
      continue;
    }
    if (live[inst] === Mark.Dead) {
      const isBranch = op === LaneOp.Jump || op === LaneOp.BranchIf;
      if (isBranch ? nextLive > labelRows[code.immediate(inst)] : !hasEffect(code, inst)) continue;
    }
    nextLive = inst;
    if (live[inst] === Mark.Done) continue;
    for (let user: Value | undefined = inst; user !== undefined; user = pending.pop()) {
      live[user] = Mark.Done;
      for (let i = code.operandCount(user) - 1; i >= 0; i--) {
        let operand = code.operand(user, i);
        if (code.opcode(operand) === LaneOp.Copy) {
          operand = resolve(code, operand);
          code.setOperand(user, i, operand);
        }
        if (live[operand] !== Mark.Dead) continue;
        live[operand] = Mark.Needed;
        if (operand > inst) {
          pending.push(operand);
          revived = true;
        }
      }
    }
  }
  return revived;
}

function onlyPhisBetween(code: Code, label: Value, phi: Value): boolean {
  for (let inst = label + 1; inst < phi; inst++) if (code.opcode(inst) > LaneOp.Phi) return false;
  return true;
}

function collect(code: Code, live: Int32Array, labelCount: number): Value[] {
  const edges = edgeSpace.take(labelCount);
  const order: Value[] = [];
  for (let inst = 1; inst < code.length; inst++) {
    const op = code.opcode(inst);
    if (op === LaneOp.Label) {
      const count = edges[code.immediate(inst)];
      if (count > 1 || (count === 1 && !mergeBranchOverJump(code, order, inst))) order.push(inst);
    } else if (op > LaneOp.Copy && live[inst] !== Mark.Dead) {
      if (op === LaneOp.Jump || op === LaneOp.BranchIf) edges[code.immediate(inst)]++;
      order.push(inst);
    }
  }
  return order;
}

/** `if (c) break` arrives as a branch over a jump to this label, and leaves as one branch. */
function mergeBranchOverJump(code: Code, order: Value[], label: Value): boolean {
  if (order.length < 2) return false;
  const jump = order[order.length - 1];
  const branch = order[order.length - 2];
  if (code.opcode(jump) !== LaneOp.Jump || code.opcode(branch) !== LaneOp.BranchIf) return false;
  if (code.immediate(branch) !== code.immediate(label)) return false;
  code.setImmediate(branch, code.immediate(jump));
  code.setFlags(branch, code.flags(jump) | (~code.flags(branch) & Branch.Negated));
  code.setOpcode(jump, LaneOp.Nop);
  order.pop();
  return true;
}
