/** Turns the phis that must not be written back into variables. This comes last. */
import { NONE, type Value } from "../../ir/code.ts";
import { Op, StorageClass } from "../../spirv/enums.generated.ts";
import { type Block, constructEnd, type Func } from "../program/blocks.ts";
import { partType, scalarType } from "../program/constants.ts";
import { type Program, Trait } from "../program/program.ts";

/** An instruction has at most 65,535 words, and a phi takes three and then two for each input. */
const MOST_INPUTS = 32766;

export function demotePhis(p: Program, fn: Func): void {
  for (const block of fn.blocks) {
    if (block.phis.length === 0) continue;
    const chosen =
      block.predecessors.length > MOST_INPUTS
        ? block.phis.filter((phi) => fitsInVariable(p, p.code.type(phi)))
        : block.continueTarget !== undefined && p.passes.has("ssa")
          ? booleansFromOutside(p, fn, block)
          : undefined;
    if (chosen === undefined || chosen.length === 0) continue;
    const demoted = new Set(chosen);
    block.phis = block.phis.filter((phi) => !demoted.has(phi));
    for (const phi of chosen) demote(p, fn, block, phi);
    block.body = chosen.concat(block.body);
  }
}

/** A variable that holds pointers would need a capability or a decoration. */
function fitsInVariable(p: Program, type: Value): boolean {
  let element = type;
  while (p.code.opcode(element) === Op.TypeArray) element = partType(p, element, 0);
  return !p.has(type, Trait.Handle) && p.code.opcode(element) !== Op.TypePointer;
}

/** NVIDIA's compiler crashes on a loop's boolean phi whose next value is neither a constant nor computed by the loop. */
function booleansFromOutside(p: Program, fn: Func, header: Block): Value[] | undefined {
  const { code } = p;
  const isBoolean = (phi: Value): boolean => code.opcode(scalarType(p, code.type(phi))) === Op.TypeBool;
  if (!header.phis.some(isBoolean)) return undefined;
  const inside = p.newMark();
  for (let i = header.index; i < constructEnd(header); i++) {
    const { phis, body } = fn.blocks[i];
    if (i > header.index) for (const row of phis) p.setMark(row, inside);
    for (const row of body) p.setMark(row, inside);
  }
  const edge = header.predecessors.findIndex(({ index }) => index >= header.index);
  return header.phis.filter((phi) => {
    const next = code.operand(phi, edge);
    return isBoolean(phi) && p.mark(next) !== inside && !p.isGlobal(next);
  });
}

function demote(p: Program, fn: Func, block: Block, phi: Value): void {
  const { code } = p;
  p.standAt(phi);
  const pointer = p.global(Op.TypePointer, NONE, [~StorageClass.Function, code.type(phi)]);
  const variable = p.make(Op.Variable, pointer, [~StorageClass.Function]);
  fn.variables.push(variable);
  for (const [edge, from] of block.predecessors.entries()) {
    p.standAt(from.terminator);
    from.body.push(p.make(Op.Store, NONE, [variable, code.operand(phi, edge)]));
  }
  code.setOpcode(phi, Op.Load);
  p.setOperands(phi, [variable]);
}
