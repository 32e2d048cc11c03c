// Takes all waits and wait states out of a program, and has our own last passes put in those that they think it needs.
import { assemble } from "../../src/amd/finish/assemble.ts";
import { finishInstructions } from "../../src/amd/finish/finish.ts";
import { decode } from "../../src/amd/isa/decode.ts";
import { Instruction } from "../../src/amd/isa/instruction.ts";
import { wordsOf } from "../../src/amd/isa/listing.ts";
import { Mnemonic as M } from "../../src/amd/isa/mnemonic.ts";
import { Trait } from "../../src/amd/isa/row.ts";
import { traitsOf } from "../../src/amd/isa/table.ts";
import { AmdPseudo, newInstruction } from "../../src/amd/machine.ts";
import { type AmdProgram, chipOf } from "../../src/amd/program.ts";
import { Barrier } from "../../src/lane/ops.ts";
import { Pseudo } from "../../src/machine/program.ts";

const WAITS = [M.s_waitcnt, M.s_waitcnt_vscnt, M.s_waitcnt_depctr, M.s_nop, M.s_delay_alu, M.s_clause];

function pseudo(opcode: number, imm: number): Instruction {
  return Object.assign(newInstruction(opcode), { imm });
}

/** A program with constant data stays as it is. Labels are numbered by their old word offsets. */
export function refinish(program: AmdProgram): AmdProgram {
  const chip = chipOf(program);
  const words = wordsOf(program.code.subarray(0, program.stats.codeBytes));
  const placed = new Map<number, Instruction>();
  const targets = new Set<number>();
  const loopHeaders = new Set<number>();
  for (let at = 0; at < words.length; ) {
    const inst = new Instruction();
    placed.set(at, inst);
    at = decode(chip, words, at, inst);
    if (inst.mnemonic === M.s_getpc_b64) return program;
    if (!(traitsOf(inst.mnemonic) & Trait.Branch)) continue;
    if (inst.imm < 0) loopHeaders.add(at + inst.imm);
    inst.imm += at;
    targets.add(inst.imm);
  }
  const bare = [...placed].flatMap(([at, inst]) => [
    ...(targets.has(at) ? [pseudo(Pseudo.Label, at)] : []),
    ...(inst.mnemonic === M.s_barrier ? [pseudo(AmdPseudo.Fence, Barrier.Shared | Barrier.Device)] : []),
    ...(WAITS.includes(inst.mnemonic) ? [] : [inst]),
  ]);
  const { code, codeBytes } = assemble(chip, finishInstructions(chip, bare, loopHeaders, true), words.length, []);
  const { isFromAco, ...rest } = program as AmdProgram & { isFromAco?: boolean };
  // The order of a vertex shader's stores and exports is still ACO's.
  return { ...rest, ...(program.stage === "vertex" && { isFromAco }), code, stats: { ...program.stats, codeBytes } };
}
