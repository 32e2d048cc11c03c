/** Turns an `if` whose arms only compute a few cheap values into selects. */
import type { Value } from "../../ir/code.ts";
import { Op, SelectionControl } from "../../spirv/enums.generated.ts";
import { type Block, dropConstruct, type Func } from "../program/blocks.ts";
import { isScalar, isVector, partCount, scalarType } from "../program/constants.ts";
import { Freedom, freedomOf } from "../program/effects.ts";
import { setBranch } from "../program/order.ts";
import type { Program } from "../program/program.ts";

/** The most instructions of one arm that will run whichever arm is chosen. */
const LONGEST_ARM = 3;
const SCALAR_CONDITIONS_VERSION = 0x10400;

export function convertToSelects(p: Program, fn: Func): boolean {
  let changed = false;
  for (const header of fn.blocks) {
    const { merge } = header;
    if (merge === undefined || !isConvertible(p, header, merge)) continue;
    const arms = header.targets.map((arm) => (arm === merge ? header : arm));
    for (const arm of arms) {
      if (arm !== header) header.body.push(...arm.body.filter((row) => freedomOf(p, row) !== Freedom.Weak));
    }
    const condition = p.code.operand(header.terminator, 0);
    const onTrue = merge.predecessors.indexOf(arms[0]);
    for (const phi of merge.phis) {
      const choices = [p.code.operand(phi, onTrue), p.code.operand(phi, 1 - onTrue)];
      p.setLocation(phi, p.locationOf(header.terminator));
      p.code.setOpcode(phi, Op.Select);
      p.setOperands(phi, [conditionFor(p, header, condition, p.code.type(phi)), ...choices]);
      header.body.push(phi);
    }
    merge.phis = [];
    merge.predecessors = [header];
    setBranch(p, header, merge);
    dropConstruct(header);
    changed = true;
  }
  return changed;
}

function isConvertible(p: Program, header: Block, merge: Block): boolean {
  const { code } = p;
  const { targets } = header;
  if (header.continueTarget !== undefined || code.opcode(header.terminator) !== Op.BranchConditional) return false;
  if ((~code.operand(header.control, 0) & SelectionControl.DontFlatten) !== 0) return false;
  if (merge.predecessors.length !== 2 || merge.continueTarget !== undefined || targets[0] === targets[1]) return false;
  if (!merge.phis.every((phi) => isScalar(p, scalarType(p, code.type(phi))))) return false;
  return targets.every((arm) => {
    if (arm === merge) return true;
    if (arm.targets.length !== 1 || arm.targets[0] !== merge || arm.predecessors.length !== 1) return false;
    if (arm.phis.length > 0 || arm.merge !== undefined || arm.isMerge || arm.isContinueTarget) return false;
    let length = 0;
    for (const row of arm.body) {
      const freedom = freedomOf(p, row);
      if (freedom !== Freedom.Weak && (freedom !== Freedom.Speculate || ++length > LONGEST_ARM)) return false;
    }
    return true;
  });
}

/** Before SPIR-V 1.4, choosing between vectors takes a vector of conditions. */
function conditionFor(p: Program, block: Block, condition: Value, type: Value): Value {
  if (!isVector(p, type) || p.module.version >= SCALAR_CONDITIONS_VERSION) return condition;
  const count = partCount(p, type);
  p.standAt(block.terminator);
  const vectorType = p.global(Op.TypeVector, 0, [p.code.type(condition), ~count]);
  const spread = p.make(Op.CompositeConstruct, vectorType, new Array(count).fill(condition));
  block.body.push(spread);
  return spread;
}
