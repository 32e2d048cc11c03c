// Lowers the count of live VGPRs in the stretches where it is high. No one order is best for all code, so it tries two.
import { Arc, Node } from "../../machine/dependences.ts";
import type { Liveness } from "../../machine/liveness.ts";
import { File } from "../../machine/program.ts";
import type { Chip } from "../isa/chip.ts";
import type { Instruction } from "../isa/instruction.ts";
import type { AmdMachineProgram } from "../machine.ts";
import { Reordering } from "./reordering.ts";
import { LooseTiming } from "./timing.ts";

/** Above this many live VGPRs, freeing some comes before all else. */
export const CROWDED_VGPRS = 48;
/** What an order may add to the live SGPRs, beyond what the given one adds. */
const SPARE_SGPRS = 8;

interface Candidate {
  order: number[];
  /** By file: the most live words, above those at the start of the stretch. */
  peak: number[];
}

export class Relief extends Reordering {
  constructor(
    chip: Chip,
    program: AmdMachineProgram,
    liveness: Liveness<Instruction>,
    private readonly pressure: readonly number[],
  ) {
    super(program, new LooseTiming(chip, program), liveness);
  }

  protected isWorthwhile(end: number): boolean {
    for (let i = this.first; i < end; i++) if (this.pressure[2 * i + File.Vector] > CROWDED_VGPRS) return true;
    return false;
  }

  protected arrange(end: number): void {
    const given: number[] = [];
    for (let i = this.first; i < end; i++) given.push(i);
    const near = this.freeEarly(given);
    const far = this.freeEarly(this.onDemand(end));
    const isBetter =
      far.peak[File.Vector] < near.peak[File.Vector] && far.peak[File.Scalar] <= near.peak[File.Scalar] + SPARE_SGPRS;
    for (const i of (isBetter ? far : near).order) this.emit(i);
  }

  /** Keeps to `preferred`, but runs an instruction that frees as many registers as it takes once its sources are there. */
  private freeEarly(preferred: readonly number[]): Candidate {
    const { nodes, arcs, input, growth, first } = this;
    const waiting = preferred.map((_, n) => nodes[(first + n) * Node.Size + Node.Waiting]);
    const order: number[] = [];
    const freeing: number[] = [];
    const live = [0, 0];
    const peak = [0, 0];
    for (const next of preferred) {
      if (waiting[next - first] < 0) continue;
      for (let i: number | undefined = next; i !== undefined; i = freeing.pop()) {
        this.measureGrowth(input[i]);
        for (let file = 0; file < 2; file++) {
          live[file] += growth[file];
          peak[file] = Math.max(peak[file], live[file]);
        }
        order.push(i);
        waiting[i - first] = -1;
        this.countReads(input[i], -2);
        for (let arc = nodes[i * Node.Size + Node.Arcs]; arc !== 0; arc = arcs[arc + Arc.Next]) {
          const to = arcs[arc + Arc.To];
          if (--waiting[to - first] > 0) continue;
          this.measureGrowth(input[to]);
          if (growth[File.Vector] <= 0 && growth[File.Scalar] <= 0) freeing.push(to);
        }
      }
    }
    for (const i of order) this.countReads(input[i], 2);
    return { order, peak };
  }

  /** Each instruction just before the first that needs it. Of several sources the latest goes first: it tends to end the longest chain. */
  private onDemand(end: number): number[] {
    const { nodes, arcs, first } = this;
    const sources: (number[] | undefined)[] = [];
    for (let i = first; i < end; i++) sources.push([]);
    for (let i = first; i < end; i++)
      for (let arc = nodes[i * Node.Size + Node.Arcs]; arc !== 0; arc = arcs[arc + Arc.Next])
        sources[arcs[arc + Arc.To] - first]?.push(i);
    const order: number[] = [];
    const path: number[] = [];
    for (let root = first; root < end; root++) {
      if (nodes[root * Node.Size + Node.Arcs] === 0) path.push(root);
      while (path.length > 0) {
        const i = path[path.length - 1];
        const source = sources[i - first]?.pop();
        if (source === undefined) {
          order.push(i);
          sources[i - first] = undefined;
          path.pop();
        } else if (sources[source - first]) path.push(source);
      }
    }
    return order;
  }
}
