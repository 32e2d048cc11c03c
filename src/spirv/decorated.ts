import { type Declarations, WHOLE } from "./declarations.ts";
import { Decoration } from "./enums.generated.ts";

/** What decorations say of a variable or a struct member, as bits. */
export enum Trait {
  RowMajor = 1,
  NonWritable = 2,
  Coherent = 4,
  Volatile = 8,
  Flat = 16,
  NoPerspective = 32,
  Centroid = 64,
  Sample = 128,
  PerVertex = 256,
  /** Per primitive, or per vertex in the order of AMD's hardware. */
  Unsupported = 512,
}

/** The decorations of a variable or a struct member. An absent number is -1. */
export class Decorated {
  traits = 0;
  offset = -1;
  matrixStride = -1;
  location = -1;
  component = 0;
  index = 0;
  builtIn = -1;
  set = -1;
  binding = -1;

  apply(kind: Decoration, value: number): void {
    this.traits |= TRAITS.get(kind) ?? 0;
    if (kind === Decoration.Offset) this.offset = value;
    else if (kind === Decoration.MatrixStride) this.matrixStride = value;
    else if (kind === Decoration.Location) this.location = value;
    else if (kind === Decoration.Component) this.component = value;
    else if (kind === Decoration.Index) this.index = value;
    else if (kind === Decoration.BuiltIn) this.builtIn = value;
    else if (kind === Decoration.DescriptorSet) this.set = value;
    else if (kind === Decoration.Binding) this.binding = value;
  }
}

const TRAITS = new Map([
  [Decoration.RowMajor, Trait.RowMajor],
  [Decoration.NonWritable, Trait.NonWritable],
  [Decoration.Coherent, Trait.Coherent],
  [Decoration.Volatile, Trait.Volatile],
  [Decoration.Flat, Trait.Flat],
  [Decoration.NoPerspective, Trait.NoPerspective],
  [Decoration.Centroid, Trait.Centroid],
  [Decoration.Sample, Trait.Sample],
  [Decoration.PerVertexKHR, Trait.PerVertex],
  [Decoration.PerPrimitiveEXT, Trait.Unsupported],
  [Decoration.ExplicitInterpAMD, Trait.Unsupported],
]);

export function decorationsOf(declarations: Declarations, id: number): Decorated {
  const decorated = new Decorated();
  for (let use = declarations.of(id); use; use = use.next) {
    if (use.member === WHOLE) decorated.apply(use.kind, declarations.module.words[use.at] ?? 0);
  }
  return decorated;
}

export function decorateMembers(
  declarations: Declarations,
  structId: number,
  members: readonly { decorated: Decorated }[],
): void {
  for (let use = declarations.of(structId); use; use = use.next) {
    if (use.member !== WHOLE) members[use.member]?.decorated.apply(use.kind, declarations.module.words[use.at] ?? 0);
  }
}
