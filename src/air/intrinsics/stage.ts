// What a function asks of its stage: derivatives, discarding, interpolation, built-ins and function constants.

import { SAMPLE_LOCATIONS } from "../../pipeline/sample-locations.ts";
import { Capability, Glsl, Op, Scope } from "../../spirv/enums.generated.ts";
import { FLOAT, I1, I32, TypeKind } from "../bitcode/types.ts";
import { builtInNamed } from "../entry/built-ins.ts";
import { Interpolant } from "../entry/stage-inputs.ts";
import { Num } from "../num.ts";
import type { Family, Intrinsic, Site } from "./site.ts";

/** Metal has only the fine kind. */
function derivative(opcode: Op): Intrinsic {
  return (site) => {
    site.onlyIn("fragment");
    site.cx.need(Capability.DerivativeControl);
    const x = site.number(0, TypeKind.Float);
    return x.resize(32).op(opcode).resize(x.width);
  };
}

function needDemotion({ cx }: Site): void {
  cx.need(Capability.DemoteToHelperInvocation, "SPV_EXT_demote_to_helper_invocation");
}

export function isHelper(site: Site): Num {
  if (site.cx.record.stage !== "fragment") return site.cx.constant(I1, 0);
  needDemotion(site);
  return site.cx.num(I1, site.lifter.op(Op.IsHelperInvocationEXT, I1));
}

function sampleCount({ cx }: Site): number {
  if (cx.options.samples === undefined) cx.assume("samples");
  return cx.options.samples ?? 1;
}

/** Metal's default positions are the standard ones. */
function samplePosition(site: Site): Num {
  const index = site.word(0);
  const sixteenths = [...SAMPLE_LOCATIONS[sampleCount(site)]].map((digit) =>
    site.cx.constant(FLOAT, Number.parseInt(digit, 16) / 16),
  );
  const along = (axis: number): Num =>
    sixteenths
      .filter((_, at) => at % 2 === axis)
      .reduce((chosen, place, sample) => chosen.unless(index.eq(sample), place));
  return Num.vector([along(0), along(1)]);
}

function interpolate(instruction: Glsl | undefined, operandsOf: (site: Site) => Num[] = () => []): Intrinsic {
  return (site) => {
    const { cx, lifter } = site;
    const type = site.numberType(TypeKind.Float);
    const operands = operandsOf(site).map(({ id }) => id);
    return lifter.resolve(site.pointer(0), type, ({ meaning }) => {
      if (!(meaning instanceof Interpolant) || meaning.type.lanes !== type.lanes) return site.wrongSignature();
      if (instruction !== undefined) cx.need(Capability.InterpolationFunction);
      const id =
        instruction === undefined
          ? lifter.b.load(meaning.variable)
          : lifter.glsl(instruction, meaning.type, meaning.variable, ...operands);
      return cx.num(meaning.type, id).resize(type.scalar.bits).value;
    });
  };
}

export function stageFunctions(): Family {
  const interpolations: Family = {
    center: interpolate(undefined),
    centroid: interpolate(Glsl.InterpolateAtCentroid),
    sample: interpolate(Glsl.InterpolateAtSample, (site) => [site.word(1)]),
    // Metal measures from the pixel's corner, and SPIR-V from its centre.
    offset: interpolate(Glsl.InterpolateAtOffset, (site) => [site.number(1, TypeKind.Float, 2).resize(32).sub(0.5)]),
  };
  const family: Family = {
    dfdx: derivative(Op.DPdxFine),
    dfdy: derivative(Op.DPdyFine),
    fwidth: derivative(Op.FwidthFine),
    discard_fragment(site) {
      site.onlyIn("fragment");
      needDemotion(site);
      return void site.lifter.b.emit(Op.DemoteToHelperInvocation);
    },
    get_num_samples: (site) => site.cx.constant(I32, sampleCount(site)),
    get_sample_position: samplePosition,
    is_uniform(site) {
      const { cx, lifter } = site;
      cx.need(Capability.GroupNonUniformVote);
      return cx.num(
        I1,
        lifter.op(Op.GroupNonUniformAllEqual, I1, lifter.b.word(Scope.Subgroup), site.number(0).bits().id),
      );
    },
    normalize_function_constant_predicate: (site) =>
      site.number(0, TypeKind.Int).resize(1).resize(site.numberType(TypeKind.Int).bits),
    is_function_constant_defined: (site) =>
      site.lifter.resolve(site.pointer(0), I1, ({ global }) => {
        const isDefined =
          (global && site.cx.isDefined.get(global)) ??
          site.unsupported("is asked of something that is no function constant");
        return site.lifter.value(I1, isDefined());
      }),
  };
  for (const [place, write] of Object.entries(interpolations)) {
    family[`interpolate_${place}_perspective`] = write;
    family[`interpolate_${place}_no_perspective`] = write;
  }
  return family;
}

/** The getters whose names are not those of the built-in arguments. */
const GETTERS = new Map([
  ["global_id", "thread_position_in_grid"],
  ["global_size", "threads_per_grid"],
  ["local_id", "thread_position_in_threadgroup"],
  ["local_size", "threads_per_threadgroup"],
  ["local_linear_id", "thread_index_in_threadgroup"],
  ["group_id", "threadgroup_position_in_grid"],
  ["num_groups", "threadgroups_per_grid"],
  ["simdgroup_size", "threads_per_simdgroup"],
]);

/** A built-in that is declared at program scope is read by a call, one component at a time. */
export function builtInIntrinsic({ cx, base }: Site): Intrinsic | undefined {
  const name = base.slice("get_".length);
  const read = base.startsWith("get_") ? builtInNamed(cx, GETTERS.get(name) ?? name) : undefined;
  if (!read) return undefined;
  return (site) => {
    const whole = read(cx);
    const { type } = whole;
    const part = type.lanes === 1 ? whole : whole.make(Op.VectorExtractDynamic, type.scalar, whole.id, site.word(0).id);
    return part.resize(site.numberType(type.scalar.kind).bits);
  };
}
