// Which location or built-in each part of an input or output variable is.
import { Slot } from "../lane/ops.ts";
import type { LocationType } from "../lane/shader.ts";
import { type Decorated, decorationsOf, Trait } from "../spirv/decorated.ts";
import { Kind } from "../spirv/type-kind.ts";
import type { Lowering } from "./context.ts";
import type { ShaderType } from "./types.ts";

export interface InterfacePart {
  /** -1 for a location. */
  builtIn: number;
  /** Location * 4 + component, or the part's number within its built-in. */
  word: number;
  scalar: ShaderType;
  traits: number;
  /** Which of the primitive's vertices a per-vertex input is from; otherwise -1. */
  vertex: number;
}

/** Describes the OpVariable at hand, and notes vertex attributes and colour targets in the shader's interface. */
export function describeInterface(cx: Lowering, type: ShaderType, isInput: boolean): InterfacePart[] {
  const { shader } = cx;
  const parts: InterfacePart[] = [];
  const decorated = decorationsOf(cx.declarations, cx.resultId);
  const isResult = !isInput && shader.stage === "fragment";
  const noted = isInput ? shader.stage === "vertex" && shader.attributes : isResult && shader.colors;
  let location = decorated.location < 0 ? -1 : decorated.location + decorated.index;
  let builtInWord = 0;
  let vertex = -1;
  if (decorated.index !== 0 && (decorated.index !== 1 || !isResult))
    cx.invalid("an Index must be 0 or 1, and is only for a fragment shader's outputs");
  if (type.parts > Slot.Count * 4) cx.fail("limit/locations", `${cx.name(cx.resultId)} is too large for an interface`);

  const visit = (inner: ShaderType, own: Decorated, traits: number): void => {
    if (inner.parts === 0) return;
    if (inner.kind === Kind.Struct) {
      for (const member of inner.members) {
        if (member.decorated.location >= 0) location = member.decorated.location;
        builtInWord = 0;
        visit(member.type, member.decorated, traits | member.decorated.traits);
      }
    } else if (inner.kind === Kind.Array || inner.kind === Kind.Matrix) {
      for (let i = 0; i < inner.length; i++) visit(inner.element, own, traits);
    } else if (!inner.isNumeric || (own.builtIn < 0 && inner.width === 1)) {
      cx.invalid("an input or output must be made of numbers");
    } else if (own.builtIn >= 0) {
      const { builtIn } = own;
      for (let i = 0; i < inner.parts; i++)
        parts.push({ builtIn, word: builtInWord++, scalar: inner.scalar, traits, vertex });
    } else {
      const words = own.component + inner.parts;
      checkPlace(cx, location, words, inner);
      for (let i = own.component; i < words; i++) {
        parts.push({ builtIn: -1, word: location * 4 + i, scalar: inner.scalar, traits, vertex });
      }
      if (isResult) noteBlendSource(cx, location - decorated.index, decorated.index);
      if (noted) note(noted, location, words, inner);
      location += words > 4 ? 2 : 1;
    }
  };
  if (!isInput || shader.stage !== "fragment" || !isPerVertex(type, decorated)) {
    visit(type, decorated, decorated.traits);
    return parts;
  }
  if (type.kind !== Kind.Array || type.length > 3)
    cx.invalid("a per-vertex input must be an array of up to three elements");
  // The elements share their locations.
  const first = location;
  for (vertex = 0; vertex < type.length; vertex++) {
    location = first;
    builtInWord = 0;
    visit(type.element, decorated, decorated.traits);
  }
  return parts;
}

/** The decoration may be on the members of a block instead of its variable. */
function isPerVertex(type: ShaderType, { traits }: Decorated): boolean {
  const block = type.kind === Kind.Array ? type.element : type;
  const inMember =
    block.kind === Kind.Struct && block.members.some(({ decorated }) => decorated.traits & Trait.PerVertex);
  return inMember || (traits & Trait.PerVertex) !== 0;
}

function checkPlace(cx: Lowering, location: number, words: number, type: ShaderType): void {
  if (location < 0) cx.fail("invalid/location", `${cx.name(cx.resultId)} has no Location decoration`);
  if (words > (type.width === 64 ? 8 : 4)) cx.fail("invalid/location", "the components run past their location");
  if (location * 4 + words > Slot.Position * 4) {
    cx.fail("limit/locations", `location ${location} runs past the last that is supported, ${Slot.Position - 1}`);
  }
}

/** The second blend source takes the place of the second target, here as in the hardware. */
function noteBlendSource(cx: Lowering, target: number, index: number): void {
  cx.shader.dualSource ||= index > 0;
  cx.lastColorTarget = Math.max(cx.lastColorTarget, target);
  if (!cx.shader.dualSource || cx.lastColorTarget === 0) return;
  const message = `a shader with a second blend source can write only colour target 0, not ${cx.lastColorTarget}`;
  cx.fail("limit/locations", message);
}

function note(types: LocationType[], location: number, words: number, type: ShaderType): void {
  const shared = types.find((other) => other.location === location);
  const kind = type.scalar.kind === Kind.Float ? "float" : type.signed ? "sint" : "uint";
  if (shared) shared.words = Math.max(shared.words, words);
  else types.push({ location, kind, words, wide: type.width === 64 });
}
