import type { Location, Mover } from "../../machine/parallel-copy.ts";
import { ABSENT, File } from "../../machine/program.ts";
import { reverseBits } from "../../semantics/integer.ts";
import { Generation } from "../isa/chip.ts";
import { type Instruction, Modifier } from "../isa/instruction.ts";
import { Mnemonic as M } from "../isa/mnemonic.ts";
import { inlineConstant, isScalarRegister, isVgpr, Reg } from "../isa/registers.ts";
import { hasInstruction } from "../isa/table.ts";
import { type AmdMachineProgram, isLiteral, MAX_BUFFER_OFFSET, newInstruction } from "../machine.ts";
import type { Frame } from "./frame.ts";

/** The location of each file's first register. Those of real registers are their operand codes. */
export const FILE_STARTS = [Reg.S0, Reg.V0, 1 << 10, 1 << 28];

function fileAt(location: Location): File | undefined {
  if (location >= FILE_STARTS[File.ScalarSlot])
    return location >= FILE_STARTS[File.VectorSlot] ? File.VectorSlot : File.ScalarSlot;
  if (isVgpr(location)) return File.Vector;
  return isScalarRegister(location) ? File.Scalar : undefined;
}

/** Emits moves between registers, spill slots and constants. Only a swap of two SGPRs changes SCC. */
export class Moves implements Mover {
  constructor(
    private readonly program: AmdMachineProgram,
    private readonly frame: Frame,
    private readonly output: Instruction[],
  ) {}

  move(to: Location, from: Location): void {
    const { frame } = this;
    const source = fileAt(from);
    switch (fileAt(to)) {
      case File.Scalar:
        if (source === File.ScalarSlot) this.accessLane(M.v_readlane_b32, from, to);
        else this.moveScalar(to, from);
        return;
      case File.Vector:
        if (source === File.VectorSlot) this.accessScratch(true, from, to);
        else this.moveVector(to, source === File.ScalarSlot ? this.through(frame.spareSgpr, from) : from);
        return;
      case File.ScalarSlot:
        this.accessLane(
          M.v_writelane_b32,
          to,
          source === File.ScalarSlot || isLiteral(from) ? this.through(frame.spareSgpr, from) : from,
        );
        return;
      default:
        this.accessScratch(false, to, source === File.Vector ? from : this.through(frame.spareVgprs, from));
    }
  }

  swap(a: Location, b: Location): void {
    const isScalar = fileAt(a) === File.Scalar || fileAt(a) === File.ScalarSlot;
    if (a < FILE_STARTS[File.ScalarSlot] && b < FILE_STARTS[File.ScalarSlot]) {
      if (!isScalar && hasInstruction(this.frame.chip, M.v_swap_b32))
        this.output.push(newInstruction(M.v_swap_b32, a, b));
      else this.exchange(isScalar ? M.s_xor_b32 : M.v_xor_b32, a, b);
      return;
    }
    const spare = isScalar ? this.frame.spareSgpr : this.frame.spareVgprs;
    const [slot, other] = a > b ? [a, b] : [b, a];
    this.move(spare, slot);
    if (other < FILE_STARTS[File.ScalarSlot]) {
      this.move(slot, other);
      this.move(other, spare);
      return;
    }
    // Two slots need a second register. Any will do while the first slot keeps its contents.
    const borrowed = isScalar ? Reg.S0 : Reg.V0;
    this.move(slot, borrowed);
    this.move(borrowed, other);
    this.move(other, spare);
    this.swap(slot, borrowed);
  }

  private exchange(xor: M, a: Location, b: Location): void {
    this.output.push(newInstruction(xor, a, a, b), newInstruction(xor, b, a, b), newInstruction(xor, a, a, b));
  }

  private through(register: Location, from: Location): Location {
    this.move(register, from);
    return register;
  }

  private moveScalar(to: Location, from: Location): void {
    const bits = isLiteral(from) ? this.program.literalBits(from) : undefined;
    if (bits !== undefined && bits === (bits << 16) >> 16) {
      this.output.push(newInstruction(M.s_movk_i32, to));
      this.output[this.output.length - 1].imm = bits;
    } else if (!this.widenLastMove(to, from)) {
      this.moveWord(M.s_mov_b32, M.s_brev_b32, to, from);
    }
  }

  private moveVector(to: Location, from: Location): void {
    this.moveWord(M.v_mov_b32, M.v_bfrev_b32, to, from);
  }

  /** Some literals, such as the sign bit, are the mirror image of a free constant. */
  private moveWord(move: M, mirror: M, to: Location, from: Location): void {
    const bits = isLiteral(from) ? this.program.literalBits(from) : 0;
    const mirrored = bits !== 0 && ((bits + 1) & 0xffffff) <= 1 ? inlineConstant(reverseBits(bits)) : Reg.None;
    const inst =
      mirrored === Reg.None
        ? newInstruction(move, to, isLiteral(from) ? Reg.Literal : from)
        : newInstruction(mirror, to, mirrored);
    if (mirrored === Reg.None) inst.literal = bits;
    this.output.push(inst);
  }

  /** Joins a move into an odd SGPR with the one just before, into its partner. */
  private widenLastMove(to: Location, from: Location): boolean {
    const last = this.output.at(-1);
    if (!last || last.mnemonic !== M.s_mov_b32 || to % 2 === 0 || last.dst !== to - 1) return false;
    if (to >= Reg.Vcc) return false;
    const isPair = isScalarRegister(from) && from % 2 === 1 && last.src0 === from - 1;
    const isSmall = from === Reg.Zero && last.src0 >= Reg.Zero && last.src0 < Reg.MinusOne;
    if (isPair || isSmall) last.mnemonic = M.s_mov_b64;
    return isPair || isSmall;
  }

  private accessLane(mnemonic: M, slot: Location, register: Location): void {
    const index = slot - FILE_STARTS[File.ScalarSlot];
    const vgpr = this.frame.firstLaneVgpr + Math.floor(index / this.frame.chip.waveSize);
    const [dst, source] = mnemonic === M.v_readlane_b32 ? [register, vgpr] : [vgpr, register];
    this.output.push(newInstruction(mnemonic, dst, source, Reg.Zero + (index % this.frame.chip.waveSize)));
  }

  private accessScratch(isLoad: boolean, slot: Location, register: Location): void {
    const { frame } = this;
    const usesBuffer = frame.chip.generation === Generation.Gfx6;
    const bytes = frame.firstSlotOffset + 4 * (slot - FILE_STARTS[File.VectorSlot]);
    const isFar = bytes > (usesBuffer ? MAX_BUFFER_OFFSET : frame.chip.maxFlatOffset);
    const address = isFar ? this.through(frame.spareVgprs + 1, this.program.constant(bytes)) : ABSENT;
    const inst = usesBuffer
      ? newInstruction(
          isLoad ? M.buffer_load_dword : M.buffer_store_dword,
          ABSENT,
          address,
          frame.scratchDescriptor,
          frame.scratchOffset,
        )
      : newInstruction(
          isLoad ? M.scratch_load_dword : M.scratch_store_dword,
          ABSENT,
          address,
          isFar ? ABSENT : frame.scratchOffset,
        );
    if (isLoad) inst.dst = register;
    else inst.src3 = register;
    inst.imm = isFar ? 0 : bytes;
    inst.modifiers = isFar && usesBuffer ? Modifier.Offen : 0;
    this.output.push(inst);
  }
}
