import { ABSENT, Edge, type MachineLabel, type Operand, Pseudo } from "../../machine/program.ts";
import type { Instruction } from "../isa/instruction.ts";
import { Mnemonic } from "../isa/mnemonic.ts";
import type { Emitter } from "./emitter.ts";

/** @param branch What the wave does, or ABSENT if only some lanes leave. */
export function emitEdge(
  e: Emitter,
  lanes: MachineLabel | undefined,
  wave: MachineLabel | undefined,
  branch: number,
  sources: Operand[] = [],
): Instruction {
  const edge = new Edge(lanes, wave, branch !== Mnemonic.s_branch);
  edge.sources = sources;
  lanes?.incoming.push(edge);
  const inst = e.emit(Pseudo.Edge, ABSENT);
  inst.imm = e.program.edges.push(edge) - 1;
  inst.format = branch;
  return inst;
}

export function emitLabel(e: Emitter, label: MachineLabel): void {
  e.emit(Pseudo.Label).imm = label.id;
  e.newStretch();
}

export function fallInto(e: Emitter, label: MachineLabel): void {
  emitEdge(e, label, label, Mnemonic.s_branch);
  emitLabel(e, label);
}
