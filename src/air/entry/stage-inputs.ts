// The members of `[[stage_in]]`, and the colours that a fragment function reads.
import type { MetalInput } from "../../pipeline/metal-function.ts";
import type { Id } from "../../spirv/edit/editor.ts";
import { Capability, Decoration, Dim, ImageFormat, Op, StorageClass } from "../../spirv/enums.generated.ts";
import { FLOAT, I32, type Type, TypeKind, vectorType } from "../bitcode/types.ts";
import type { Value } from "../lift/values.ts";
import { Num } from "../num.ts";
import { slotOf, staticInteger } from "./constants.ts";
import { type EntryContext, FirstBinding, type NumberKind } from "./context.ts";
import { fromOuter, interfaceKind } from "./interface-types.ts";
import { badMetadata, type Declaration } from "./metadata.ts";
import { VaryingLocations } from "./varying-locations.ts";

export const MAX_COLORS = 8;
const MAX_ATTRIBUTES = 32;

/** What an `interpolant<T>` points to. */
export class Interpolant {
  constructor(
    readonly variable: Id,
    readonly type: Type,
  ) {}
}

export class StageInputs {
  private readonly varyings = new VaryingLocations();
  private readonly byLocation = new Map<number, { variable: Id; type: Id }>();

  constructor(private readonly cx: EntryContext) {}

  argument(declaration: Declaration, input: MetalInput, type: Type): Value {
    const isAttribute = declaration.kind === "air.vertex_input";
    if (this.cx.record.stage !== (isAttribute ? "vertex" : "fragment"))
      badMetadata(`a ${this.cx.record.stage} function cannot have ${declaration.label}`);
    if (isAttribute) return this.attribute(declaration, input, type);
    return declaration.kind === "air.render_target"
      ? this.color(declaration, input, type)
      : this.varying(declaration, input, type);
  }

  private attribute(declaration: Declaration, input: MetalInput, type: Type): Value {
    const { cx } = this;
    const kind = interfaceKind(cx, declaration, type);
    const { index } = slotOf(cx, declaration, MAX_ATTRIBUTES);
    Object.assign(input, { index, location: index, components: type.lanes });
    if (input.unused) return cx.lifter.zero(type);
    return fromOuter(cx, cx.lifter.b.load(this.variable(declaration, index, kind, type.lanes)), kind, type).value;
  }

  private varying(declaration: Declaration, input: MetalInput, given: Type): Value {
    const { cx } = this;
    const { lifter } = cx;
    const isInterpolant = given.kind === TypeKind.Pointer;
    const lanes = isInterpolant ? Number(/(?:float|half)([234])/.exec(declaration.typeName)?.[1] ?? 1) : given.lanes;
    const type = !isInterpolant ? given : lanes === 1 ? FLOAT : vectorType(FLOAT, lanes);
    const kind = interfaceKind(cx, declaration, type);
    input.index = this.varyings.count;
    input.components = lanes;
    input.identity = declaration.identity ?? badMetadata(`${declaration.label} has no identity`);
    input.interpolation = kind === "float" ? (declaration.oneOf(["flat", "no_perspective"]) ?? "perspective") : "flat";
    input.sampling = declaration.oneOf(["centroid", "sample"]) ?? "center";
    input.location = this.linkedLocation(input);
    if (input.location === undefined || (input.unused && input.sampling !== "sample")) return lifter.zero(given);
    const decorations: Decoration[] = [];
    if (input.interpolation !== "perspective")
      decorations.push(input.interpolation === "flat" ? Decoration.Flat : Decoration.NoPerspective);
    if (input.sampling !== "center")
      decorations.push(input.sampling === "sample" ? Decoration.Sample : Decoration.Centroid);
    if (input.sampling === "sample") cx.need(Capability.SampleRateShading);
    const variable = this.variable(declaration, input.location, kind, lanes, decorations);
    return isInterpolant
      ? lifter.handle(new Interpolant(variable, type))
      : fromOuter(cx, lifter.b.load(variable), kind, type).value;
  }

  /** None where the vertex function lacks a varying that need not exist. */
  private linkedLocation({ identity, name, unused, optional, components }: MetalInput): number | undefined {
    const { options, lifter } = this.cx;
    const own = this.varyings.add(identity);
    if (!options.vertex) return own;
    const output = options.vertex.outputs.find((candidate) => candidate.identity === identity);
    if (output ? output.components >= components : unused || optional) return output?.location;
    const problem = output ? `writes only ${output.components} of its ${components} components` : "does not write it";
    const vertex = JSON.stringify(options.vertex.name);
    return lifter.fail(
      "link/varying",
      `it reads ${JSON.stringify(name)} as ${identity}, but the vertex function ${vertex} ${problem}`,
    );
  }

  /** Optional arguments that exclude one another may share a location. */
  private variable(
    declaration: Declaration,
    location: number,
    kind: NumberKind,
    lanes: number,
    decorations: Decoration[] = [],
  ): Id {
    const { cx } = this;
    const { lifter } = cx;
    const type = cx.outerType(kind, lanes);
    const known = this.byLocation.get(location);
    if (known?.type === type) return known.variable;
    if (known)
      lifter.fail(
        "unsupported/argument",
        `${declaration.label} shares index ${location} with an input of another type`,
      );
    const variable = cx.named(lifter.variable(StorageClass.Input, type), declaration.name);
    lifter.editor.decorate(variable, Decoration.Location, location);
    for (const decoration of decorations) lifter.editor.decorate(variable, decoration);
    this.byLocation.set(location, { variable, type });
    return variable;
  }

  private color(declaration: Declaration, input: MetalInput, type: Type): Value {
    const { cx } = this;
    const { lifter } = cx;
    const { b, editor } = lifter;
    const kind = interfaceKind(cx, declaration, type);
    const index = staticInteger(cx, declaration, declaration.operands[0]) ?? MAX_COLORS;
    if (index >= MAX_COLORS) badMetadata(`${declaration.label} names no colour attachment`);
    Object.assign(input, { index, components: type.lanes, set: cx.set, binding: FirstBinding.Color + index, count: 1 });
    if (input.unused) return lifter.zero(type);
    if ((cx.options.samples ?? 1) > 1)
      lifter.fail(
        "unsupported/argument",
        `${declaration.label} reads a multisampled attachment, which is not supported`,
      );
    cx.need(Capability.InputAttachment);
    const image = editor.types.type(
      Op.TypeImage,
      cx.outerType(kind, 1),
      Dim.SubpassData,
      0,
      0,
      0,
      2,
      ImageFormat.Unknown,
    );
    const variable = cx.descriptor(image, FirstBinding.Color + index, declaration.name);
    editor.decorate(variable, Decoration.InputAttachmentIndex, index);
    const texel = b.op(Op.ImageRead, cx.outerType(kind, 4), b.load(variable), lifter.int(vectorType(I32, 2), 0));
    return Num.vector(fromOuter(cx, texel, kind, vectorType(type.scalar, 4)).lanes.slice(0, type.lanes)).value;
  }
}
