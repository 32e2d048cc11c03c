import { Scratch } from "../../base/scratch.ts";
import { isVirtual, type Operand, Pseudo, unitOf, wordsIn } from "../../machine/program.ts";
import { type Chip, Feature, hasFeature } from "../isa/chip.ts";
import { Format } from "../isa/formats.ts";
import type { Instruction } from "../isa/instruction.ts";
import { Mnemonic } from "../isa/mnemonic.ts";
import { Reg } from "../isa/registers.ts";
import { formatOf } from "../isa/table.ts";
import { type AmdMachineProgram, isLiteral } from "../machine.ts";

const lastUseSpace = new Scratch();
const FOREVER = 0x7fffffff;

/** Before GFX10, a comparison with a literal has only the short form, which writes VCC whatever its result is. */
function comparesLiteral(chip: Chip, inst: Instruction): boolean {
  if (hasFeature(chip, Feature.Vop3Literal)) return false;
  return inst.mnemonic >= 0 && formatOf(inst.mnemonic) === Format.VOPC && isLiteral(inst.src0);
}

function takesVcc({ mnemonic }: Instruction): boolean {
  return mnemonic === Mnemonic.v_cndmask_b32 || (mnemonic >= 0 && formatOf(mnemonic) === Format.VOPC);
}

/** Puts short-lived lane masks in VCC, where comparisons and selects have encodings of half the size. */
export function assignVcc(program: AmdMachineProgram, chip: Chip): void {
  const { instructions } = program;
  if (!instructions.some(takesVcc)) return;
  const lastUse = findLastUses(program);
  for (let i = 0; i < instructions.length; i++) {
    const { mnemonic, dst } = instructions[i];
    if (mnemonic < 0 || !isVirtual(dst) || wordsIn(dst) !== chip.maskWords) continue;
    const last = lastUse[unitOf(dst)];
    if (last === FOREVER || last < i) continue;
    if (
      formatOf(mnemonic) !== Format.VOPC &&
      (formatOf(mnemonic) > Format.SOP2 ||
        instructions[last].mnemonic !== Mnemonic.v_cndmask_b32 ||
        instructions[last].src2 !== dst)
    )
      continue;
    if (!staysIntact(chip, program, i, last)) continue;
    for (let n = i; n <= last; n++) replace(instructions[n], dst);
    // The last reader may itself put its result in VCC.
    i = last - 1;
  }
}

/** By first unit, for the runs that are only ever read whole and by real instructions. */
function findLastUses({ instructions, copies, edges, runs, unitCount }: AmdMachineProgram): Int32Array {
  const lastUse = lastUseSpace.take(unitCount, -1);
  const note = (operand: Operand, position: number): void => {
    if (!isVirtual(operand)) return;
    const run = runs[unitOf(operand)];
    const first = unitOf(run);
    lastUse[first] = run === operand && lastUse[first] !== FOREVER ? position : FOREVER;
  };
  for (let i = 0; i < instructions.length; i++) {
    const inst = instructions[i];
    note(inst.src0, i);
    note(inst.src1, i);
    note(inst.src2, i);
  }
  for (const sources of copies) for (const source of sources) note(source, FOREVER);
  for (const { sources } of edges) for (const source of sources) note(source, FOREVER);
  return lastUse;
}

/** Masks that live longer than this keep ordinary registers, which also keeps the search linear. */
const REACH = 48;

function staysIntact(chip: Chip, { instructions, edges }: AmdMachineProgram, first: number, last: number): boolean {
  if (last - first > REACH) return false;
  const mask = instructions[first].dst;
  for (let i = first + 1; i <= last; i++) {
    const inst = instructions[i];
    const opcode: number = inst.mnemonic;
    if (inst.dst === mask || opcode === Pseudo.Label) return false;
    if (opcode === Pseudo.Edge && edges[inst.imm].wave) return false;
    if (i < last && (inst.sdst === Reg.Vcc || comparesLiteral(chip, inst))) return false;
  }
  return true;
}

function replace(inst: Instruction, mask: Operand): void {
  if (inst.dst === mask) inst.dst = Reg.Vcc;
  if (inst.src0 === mask) inst.src0 = Reg.Vcc;
  if (inst.src1 === mask) inst.src1 = Reg.Vcc;
  if (inst.src2 === mask) inst.src2 = Reg.Vcc;
}
