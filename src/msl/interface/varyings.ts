/** Stage inputs and outputs. Metal's are scalars and vectors, so any other is a local that is copied part by part. */

import { findFormat, isIntegerFormat } from "../../pipeline/formats.ts";
import { type Decorated, decorationsOf, Trait } from "../../spirv/decorated.ts";
import { BuiltIn, Decoration, Glsl, StorageClass } from "../../spirv/enums.generated.ts";
import { Kind } from "../../spirv/type-kind.ts";
import type { Translation } from "../context.ts";
import { integerName, type MslType, vectorName } from "../types.ts";
import { type Ambient, Binding, placeOf, type Value } from "../value.ts";
import { attributeOf, builtInOutput, builtInValue, isPlainOutput, plainBuiltIn } from "./built-ins.ts";
import type { Entry, StageStruct } from "./entry.ts";
import { Used } from "./usage.ts";

const MAX_LOCATION = 127;
const MAX_ATTRIBUTE = 30;
const MAX_COLOR = 7;

/** A scalar or vector within a variable. */
interface Leaf {
  type: MslType;
  /** What follows the variable's name. */
  path: string;
  location: number;
  component: number;
  index: number;
  traits: number;
}

/** A vertex attribute or colour. */
export interface Merged {
  name: string;
  attribute: string;
  scalar: string;
  length: number;
  /** Whether it is named without a swizzle, so that its length cannot grow. */
  isFixed: boolean;
}

/** An input that the shader interpolates itself. */
export interface Interpolant {
  name: string;
  type: MslType;
  parts: { path: string; member: string; isFlat: boolean }[];
}

export function stageVariable(entry: Entry, id: number, pointerType: MslType): Value {
  const { cx } = entry;
  const type = cx.pointee(pointerType);
  const { layout } = type;
  if (!layout) return cx.invalid("an input or output cannot have this type");
  const decorated = decorationsOf(cx.declarations, id);
  const isInput = pointerType.storage === StorageClass.Input;
  const isBlockOfBuiltIns = type.members.some((member) => member.decorated.builtIn >= 0);
  const name = cx.names.global(cx.survey.name(id), isBlockOfBuiltIns ? "spvBuiltIns" : `_${id}`);
  const initializer = !isInput && cx.hasWord(4) ? cx.valueAt(4).text : undefined;
  let ambient: Ambient;
  let text = "";
  if (decorated.builtIn >= 0 && isInput) {
    const { builtIn } = decorated;
    ambient =
      plainBuiltIn(entry, builtIn, type, name) ?? entry.local(type.name, name, builtInValue(entry, builtIn, type));
  } else if (initializer === undefined && isPlainOutput(entry, decorated.builtIn, type)) {
    ambient = entry.outputs;
    text = `${ambient.name}.${name}`;
    builtInOutput(entry, decorated.builtIn, type, text, cx.declarations.has(id, Decoration.Invariant));
  } else if (decorated.builtIn >= 0) {
    ambient = entry.local(type.name, name, initializer ?? (decorated.builtIn === BuiltIn.PointSize ? "1.0f" : "{}"));
    builtInOutput(entry, decorated.builtIn, type, name, cx.declarations.has(id, Decoration.Invariant));
  } else if (isBlockOfBuiltIns) {
    const isPlain = !isInput && initializer === undefined && isPlainBlock(entry, id, type);
    ambient = isPlain ? entry.outputs : entry.local(type.name, name, initializer ?? "{}");
    builtInBlock(entry, id, type, ambient.name, isInput, initializer !== undefined);
  } else {
    if (entry.stage === "compute") cx.invalid("a compute shader has only built-in inputs");
    const leaves: Leaf[] = [];
    flatten(entry, type, "", decorated, decorated.location, decorated.traits, leaves);
    const struct = isInput ? entry.inputs : entry.outputs;
    if (isInput && entry.stage === "fragment" && entry.usage.flags[id] & Used.Interpolated) {
      ambient = declareInterpolant(entry, id, name, type, leaves);
    } else if (type.isNumeric && isMember(entry, struct, leaves[0])) {
      ambient = struct;
      text = memberOf(entry, struct, name, leaves[0]);
      if (initializer) entry.prologue += `    ${text} = ${initializer};\n`;
    } else {
      ambient = entry.local(type.name, name, initializer ?? "{}");
      for (const leaf of leaves) copyLeaf(entry, struct, name, leaf);
    }
  }
  const place = placeOf(pointerType, text || ambient.name, layout, "thread");
  place.ambients = [ambient];
  return place;
}

/** Whether the outputs can stand for a block of built-ins, by having the members that are used, under their names. */
function isPlainBlock(entry: Entry, id: number, { members }: MslType): boolean {
  if (entry.usage.usesMember(id, 31)) return false;
  return members.every(
    ({ decorated, type, name }, index) =>
      !entry.usage.usesMember(id, index) ||
      (isPlainOutput(entry, decorated.builtIn, type) &&
        decorated.offset < 0 &&
        (name.startsWith("_m") || entry.cx.names.global(name, name) === name)),
  );
}

function builtInBlock(entry: Entry, id: number, type: MslType, name: string, isInput: boolean, isSet: boolean): void {
  const { declarations } = entry.cx;
  for (const [index, member] of type.members.entries()) {
    const { builtIn } = member.decorated;
    const text = `${name}.${member.name}`;
    const isKeptIfSet = builtIn === BuiltIn.Position || builtIn === BuiltIn.PointSize;
    if (!entry.usage.usesMember(id, index) && !(isSet && isKeptIfSet)) continue;
    if (builtIn < 0) entry.cx.invalid("a block mixes built-ins with other members");
    if (isInput) {
      const value = builtInValue(entry, builtIn, member.type);
      entry.prologue += `    ${text} = ${value};\n`;
      continue;
    }
    let isInvariant = declarations.has(id, Decoration.Invariant);
    for (let use = declarations.of(type.id); use; use = use.next) {
      isInvariant ||= use.kind === Decoration.Invariant && use.member === index;
    }
    builtInOutput(entry, builtIn, member.type, text, isInvariant);
  }
}

/** Returns the next location. */
function flatten(
  entry: Entry,
  type: MslType,
  path: string,
  own: Decorated,
  first: number,
  traits: number,
  leaves: Leaf[],
): number {
  const { cx } = entry;
  let location = first;
  if (type.kind === Kind.Struct) {
    for (const { type: inner, name, decorated } of type.members) {
      if (decorated.location >= 0) location = decorated.location;
      location = flatten(entry, inner, `${path}.${name}`, decorated, location, traits | decorated.traits, leaves);
    }
  } else if (type.kind === Kind.Array || type.kind === Kind.Matrix) {
    for (let i = 0; i < type.length; i++)
      location = flatten(entry, type.element, `${path}[${i}]`, own, location, traits, leaves);
  } else {
    if (!type.isNumeric || type.width === 1) cx.invalid("an input or output must hold numbers");
    if (type.width === 64) cx.lacks("64-bit inputs or outputs");
    if (traits & (Trait.PerVertex | Trait.Unsupported)) cx.lacks("per-vertex or per-primitive inputs");
    if (location < 0) cx.fail("invalid/location", "an input or output has no location");
    if (location > MAX_LOCATION || leaves.length > 4 * MAX_LOCATION) {
      cx.fail("limit/location", `inputs and outputs must lie in locations 0 to ${MAX_LOCATION}`);
    }
    if (own.component + type.length > 4) cx.invalid("the components do not fit in their location");
    leaves.push({ type, path, location: location++, component: own.component, index: own.index, traits });
  }
  return location;
}

function isVarying(entry: Entry, struct: StageStruct): boolean {
  return (entry.stage === "vertex") === (struct === entry.outputs);
}

function isDropped({ stage, outputs, options }: Entry, struct: StageStruct, { location }: Leaf): boolean {
  return (
    stage === "fragment" &&
    struct === outputs &&
    location < 32 &&
    ((options.fragmentOutputMask ?? -1) & (1 << location)) === 0
  );
}

/** Metal does not convert an attribute's signedness. */
function scalarOf(entry: Entry, struct: StageStruct, { type, location }: Leaf): string {
  const name =
    entry.stage === "vertex" && struct === entry.inputs ? entry.options.vertexFormats?.[location] : undefined;
  const format = name === undefined ? undefined : findFormat(name);
  if (!format || type.scalar.kind !== Kind.Int || !isIntegerFormat(format)) return type.scalar.name;
  return integerName(type.width, format.kind === "sint", 1);
}

/** Whether the variable can be the struct's member itself. */
function isMember(entry: Entry, struct: StageStruct, leaf: Leaf): boolean {
  if (isVarying(entry, struct)) return true;
  if (entry.modes.hasComponents || struct.merged.has(2 * leaf.location + leaf.index)) return false;
  return !isDropped(entry, struct, leaf) && scalarOf(entry, struct, leaf) === leaf.type.scalar.name;
}

function memberName(entry: Entry, name: string, { path }: Leaf): string {
  return path === "" ? name : entry.cx.names.global(name + path, "spvMember");
}

function addVarying(entry: Entry, struct: StageStruct, name: string, leaf: Leaf, interpolant?: string): string {
  const { location, component, traits, type } = leaf;
  let attribute = component === 0 ? `user(locn${location})` : `user(locn${location}_${component})`;
  if (struct.taken.has(attribute)) entry.cx.fail("invalid/location", `location ${location} is used twice`);
  struct.taken.add(attribute);
  struct.varyings.push({ name, location, component, type: type.name });
  if (struct === entry.inputs && !interpolant) {
    const where = traits & Trait.Sample ? "sample" : traits & Trait.Centroid ? "centroid" : "center";
    if (isFlat(leaf)) attribute += ", flat";
    else if (traits & Trait.NoPerspective) attribute += `, ${where}_no_perspective`;
    else if (where !== "center") attribute += `, ${where}_perspective`;
  }
  return struct.add(interpolant ?? type.name, name, attribute);
}

function isFlat({ traits, type }: Leaf): boolean {
  return (traits & Trait.Flat) !== 0 || type.scalar.kind !== Kind.Float;
}

function memberOf(entry: Entry, struct: StageStruct, name: string, leaf: Leaf): string {
  const { cx } = entry;
  if (isVarying(entry, struct)) return addVarying(entry, struct, name, leaf);
  const { location, component, index, type } = leaf;
  const isColor = struct === entry.outputs;
  if (location > (isColor ? MAX_COLOR : MAX_ATTRIBUTE) || index > 1) {
    cx.lacks(
      `${isColor ? "colour" : "vertex attribute"} at location ${location}${index > 0 ? `, index ${index}` : ""}`,
    );
  }
  const scalar = scalarOf(entry, struct, leaf);
  const attribute = isColor ? `color(${location})${index > 0 ? ", index(1)" : ""}` : `attribute(${location})`;
  const merged = struct.merged.get(2 * location + index) ?? { name, attribute, scalar, length: 0, isFixed: false };
  if (merged.scalar !== scalar || (merged.isFixed && (merged.length !== type.length || component > 0))) {
    cx.fail("invalid/location", `location ${location} is used twice, with different types`);
  }
  struct.merged.set(2 * location + index, merged);
  const isWhole =
    !entry.modes.hasComponents && component === 0 && (merged.length === 0 || merged.length === type.length);
  merged.isFixed ||= isWhole;
  merged.length = isWhole ? type.length : 4;
  return `${struct.name}.${merged.name}${isWhole ? "" : `.${"xyzw".slice(component, component + type.length)}`}`;
}

function copyLeaf(entry: Entry, struct: StageStruct, name: string, leaf: Leaf): void {
  if (isDropped(entry, struct, leaf)) return;
  const member = memberOf(entry, struct, memberName(entry, name, leaf), leaf);
  if (struct === entry.outputs) entry.epilogue += `    ${member} = ${name}${leaf.path};\n`;
  else if (scalarOf(entry, struct, leaf) === leaf.type.scalar.name)
    entry.prologue += `    ${name}${leaf.path} = ${member};\n`;
  else entry.prologue += `    ${name}${leaf.path} = ${leaf.type.name}(${member});\n`;
}

/** Declares the attributes or colours, whose lengths are known only now. */
export function finishStruct(struct: StageStruct): void {
  for (const [key, { name, attribute, scalar, length }] of [...struct.merged].sort((a, b) => a[0] - b[0])) {
    const type = vectorName(scalar, length);
    struct.add(type, name, key % 2 === 0 && struct.merged.has(key + 1) ? `${attribute}, index(0)` : attribute);
    struct.varyings.push({ name, location: key >> 1, component: 0, type });
  }
  struct.varyings.sort((a, b) => a.location - b.location || a.component - b.component);
}

function declareInterpolant(entry: Entry, id: number, name: string, type: MslType, leaves: Leaf[]): Ambient {
  entry.cx.needsVersion(20300, "interpolation functions");
  const ambient = entry.local(type.name, name, "{}");
  const parts = leaves.map((leaf) => {
    const { path, traits } = leaf;
    const mode = traits & Trait.NoPerspective ? "no_perspective" : "perspective";
    const interpolant = isFlat(leaf) ? undefined : `interpolant<${leaf.type.name}, interpolation::${mode}>`;
    const member = addVarying(entry, entry.inputs, memberName(entry, name, leaf), leaf, interpolant);
    let where = traits & Trait.Centroid ? "centroid()" : "center()";
    if (traits & Trait.Sample) where = `sample(${attributeOf(entry, BuiltIn.SampleId).name})`;
    entry.prologue += `    ${name}${path} = ${member}${interpolant ? `.interpolate_at_${where}` : ""};\n`;
    return { path, member, isFlat: !interpolant };
  });
  entry.interpolants.set(id, { name, type, parts });
  return ambient;
}

/** InterpolateAtCentroid, InterpolateAtSample and InterpolateAtOffset. */
export function interpolate(entry: Entry): void {
  const cx: Translation = entry.cx;
  const place = cx.valueAt(5);
  const interpolant = entry.interpolants.get(place.root);
  if (!interpolant || /^\w*/.exec(place.text)?.[0] !== interpolant.name) {
    cx.fail("unsupported/interpolant", "an interpolation function needs a fragment input that it names directly");
  }
  let call = ".interpolate_at_centroid()";
  if (cx.word(4) === Glsl.InterpolateAtSample) call = `.interpolate_at_sample(uint(${cx.nameAt(6)}))`;
  // Metal measures from the pixel's corner, on a grid of sixteenths.
  if (cx.word(4) === Glsl.InterpolateAtOffset) call = `.interpolate_at_offset(float2(${cx.nameAt(6)}) + 0.4375f)`;
  cx.use(entry.inputs);
  const rest = place.text.slice(interpolant.name.length);
  const part = interpolant.parts.find(
    ({ path }) => rest === path || rest.startsWith(`${path}.`) || rest.startsWith(`${path}[`),
  );
  if (part) {
    cx.defineNow(part.member + (part.isFlat ? "" : call) + rest.slice(part.path.length));
    return;
  }
  const copy = cx.temporary(interpolant.type.name, "{}");
  for (const { path, member, isFlat } of interpolant.parts)
    cx.statement(`${copy}${path} = ${member}${isFlat ? "" : call}`);
  cx.define(copy + rest, Binding.Postfix);
}
