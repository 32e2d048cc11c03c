import { type MachineInstruction, type MachineProgram, Pseudo } from "./program.ts";

/** What the compiler knows of one encoded instruction. */
export interface Traced {
  origin: number;
  /** Words of the Scalar and of the Vector file. */
  live: readonly [number, number];
}

/** Follows instructions from allocated Machine IR to their bytes. Made only for a source map. */
export class Trace<Inst extends MachineInstruction> {
  /** By position in Machine IR, twice: the most words that are live there in the Scalar and the Vector file. */
  readonly pressure: number[] = [];
  private readonly positions = new Map<Inst, number>();
  private readonly encoded: Inst[] = [];

  constructor(private readonly program: MachineProgram<Inst>) {}

  /** What is new at the end of `output` stands for the instruction at `position`. */
  noteExpanded(output: readonly Inst[], position: number): void {
    for (let n = output.length - 1; n >= 0 && !this.positions.has(output[n]); n--)
      this.positions.set(output[n], position);
  }

  noteEncoded(inst: Inst): void {
    this.encoded.push(inst);
  }

  /** For each encoded instruction. What a later pass added, such as a wait or a reload, counts with what follows it. */
  finish(): Traced[] {
    const { instructions } = this.program;
    const origins = new Int32Array(instructions.length + 1);
    for (let i = instructions.length - 1; i >= 0; i--) origins[i] = instructions[i].origin || origins[i + 1];
    // Arguments are there from the start, wherever they are declared.
    const start = instructions.findLastIndex(({ mnemonic }) => mnemonic === Pseudo.Argument);
    const liveAt = (position: number, file: number): number =>
      Math.max(this.pressure[2 * position + file], this.pressure[2 * Math.max(position, start) + file]);
    const traced: Traced[] = new Array(this.encoded.length);
    for (let n = traced.length - 1, position = instructions.length - 1; n >= 0; n--) {
      position = this.positions.get(this.encoded[n]) ?? position;
      traced[n] = { origin: origins[position], live: [liveAt(position, 0), liveAt(position, 1)] };
    }
    return traced;
  }
}
