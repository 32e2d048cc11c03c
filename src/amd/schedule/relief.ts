import { Arc, Node } from "../../machine/dependences.ts";
import { File } from "../../machine/program.ts";
import { Reordering } from "./reordering.ts";

/** Runs an instruction that frees as many registers as it takes as soon as its sources are there, however far below it stands. */
export class Relief extends Reordering {
  protected arrange(end: number): void {
    const { nodes, arcs, input, growth } = this;
    const freeing: number[] = [];
    for (let next = this.first; next < end; next++) {
      if (nodes[next * Node.Size + Node.Waiting] < 0) continue;
      for (let i: number | undefined = next; i !== undefined; i = freeing.pop()) {
        this.emit(i);
        for (let arc = nodes[i * Node.Size + Node.Arcs]; arc !== 0; arc = arcs[arc + Arc.Next]) {
          const to = arcs[arc + Arc.To];
          if (--nodes[to * Node.Size + Node.Waiting] > 0) continue;
          this.measureGrowth(input[to]);
          if (growth[File.Vector] <= 0 && growth[File.Scalar] <= 0) freeing.push(to);
        }
      }
    }
  }
}
