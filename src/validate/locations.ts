/** The locations and components that an entry point's inputs and outputs take. */
import { Decoration, StorageClass } from "../spirv/enums.generated.ts";
import { partOf } from "./composites.ts";
import type { Validation } from "./context.ts";
import { Stage } from "./stages.ts";
import { Is } from "./traits.ts";

/** No device comes near this many locations, and past it overlaps go unchecked. */
const MAX_LOCATIONS = 4096;

/** Whether the stage's inputs or outputs have an outer array, with an element for each vertex. */
export function isPerVertex(stage: Stage, input: boolean): boolean {
  return (stage & (input ? Stage.Tessellation | Stage.Geometry : Stage.Control | Stage.Mesh)) !== 0;
}

function addVariable(_: Validation, locations: Locations): void {
  locations.addInHand();
}

export class Locations {
  private readonly v: Validation;
  private readonly stage: Stage;
  /** The components in use, by location and by space: inputs, outputs, patches, blend indexes and streams are apart. */
  private readonly taken = new Map<number, number>();
  private space = 0;

  constructor(v: Validation, stage: Stage) {
    this.v = v;
    this.stage = stage;
  }

  add(variable: number): void {
    this.v.attempt(this.v.definitions[variable], "location", addVariable, this);
  }

  addInHand(): void {
    const { v, stage } = this;
    const { decorations } = v;
    const id = v.word(2);
    const input = v.word(3) === StorageClass.Input;
    const patch = decorations.has(id, Decoration.Patch);
    const index = decorations.value(id, Decoration.Index);

    this.space =
      (input ? 1 : 0) +
      (patch ? 2 : 0) +
      (index === 1 ? 4 : 0) +
      8 * Math.max(0, decorations.value(id, Decoration.Stream));
    const arrayed =
      (isPerVertex(stage, input) && !(patch && stage & Stage.Tessellation)) ||
      decorations.has(id, Decoration.PerVertexKHR);
    const type = arrayed ? v.unarrayed(v.contentOf(id)) : v.contentOf(id);
    const location = decorations.value(id, Decoration.Location);
    if (location >= 0) {
      this.take(type, location, Math.max(0, decorations.value(id, Decoration.Component)));
      return;
    }
    v.need(
      decorations.has(type, Decoration.Block),
      "an input or output needs a Location",
      v.is[type] & Is.Struct ? "Location-04917" : "Location-04916",
    );
    for (let i = 0; i < v.counts[type]; i++) {
      const member = decorations.member(type, i);
      const own = decorations.value(member, Decoration.Location);
      if (own < 0) v.reject(`the block has no Location, so member ${i} needs one`, "Location-04919");
      this.take(partOf(v, type, i), own, Math.max(0, decorations.value(member, Decoration.Component)));
    }
  }

  private take(whole: number, first: number, component: number): void {
    const { v } = this;
    // Pairs of a composite and the number of its parts that are done.
    const stack = [whole, 0];
    let location = first;
    for (let steps = 0; stack.length > 0 && location < MAX_LOCATIONS && steps < 16 * MAX_LOCATIONS; steps++) {
      const type = stack[stack.length - 2];
      const is = v.is[type];
      const done = stack[stack.length - 1]++;
      if (is & Is.Struct && done === 0) {
        v.need(
          !v.decorations.onAnyMember(type, v.counts[type], Decoration.Location),
          "a member has no Location if what holds it has one",
          "Location-04918",
        );
      }
      if (is & (Is.Array | Is.Matrix | Is.Struct)) {
        if (done < (is & Is.Struct ? v.counts[type] : v.counts[type] || 1)) stack.push(partOf(v, type, done), 0);
        else stack.length -= 2;
        continue;
      }
      v.need(v.fits(type, Is.Scalar | Is.Vector, Is.Number), "only numbers, and composites of them, take locations");
      const components = Math.min(8, v.counts[type] * (v.width(type) === 64 ? 2 : 1));
      for (let mask = ((1 << components) - 1) << (component & 3); mask !== 0; mask >>= 4)
        this.mark(location++, mask & 15);
      stack.length -= 2;
    }
  }

  private mark(location: number, components: number): void {
    const key = this.space * 2 * MAX_LOCATIONS + location;
    const before = this.taken.get(key) ?? 0;
    const input = (this.space & 1) === 1;
    if (before & components)
      this.v.reject(
        `another ${input ? "input" : "output"} takes location ${location} already`,
        input ? "OpEntryPoint-08721" : "OpEntryPoint-08722",
      );
    this.taken.set(key, before | components);
  }
}
