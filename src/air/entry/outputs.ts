// The result of a vertex or fragment function.
import type { MetalOutput } from "../../pipeline/metal-function.ts";
import type { Id } from "../../spirv/edit/editor.ts";
import { BuiltIn, Capability, Decoration, ExecutionMode, Op, StorageClass } from "../../spirv/enums.generated.ts";
import { FLOAT, TypeKind } from "../bitcode/types.ts";
import { isNative, type Value } from "../lift/values.ts";
import type { Num } from "../num.ts";
import { fragmentPosition } from "./built-ins.ts";
import { exists, staticInteger } from "./constants.ts";
import type { EntryContext, NumberKind } from "./context.ts";
import { interfaceKind, toOuter } from "./interface-types.ts";
import { badMetadata, type Declaration } from "./metadata.ts";
import { MAX_COLORS } from "./stage-inputs.ts";
import { VaryingLocations } from "./varying-locations.ts";

const MAX_CLIP_DISTANCES = 8;

interface BuiltInOutput {
  builtIn: BuiltIn;
  kind: NumberKind;
  lanes: number;
  capability?: Capability;
  /** What has no effect, for when a function constant takes the output away. */
  neutral?: (cx: EntryContext) => Num | number;
}

/** By the stage and the kind. */
const BUILT_INS = new Map<string, BuiltInOutput>([
  ["vertex air.position", { builtIn: BuiltIn.Position, kind: "float", lanes: 4, neutral: () => 0 }],
  ["vertex air.point_size", { builtIn: BuiltIn.PointSize, kind: "float", lanes: 1, neutral: () => 1 }],
  [
    "vertex air.render_target_array_index",
    { builtIn: BuiltIn.Layer, kind: "uint", lanes: 1, capability: Capability.ShaderLayer, neutral: () => 0 },
  ],
  [
    "vertex air.viewport_array_index",
    {
      builtIn: BuiltIn.ViewportIndex,
      kind: "uint",
      lanes: 1,
      capability: Capability.ShaderViewportIndex,
      neutral: () => 0,
    },
  ],
  [
    "fragment air.depth",
    { builtIn: BuiltIn.FragDepth, kind: "float", lanes: 1, neutral: (cx) => fragmentPosition(cx).lane(2) },
  ],
  ["fragment air.sample_mask", { builtIn: BuiltIn.SampleMask, kind: "uint", lanes: 1, neutral: () => -1 }],
  ["fragment air.stencil", { builtIn: BuiltIn.FragStencilRefEXT, kind: "uint", lanes: 1 }],
]);

export function writeOutputs(cx: EntryContext, declarations: readonly Declaration[], result: Value): void {
  const { kind } = result.type;
  const members = kind === TypeKind.Struct ? result.parts : kind === TypeKind.Void ? [] : [result];
  if (members.length !== declarations.length)
    badMetadata(`the result has ${members.length} members, but ${declarations.length} are declared`);
  const outputs = new Outputs(cx);
  for (const [index, declaration] of declarations.entries()) outputs.write(declaration, members[index]);
  outputs.finish();
}

class Outputs {
  private readonly varyings = new VaryingLocations();
  private readonly clipDistances: Id[] = [];
  /** By what each is for. Optional outputs that exclude one another may share one. */
  private readonly variables = new Map<string, { variable: Id; type: Id; value?: Num }>();

  constructor(private readonly cx: EntryContext) {}

  write(declaration: Declaration, value: Value): void {
    const { cx } = this;
    const { kind, name, typeName, predicate } = declaration;
    const identity = declaration.identity ?? kind;
    const output: MetalOutput = { kind, name, type: typeName, components: value.type.lanes, identity };
    if (predicate) output.optional = true;
    cx.record.outputs.push(output);
    const key = `${cx.record.stage} ${kind}`;
    const builtIn = BUILT_INS.get(key);
    if (builtIn) this.builtIn(declaration, builtIn, value);
    else if (key === "vertex air.clip_distance") this.clipDistance(declaration, output, value);
    else if (key === "vertex air.vertex_output")
      this.located(declaration, output, value, this.varyings.add(declaration.identity), 0);
    else if (key === "fragment air.render_target") this.color(declaration, output, value);
    else
      cx.lifter.fail(
        "unsupported/output",
        `${declaration.label} is not supported as an output of a ${cx.record.stage} function`,
      );
  }

  finish(): void {
    const { clipDistances, cx } = this;
    const { lifter } = cx;
    if (clipDistances.length === 0) return;
    if (clipDistances.length > MAX_CLIP_DISTANCES)
      badMetadata(`there are more than ${MAX_CLIP_DISTANCES} clip distances`);
    cx.need(Capability.ClipDistance);
    const { b, editor } = lifter;
    const float = lifter.typeId(FLOAT);
    const variable = lifter.variable(
      StorageClass.Output,
      editor.types.type(Op.TypeArray, float, b.word(clipDistances.length)),
    );
    editor.decorate(variable, Decoration.BuiltIn, BuiltIn.ClipDistance);
    for (const [index, id] of clipDistances.entries()) b.store(b.chain(float, variable, b.word(index)), id);
  }

  private variable(
    declaration: Declaration,
    key: string,
    type: Id,
    decorate: (variable: Id) => void,
  ): { variable: Id; value?: Num } {
    const { cx } = this;
    let known = this.variables.get(key);
    if (known && (known.type !== type || !declaration.predicate))
      cx.lifter.fail("unsupported/output", `${declaration.label} takes the place of another output`);
    if (!known) {
      known = { variable: cx.named(cx.lifter.variable(StorageClass.Output, type), declaration.name), type };
      decorate(known.variable);
      this.variables.set(key, known);
    }
    return known;
  }

  private color(declaration: Declaration, output: MetalOutput, value: Value): void {
    const [target = MAX_COLORS, blendIndex = 0] = [0, 1].map((at) =>
      staticInteger(this.cx, declaration, declaration.operands[at]),
    );
    if (target >= MAX_COLORS || blendIndex > 1) badMetadata(`${declaration.label} names no colour attachment`);
    Object.assign(output, { target, blendIndex });
    this.located(declaration, output, value, target, blendIndex);
  }

  private located(declaration: Declaration, output: MetalOutput, value: Value, location: number, index: number): void {
    const { cx } = this;
    const { b, editor } = cx.lifter;
    const kind = interfaceKind(cx, declaration, value.type);
    output.location = location;
    const { variable } = this.variable(
      declaration,
      `${location} ${index}`,
      cx.outerType(kind, value.type.lanes),
      (id) => {
        editor.decorate(id, Decoration.Location, location);
        if (index > 0) editor.decorate(id, Decoration.Index, index);
      },
    );
    const store = (): void => b.store(variable, toOuter(cx, cx.num(value.type, value.id), kind));
    if (declaration.predicate) b.ifThen(exists(cx, declaration.predicate).id, store);
    else store();
  }

  private builtIn(
    declaration: Declaration,
    { builtIn, kind, lanes, capability, neutral }: BuiltInOutput,
    value: Value,
  ): void {
    const { cx } = this;
    const { b, editor } = cx.lifter;
    if (
      !isNative(value.type) ||
      value.type.lanes !== lanes ||
      (value.type.scalar.kind === TypeKind.Float) !== (kind === "float")
    )
      badMetadata(`${declaration.label} has the wrong type`);
    const element = cx.outerType(kind, lanes);
    const type = builtIn === BuiltIn.SampleMask ? editor.types.type(Op.TypeArray, element, b.word(1)) : element;
    const place = this.variable(declaration, declaration.kind, type, (id) => {
      editor.decorate(id, Decoration.BuiltIn, builtIn);
      if (declaration.has("air.invariant")) editor.decorate(id, Decoration.Invariant);
      if (capability !== undefined) cx.need(capability);
      this.declareModes(declaration, builtIn);
    });
    let number = cx.num(value.type, value.id).resize(32);
    if (declaration.predicate) {
      const absent =
        place.value ??
        neutral?.(cx) ??
        cx.lifter.fail("unsupported/output", `${declaration.label} cannot depend on a function constant`);
      number = number.like(absent).unless(exists(cx, declaration.predicate), number);
    }
    place.value = number;
    b.store(type === element ? place.variable : b.chain(element, place.variable, b.word(0)), number.id);
  }

  private declareModes(declaration: Declaration, builtIn: BuiltIn): void {
    const { editor, entry } = this.cx.lifter;
    if (builtIn === BuiltIn.FragStencilRefEXT) {
      this.cx.need(Capability.StencilExportEXT, "SPV_EXT_shader_stencil_export");
      editor.declare(Op.ExecutionMode, [entry, ExecutionMode.StencilRefReplacingEXT]);
    }
    if (builtIn !== BuiltIn.FragDepth) return;
    editor.declare(Op.ExecutionMode, [entry, ExecutionMode.DepthReplacing]);
    const promise = declaration.predicate ? undefined : declaration.oneOf(["greater", "less"]);
    if (promise)
      editor.declare(Op.ExecutionMode, [
        entry,
        promise === "less" ? ExecutionMode.DepthLess : ExecutionMode.DepthGreater,
      ]);
  }

  private clipDistance(declaration: Declaration, output: MetalOutput, value: Value): void {
    const { cx } = this;
    const distances = value.type.kind === TypeKind.Array ? value.parts : [value];
    output.components = distances.length;
    for (const { type, id } of distances) {
      if (type.kind !== TypeKind.Float) badMetadata(`${declaration.label} has the wrong type`);
      const distance = cx.num(type, id).resize(32);
      this.clipDistances.push(
        declaration.predicate ? distance.like(0).unless(exists(cx, declaration.predicate), distance).id : distance.id,
      );
    }
  }
}
