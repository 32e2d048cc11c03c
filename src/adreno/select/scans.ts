// Reductions and scans over a whole subgroup: first within clusters of eight lanes, then from one cluster to the next.
import type { Value } from "../../ir/code.ts";
import { LaneOp, ScanKind } from "../../lane/ops.ts";
import { ABSENT, type Operand } from "../../machine/program.ts";
import { Mnemonic as M } from "../isa/mnemonic.ts";
import { FULL, State } from "../machine.ts";
import { share, shared } from "./cross-lane.ts";
import { plainMnemonic } from "./float.ts";
import { combineWords } from "./integer.ts";
import type { Selection } from "./selection.ts";

/** `getlast` looks at clusters of eight, which take this many doublings. */
const DOUBLINGS = 3;

/** In the upper half of each cluster, the value of the last active lane in its lower half; elsewhere `identity`. */
function fromLowerHalf(s: Selection, value: Operand, identity: Operand, doubling: number): Operand {
  const result = s.move(s.newPlacedRun(FULL, 1), identity).dst;
  const step = s.emit(M.brcst_active, result, value);
  // Only some lanes are written, so the result is a source too.
  step.src3 = result;
  step.mode = doubling;
  step.reads = State.Helpers;
  return result;
}

export function selectScan(s: Selection, inst: Value): Operand {
  const op: LaneOp = s.code.immediate(inst);
  const kind: ScanKind = s.code.flags(inst) & ScanKind.Mask;
  const combine = (a: Operand, b: Operand): Operand =>
    op >= LaneOp.FAdd ? s.alu(plainMnemonic(op), a, b) : combineWords(s, op, a, b);
  const identity = s.source(inst, 1);
  let inclusive = s.register(s.source(inst, 0));
  let exclusive = ABSENT;
  for (let doubling = 0; doubling < DOUBLINGS; doubling++) {
    const lower = fromLowerHalf(s, inclusive, identity, doubling);
    inclusive = combine(lower, inclusive);
    exclusive = exclusive === ABSENT ? lower : combine(lower, exclusive);
  }

  // Each round, the lowest cluster adds the total so far and leaves. Its last lane first passes the new total on.
  const [loop, after] = [s.program.newLabel(), s.program.newLabel()];
  share(s, 0, identity);
  s.edge(loop, M.jump);
  s.label(loop);
  const before = shared(s, 0);
  const total = combine(before, inclusive);
  const own = kind === ScanKind.Exclusive ? combine(before, exclusive) : total;
  s.edge(after, M.getlast);
  share(s, 0, total);
  s.edge(loop, M.getone);
  s.edge(after, M.jump);
  s.label(after);
  s.hasOwnBranches = true;
  return kind === ScanKind.Reduce ? shared(s, 0) : own;
}
