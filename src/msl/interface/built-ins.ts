import { BuiltIn } from "../../spirv/enums.generated.ts";
import { enumerantName } from "../../spirv/grammar.ts";
import { Kind } from "../../spirv/type-kind.ts";
import type { MslType } from "../types.ts";
import type { Ambient } from "../value.ts";
import type { Entry } from "./entry.ts";

type Attribute = [stage: string, attribute: string, type: string, version?: number];

/** The inputs that Metal has as they are. */
const ATTRIBUTES: Partial<Record<BuiltIn, Attribute>> = {
  [BuiltIn.VertexIndex]: ["vertex", "vertex_id", "uint"],
  [BuiltIn.VertexId]: ["vertex", "vertex_id", "uint"],
  [BuiltIn.InstanceIndex]: ["vertex", "instance_id", "uint"],
  [BuiltIn.BaseVertex]: ["vertex", "base_vertex", "uint"],
  [BuiltIn.BaseInstance]: ["vertex", "base_instance", "uint"],
  [BuiltIn.FragCoord]: ["fragment", "position", "float4"],
  [BuiltIn.PointCoord]: ["fragment", "point_coord", "float2"],
  [BuiltIn.FrontFacing]: ["fragment", "front_facing", "bool"],
  [BuiltIn.SampleId]: ["fragment", "sample_id", "uint"],
  [BuiltIn.Layer]: ["fragment", "render_target_array_index", "uint"],
  [BuiltIn.ViewportIndex]: ["fragment", "viewport_array_index", "uint"],
  [BuiltIn.PrimitiveId]: ["fragment", "primitive_id", "uint", 20200],
  [BuiltIn.BaryCoordKHR]: ["fragment", "barycentric_coord, center_perspective", "float3", 20200],
  [BuiltIn.BaryCoordNoPerspKHR]: ["fragment", "barycentric_coord, center_no_perspective", "float3", 20200],
  [BuiltIn.GlobalInvocationId]: ["compute", "thread_position_in_grid", "uint3"],
  [BuiltIn.LocalInvocationId]: ["compute", "thread_position_in_threadgroup", "uint3"],
  [BuiltIn.LocalInvocationIndex]: ["compute", "thread_index_in_threadgroup", "uint"],
  [BuiltIn.WorkgroupId]: ["compute", "threadgroup_position_in_grid", "uint3"],
  [BuiltIn.NumWorkgroups]: ["compute", "threadgroups_per_grid", "uint3"],
  [BuiltIn.WorkgroupSize]: ["compute", "threads_per_threadgroup", "uint3"],
};

const BITS_BELOW = `inline uint4 spvBitsBelow(uint count) {
    uint low = count >= 32u ? 0xffffffffu : (1u << count) - 1u;
    uint high = count >= 64u ? 0xffffffffu : count > 32u ? (1u << (count - 32u)) - 1u : 0u;
    return uint4(low, high, 0u, 0u);
}`;

function lacks(entry: Entry, builtIn: BuiltIn): never {
  return entry.cx.lacks(`${enumerantName("BuiltIn", builtIn)} here in a ${entry.stage} shader`);
}

export function attributeOf(entry: Entry, builtIn: BuiltIn, name?: string): Ambient {
  const { cx, options } = entry;
  const row = ATTRIBUTES[builtIn];
  if (row?.[0] !== entry.stage) return lacks(entry, builtIn);
  const [, attribute, type, version] = row;
  if (version) cx.needsVersion(cx.options.ios ? 20300 : version, enumerantName("BuiltIn", builtIn));
  if (attribute.startsWith("base_") && cx.options.ios && !options.iosBaseVertexInstance) {
    const hint = "Set iosBaseVertexInstance if the device has them.";
    cx.fail("unsupported/metal", "not every iOS device has a base vertex and instance", hint);
  }
  return entry.parameter(attribute, type, name);
}

/** The parameter that is the built-in with no change, if there is one. */
export function plainBuiltIn(entry: Entry, builtIn: BuiltIn, type: MslType, name: string): Ambient | undefined {
  if (builtIn === BuiltIn.HelperInvocation && entry.stage === "fragment") return helperTest(entry);
  const isAdjusted =
    builtIn === BuiltIn.FragCoord ? entry.modes.perSample || entry.modes.hasOpenGlCoordinates : entry.hasLayeredViews;
  return !isAdjusted && ATTRIBUTES[builtIn]?.[2] === type.name ? attributeOf(entry, builtIn, name) : undefined;
}

export function helperTest(entry: Entry): Ambient {
  if (!entry.hasHelperTest) entry.cx.needsVersion(entry.cx.options.ios ? 20300 : 20100, "helper invocations");
  return entry.helperFlag;
}

/** An input's value, as an expression of the entry function. */
export function builtInValue(entry: Entry, builtIn: BuiltIn, type: MslType): string {
  if (builtIn === BuiltIn.ClipDistance || builtIn === BuiltIn.CullDistance) {
    if (entry.stage !== "fragment" || type.kind !== Kind.Array) lacks(entry, builtIn);
    return `${type.name}{${distances(entry, builtIn, type).join(", ")}}`;
  }
  if (builtIn === BuiltIn.SampleMask) {
    if (entry.stage !== "fragment" || type.kind !== Kind.Array) lacks(entry, builtIn);
    const mask = entry.parameter(
      entry.modes.postDepthCoverage ? "sample_mask, post_depth_coverage" : "sample_mask",
      "uint",
    );
    const own = entry.modes.perSample ? ` & (1u << ${attributeOf(entry, BuiltIn.SampleId).name})` : "";
    return `${type.name}{${type.element.name}(${mask.name}${own})}`;
  }
  if (!type.isNumeric) entry.cx.invalid(`${enumerantName("BuiltIn", builtIn)} has the wrong type`);
  return `${type.name}(${numericValue(entry, builtIn)})`;
}

function numericValue(entry: Entry, builtIn: BuiltIn): string {
  const { cx, modes } = entry;
  const attribute = (other: BuiltIn): string => attributeOf(entry, other).name;
  const below = (count: string): string => `${cx.helper("spvBitsBelow", BITS_BELOW)}(${count})`;
  switch (builtIn) {
    case BuiltIn.FragCoord:
      if (modes.hasOpenGlCoordinates) cx.lacks("OpenGL-style fragment coordinates");
      if (!modes.perSample) return attribute(builtIn);
      return `${attribute(builtIn)} + float4(get_sample_position(${attribute(BuiltIn.SampleId)}) - 0.5f, 0.0f, 0.0f)`;
    case BuiltIn.SamplePosition:
      return `get_sample_position(${attribute(BuiltIn.SampleId)})`;
    case BuiltIn.InstanceIndex:
      if (!entry.hasLayeredViews) return attribute(builtIn);
      return `${instanceInDraw(entry)} / ${entry.implicit("viewMask")}[1] + ${attribute(BuiltIn.BaseInstance)}`;
    case BuiltIn.InstanceId:
      return `${numericValue(entry, BuiltIn.InstanceIndex)} - ${attribute(BuiltIn.BaseInstance)}`;
    case BuiltIn.ViewIndex:
      if (entry.options.viewIndexFromDeviceIndex) return `${entry.options.deviceIndex ?? 0}`;
      if (!entry.options.multiview) return "0";
      return `${entry.implicit("viewMask")}[0]${entry.hasLayeredViews ? ` + ${viewLayer(entry)}` : ""}`;
    case BuiltIn.DeviceIndex:
      return `${entry.options.deviceIndex ?? 0}`;
    // Every fragment is one pixel.
    case BuiltIn.ShadingRateKHR:
      return "0";
    case BuiltIn.DrawIndex:
      return `${entry.implicit("drawIndex")}[0]`;
    case BuiltIn.SubgroupSize:
      return subgroupSize(entry)?.name ?? fixedSubgroupSize(entry);
    case BuiltIn.SubgroupLocalInvocationId:
      return subgroupLane(entry)?.name ?? "0u";
    case BuiltIn.SubgroupId:
      if (cx.options.emulateSubgroups) return attribute(BuiltIn.LocalInvocationIndex);
      if (entry.stage !== "compute") lacks(entry, builtIn);
      return entry.parameter(`${groupKind(entry)}_index_in_threadgroup`, "uint").name;
    case BuiltIn.NumSubgroups: {
      if (entry.stage !== "compute") lacks(entry, builtIn);
      if (!cx.options.emulateSubgroups) return entry.parameter(`${groupKind(entry)}s_per_threadgroup`, "uint").name;
      const size = attribute(BuiltIn.WorkgroupSize);
      return `${size}.x * ${size}.y * ${size}.z`;
    }
    case BuiltIn.SubgroupEqMask:
    case BuiltIn.SubgroupGeMask:
    case BuiltIn.SubgroupGtMask:
    case BuiltIn.SubgroupLeMask:
    case BuiltIn.SubgroupLtMask: {
      const lane = numericValue(entry, BuiltIn.SubgroupLocalInvocationId);
      const [less, notMore] = [below(lane), below(`${lane} + 1u`)];
      if (builtIn === BuiltIn.SubgroupEqMask) return `${notMore} ^ ${less}`;
      if (builtIn >= BuiltIn.SubgroupLeMask) return builtIn === BuiltIn.SubgroupLeMask ? notMore : less;
      return `${below(numericValue(entry, BuiltIn.SubgroupSize))} ^ ${builtIn === BuiltIn.SubgroupGeMask ? less : notMore}`;
    }
    default:
      return attribute(builtIn);
  }
}

function instanceInDraw(entry: Entry): string {
  return `(${attributeOf(entry, BuiltIn.InstanceIndex).name} - ${attributeOf(entry, BuiltIn.BaseInstance).name})`;
}

/** With layered views, the host draws each instance once for every view. */
function viewLayer(entry: Entry): string {
  if (entry.stage !== "vertex") return attributeOf(entry, BuiltIn.Layer).name;
  return `${instanceInDraw(entry)} % ${entry.implicit("viewMask")}[1]`;
}

function groupKind({ cx }: Entry): string {
  return cx.options.quadSubgroups ? "quadgroup" : "simdgroup";
}

function groupParameter(entry: Entry, attribute: string): Ambient {
  if (entry.stage === "vertex") entry.cx.lacks("subgroups in a vertex shader");
  if (entry.stage === "fragment") entry.cx.needsVersion(20200, "subgroups in a fragment shader");
  return entry.parameter(attribute, "uint");
}

/** Undefined where it is always 0. */
export function subgroupLane(entry: Entry): Ambient | undefined {
  return entry.cx.options.emulateSubgroups ? undefined : groupParameter(entry, `thread_index_in_${groupKind(entry)}`);
}

/** Undefined where it is fixed. */
export function subgroupSize(entry: Entry): Ambient | undefined {
  const { emulateSubgroups, quadSubgroups } = entry.cx.options;
  return emulateSubgroups || quadSubgroups ? undefined : groupParameter(entry, "threads_per_simdgroup");
}

export function fixedSubgroupSize({ cx }: Entry): string {
  return cx.options.emulateSubgroups ? "1u" : "4u";
}

/** A fragment shader cannot read Metal's clip distances, so they are varyings too. */
function distances(entry: Entry, builtIn: BuiltIn, type: MslType): string[] {
  if (type.length > 8) entry.cx.lacks("more than 8 clip distances");
  const struct = entry.stage === "vertex" ? entry.outputs : entry.inputs;
  const kind = builtIn === BuiltIn.ClipDistance ? "clip" : "cull";
  return Array.from({ length: type.length }, (_, i) => struct.add("float", `spv_${kind}${i}`, `user(${kind}${i})`));
}

/** Whether the body can write the output's member itself. */
export function isPlainOutput({ options }: Entry, builtIn: BuiltIn, type: MslType): boolean {
  if (builtIn === BuiltIn.Position) return type.name === "float4";
  return builtIn === BuiltIn.PointSize && type.name === "float" && options.pointSize !== false;
}

/** Declares an output unless the options drop it. It is copied from `value` at the end, if that is not the member. */
export function builtInOutput(
  entry: Entry,
  builtIn: BuiltIn,
  type: MslType,
  value: string,
  isInvariant: boolean,
): void {
  const { cx, options, modes, outputs } = entry;
  const copy = (stage: string, metalType: string, name: string, attribute: string, from = value): string => {
    if (entry.stage !== stage) lacks(entry, builtIn);
    if (outputs.taken.has(attribute)) cx.invalid(`${enumerantName("BuiltIn", builtIn)} is an output twice`);
    outputs.taken.add(attribute);
    if (from.startsWith(`${outputs.name}.`))
      return outputs.add(metalType, from.slice(outputs.name.length + 1), attribute);
    const member = outputs.add(metalType, name, attribute);
    const converted = metalType === type.name ? from : `${metalType}(${from})`;
    entry.epilogue += `    ${member} = ${converted};\n`;
    return member;
  };
  switch (builtIn) {
    case BuiltIn.Position:
      if (isInvariant) cx.needsVersion(20100, "an invariant position");
      entry.position = copy("vertex", "float4", "spvPosition", isInvariant ? "position, invariant" : "position");
      return;
    case BuiltIn.PointSize:
      if (options.pointSize !== false) copy("vertex", "float", "spvPointSize", "point_size");
      return;
    case BuiltIn.Layer:
      if (!entry.hasLayeredViews) copy("vertex", "uint", "spvLayer", "render_target_array_index");
      else cx.invalid("a multiview shader cannot write Layer");
      return;
    case BuiltIn.ViewportIndex:
      copy("vertex", "uint", "spvViewport", "viewport_array_index");
      return;
    case BuiltIn.ClipDistance: {
      if (entry.stage !== "vertex" || type.kind !== Kind.Array) lacks(entry, builtIn);
      const clip = outputs.add("float", "spvClipDistance", "clip_distance", ` [${type.length}]`);
      for (const [i, varying] of distances(entry, builtIn, type).entries()) {
        entry.epilogue += `    ${clip}[${i}] = ${varying} = ${value}[${i}];\n`;
      }
      return;
    }
    // After early tests, Vulkan ignores these two and Metal refuses them.
    case BuiltIn.FragDepth:
      if (options.fragmentDepth === false || modes.earlyFragmentTests) return;
      copy("fragment", "float", "spvDepth", `depth(${modes.depth})`);
      return;
    case BuiltIn.FragStencilRefEXT:
      if (options.fragmentStencilRef === false || modes.earlyFragmentTests) return;
      cx.needsVersion(20100, "a stencil reference output");
      copy("fragment", "uint", "spvStencil", "stencil");
      return;
    case BuiltIn.SampleMask:
      copy("fragment", "uint", "spvSampleMask", "sample_mask", `${value}[0]`);
      return;
    default:
      lacks(entry, builtIn);
  }
}

/** Adds what the options ask of every vertex shader. */
export function finishVertexOutputs(entry: Entry): void {
  const { outputs, options } = entry;
  if (options.pointSize && !outputs.taken.has("point_size")) {
    entry.epilogue += `    ${outputs.add("float", "spvPointSize", "point_size")} = 1.0f;\n`;
  }
  if (entry.hasLayeredViews) {
    entry.epilogue += `    ${outputs.add("uint", "spvLayer", "render_target_array_index")} = ${viewLayer(entry)};\n`;
  }
  if (outputs.members === "") return;
  const position = entry.position || outputs.add("float4", "spvPosition", "position");
  if (options.fixClipSpace) entry.epilogue += `    ${position}.z = (${position}.z + ${position}.w) * 0.5f;\n`;
  if (options.flipVertexY) entry.epilogue += `    ${position}.y = -${position}.y;\n`;
}
