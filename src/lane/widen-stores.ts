import type { Code, Value } from "../ir/code.ts";
import { forgetOverlapping, ordersMemory, REMEMBERED, sameBase } from "./accesses.ts";
import { type Divergence, Spread } from "./divergence.ts";
import { Access, LaneOp } from "./ops.ts";
import type { LaneShader } from "./shader.ts";

/** An earlier store waits no longer than this for a neighbour, since its data holds registers meanwhile. */
const REACH = 48;

/** Joins stores of whole words that lie side by side. The earlier one moves down to the later. */
export function widenStores(shader: LaneShader, divergence: Divergence, widest: (store: Value) => number): void {
  const { code, order } = shader;
  const open: Value[] = [];
  const places = new Map<Value, number>();
  const firstJoined = code.length;
  for (let i = 0; i < order.length; i++) {
    const inst = order[i];
    const op = code.opcode(inst);
    if (op < LaneOp.Load || (op === LaneOp.Load && code.flags(inst) & Access.Constant)) continue;
    if (open.length > 0 && ordersMemory(code, inst)) open.length = 0;
    else if (open.length > 0 && op <= LaneOp.Store) forgetOverlapping(code, open, inst);
    if (op !== LaneOp.Store || code.flags(inst) & (Access.Byte | Access.Short | Access.Coherent)) continue;
    while (open.length >= REMEMBERED || (open.length > 0 && i - (places.get(open[0]) as number) > REACH)) open.shift();
    let at = open.length - 1;
    while (at >= 0 && !areNeighbours(code, divergence, open[at], inst, widest(inst))) at--;
    if (at >= 0) join(code, divergence, open.splice(at, 1)[0], inst);
    open.push(inst);
    places.set(inst, i);
  }
  if (code.length === firstJoined) return;
  const result: Value[] = [];
  for (const inst of order) {
    const op = code.opcode(inst);
    if (op === LaneOp.Store && code.operand(inst, 2) >= firstJoined) result.push(code.operand(inst, 2));
    if (op !== LaneOp.Nop) result.push(inst);
  }
  shader.order = result;
}

function wordsOf(code: Code, store: Value): number {
  return code.type(code.operand(store, 2));
}

/** Data that is wider than a word can be taken apart only if it is a Vec, and has not left a loop as a whole. */
function areNeighbours(code: Code, divergence: Divergence, a: Value, b: Value, widest: number): boolean {
  if (!sameBase(code, a, b) || wordsOf(code, a) + wordsOf(code, b) > widest) return false;
  const distance = code.immediate(b) - code.immediate(a);
  if (distance !== 4 * wordsOf(code, a) && distance !== -4 * wordsOf(code, b)) return false;
  return [a, b].every((store) => {
    const data = code.operand(store, 2);
    return code.type(data) === 1 || (code.opcode(data) === LaneOp.Vec && !divergence.escapes(data));
  });
}

function join(code: Code, divergence: Divergence, earlier: Value, later: Value): void {
  const stores = code.immediate(earlier) < code.immediate(later) ? [earlier, later] : [later, earlier];
  const words = wordsOf(code, earlier) + wordsOf(code, later);
  const joined = code.append(LaneOp.Vec, words, 0, 0, code.origin(later), code.block(later));
  for (const store of stores) {
    const data = code.operand(store, 2);
    for (let n = 0; n < code.type(data); n++) code.addOperand(code.type(data) === 1 ? data : code.operand(data, n));
  }
  divergence.setSpread(joined, Spread.Divergent);
  code.setImmediate(later, code.immediate(stores[0]));
  code.setOperand(later, 2, joined);
  code.setOpcode(earlier, LaneOp.Nop);
}
