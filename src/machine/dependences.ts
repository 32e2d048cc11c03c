// What must come before what, within one stretch between branches: the graph that a list scheduler works on.
import { grown, Scratch } from "../base/scratch.ts";
import {
  isVirtual,
  type MachineInstruction,
  type MachineProgram,
  type Operand,
  Pseudo,
  unitOf,
  wordsIn,
} from "./program.ts";

/** What a scheduler needs to know of a target. */
export interface Timing<Inst extends MachineInstruction> {
  /** Whether nothing may move across the instruction. */
  isBarrier(inst: Inst): boolean;
  /** The delay slots that it fills. */
  slots(inst: Inst): number;
  /** The slots that must be filled between the two. `source` is the operand's number, or -1 for fixed state. */
  delay(producer: Inst, consumer: Inst, source: number): number;
  /** About how long a reader of the result is held up by the hardware itself. */
  latency(inst: Inst): number;
  /** A bit for each kind of fixed state, such as a memory or a flag register, below `FIXED_STATES`. */
  reads(inst: Inst): number;
  writes(inst: Inst): number;
}

const FIXED_STATES = 8;

export enum Node {
  /** Predecessors that are not placed yet, or -1 once the node is. */
  Waiting,
  Height,
  /** When its sources are there, by the count of slots and by the clock. */
  SlotReady,
  TimeReady,
  /** The head of its list of arcs. */
  Arcs,
  Size,
}

export enum Arc {
  Next,
  To,
  Delay,
  Latency,
  Size,
}

const nodeSpace = new Scratch();
const producerSpace = new Scratch();
let arcSpace: Int32Array = new Int32Array(1024 * Arc.Size);

/** No unit may be written after it was read within one stretch. */
export class Dependences<Inst extends MachineInstruction> {
  protected readonly input: readonly Inst[];
  protected readonly nodes: Int32Array;
  protected arcs: Int32Array = arcSpace;
  /** Where the stretch starts. */
  protected first = 0;
  /** By unit: the position that last wrote it. */
  private readonly producers: Int32Array;
  private readonly lastWriters: number[] = new Array(FIXED_STATES).fill(-1);
  /** By state, those since its last writer. */
  private readonly readers: (number[] | undefined)[] = new Array(FIXED_STATES);
  private arcsUsed: number = Arc.Size;

  constructor(
    protected readonly program: MachineProgram<Inst>,
    protected readonly timing: Timing<Inst>,
  ) {
    this.input = program.instructions;
    this.nodes = nodeSpace.take(this.input.length * Node.Size);
    this.producers = producerSpace.take(program.unitCount, -1);
  }

  protected startStretch(first: number): void {
    this.first = first;
    this.arcsUsed = Arc.Size;
  }

  protected listedSources({ mnemonic, imm }: Inst): readonly Operand[] {
    if (mnemonic === Pseudo.Copy) return this.program.copies[imm];
    return mnemonic === Pseudo.Edge ? this.program.edges[imm].sources : [];
  }

  protected addNode(i: number): void {
    const { producers, timing } = this;
    const inst = this.input[i];
    const { dst } = inst;
    this.dependOn(inst.src0, i, 0);
    this.dependOn(inst.src1, i, 1);
    this.dependOn(inst.src2, i, 2);
    this.dependOn(inst.src3, i, 3);
    if (inst.mnemonic === Pseudo.Copy) for (const source of this.program.copies[inst.imm]) this.dependOn(source, i, 0);
    // A later write updates a unit in place.
    this.dependOn(dst, i, 0);
    for (let unit = unitOf(dst), n = isVirtual(dst) ? wordsIn(dst) : 0; n > 0; n--) producers[unit++] = i;
    const writes = timing.writes(inst);
    const reads = timing.reads(inst);
    for (let state = 0, bits = reads | writes; bits !== 0; state++, bits >>= 1) {
      if (!(bits & 1)) continue;
      const writer = this.lastWriters[state];
      const readers = this.readers[state];
      if (writer >= this.first)
        this.addArc(writer, i, (reads >> state) & 1 ? timing.delay(this.input[writer], inst, -1) : 0, 0);
      if ((writes >> state) & 1) {
        if (readers) for (const reader of readers) if (reader >= this.first) this.addArc(reader, i, 0, 0);
        this.readers[state] = undefined;
        this.lastWriters[state] = i;
      } else if (readers) {
        readers.push(i);
      } else {
        this.readers[state] = [i];
      }
    }
  }

  private dependOn(operand: Operand, to: number, source: number): void {
    if (!isVirtual(operand)) return;
    const { input, timing } = this;
    for (let unit = unitOf(operand), n = wordsIn(operand), last = -1; n > 0; n--) {
      const from = this.producers[unit++];
      if (from < this.first || from === last) continue;
      this.addArc(from, to, timing.delay(input[from], input[to], source), timing.latency(input[from]));
      last = from;
    }
  }

  private addArc(from: number, to: number, delay: number, latency: number): void {
    const { nodes } = this;
    const at = this.arcsUsed;
    if (at === this.arcs.length) this.arcs = arcSpace = grown(arcSpace, 0);
    const { arcs } = this;
    arcs[at + Arc.Next] = nodes[from * Node.Size + Node.Arcs];
    arcs[at + Arc.To] = to;
    arcs[at + Arc.Delay] = delay;
    arcs[at + Arc.Latency] = Math.max(delay, latency);
    nodes[from * Node.Size + Node.Arcs] = at;
    nodes[to * Node.Size + Node.Waiting]++;
    this.arcsUsed += Arc.Size;
  }
}
