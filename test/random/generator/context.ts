/** What the parts of the generator share while they write one program. */
import type { Job } from "../../../src/job/job.ts";
import type { Random } from "../../support/random.ts";
import { type Id, ModuleText, type Type, typeOf, UINT } from "./text.ts";

/**
 * `Fixed` values are certainly the same in a whole workgroup. `Uniform` ones come from uniform sources, but may have
 * been assigned in divergent flow, which is for the compiler to notice.
 */
export enum Spread {
  Fixed,
  Uniform,
  Divergent,
}

/** A result, or a variable that holds one. */
export interface Value {
  id: Id;
  type: Type;
  spread: Spread;
}

export interface PrivateArray {
  id: Id;
  storage: string;
  element: Type;
  length: number;
}

/** Where the results of subgroup operations may depend on which invocations take part. */
export type SubgroupUse = "nowhere" | "in sums" | "converged" | "anywhere";

/** Of the square target of a fragment shader. */
export const SIDE = 8;

export class Context {
  readonly text = new ModuleText();
  readonly job: Required<Pick<Job, "buffers" | "images">> & Job = { buffers: {}, images: {} };
  readonly isFragment: boolean;
  readonly groupSize: number;
  readonly groups: number;
  readonly invocations: number;
  readonly subgroups: SubgroupUse;
  /** The program has barriers or derivatives, so the generator keeps track of where a workgroup is together. */
  readonly converges: boolean;
  /** Without writes, more loads count as constant, and helpers need no mask of their own. */
  readonly writesMemory: boolean;
  readonly depth: number;
  /** The optional kinds of memory that this program reads. */
  readonly sources: readonly string[];
  /** Of the elements of an array in shared memory. */
  readonly sharedType: Type;
  /** The results that dominate the code being written. */
  values: Value[] = [];
  variables: Value[] = [];
  arrays: PrivateArray[] = [];
  /** Subgroups of at least this size, up to the interpreter's, all give one result. */
  lanes = 1;
  private readonly scalars: Type[];
  private readonly vectors: number;
  private readonly divergence: number;

  constructor(readonly random: Random) {
    const some = <Item>(items: Item[], share: number): Item[] => items.filter(() => random.chance(share));
    this.isFragment = random.chance(0.1);
    this.subgroups =
      random.chance(0.25) && !this.isFragment ? random.pick(["in sums", "converged", "anywhere"]) : "nowhere";
    this.groupSize = random.pick(
      this.subgroups === "converged" ? [4, 7, 8, 8, 32, 64, 70] : [7, 8, 13, 24, 32, 40, 64, 70],
    );
    this.groups = this.groupSize < 16 && random.chance(0.4) ? 2 : 1;
    if (random.chance(0.02)) this.groupSize = 192;
    this.invocations = this.isFragment ? SIDE * SIDE : this.groups * this.groupSize;
    this.converges = this.subgroups === "converged" || random.chance(this.isFragment ? 0.6 : 0.25);
    this.writesMemory = !this.isFragment || random.chance(0.6);
    this.depth = random.pick([1, 1, 2, 2, 3]);
    this.divergence = random.pick([0.15, 0.4, 0.7]);
    this.vectors = random.pick([0, 0.1, 0.4]);
    this.sources = some(["record", "record", "address", "banks", "pictures"], 0.2);
    const integers = some([8, 16, 64], 0.3).flatMap((width) => [typeOf("uint", width), typeOf("int", width)]);
    const floats = [...some([32], 0.6), ...some([16], 0.25), ...some([64], 0.15)].map((width) =>
      typeOf("float", width),
    );
    this.scalars = [UINT, UINT, typeOf("int", 32), ...integers, ...floats, ...floats];
    this.sharedType = this.anyType();
  }

  /** One of the program's numeric types. */
  number(size = this.random.chance(this.vectors) ? 2 + this.random.below(3) : 1): Type {
    const { kind, width } = this.random.pick(this.scalars);
    return typeOf(kind, width, size);
  }

  anyType(): Type {
    const type = this.number();
    return this.random.chance(0.15) ? typeOf("bool", 1, type.size) : type;
  }

  spread(): Spread {
    return this.random.chance(this.divergence) ? Spread.Divergent : Spread.Uniform;
  }

  /** A word that `main` sets before anything else. */
  global(name: "id" | "local" | "group" | "hash"): Id {
    return this.text.once(name, () => this.text.variable("Private", UINT));
  }

  load(name: "id" | "local" | "group" | "hash"): Id {
    return this.text.op("Load", UINT, this.global(name));
  }
}
