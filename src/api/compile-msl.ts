/** The `msl` target. The command loads it only when it is asked for. */

import { Field, UINT32_MAX } from "../job/field.ts";
import { readSpecialization } from "../job/shader-fields.ts";
import { guardAtomicImages } from "../msl/images/guard.ts";
import { BINDING_SCHEMES, MSL_VERSIONS, type MslOptions } from "../msl/options.ts";
import { IMPLICIT_BUFFERS, type MslProgram } from "../msl/program.ts";
import { translate } from "../msl/translate.ts";
import { checkAsOptions, checkOptions, flag, type OptionChecks } from "./arguments.ts";
import { type CompileOptions, checkCompileOptions } from "./compile-options.ts";
import { chooseSources, compileEach, type Modules, type Stages } from "./sources.ts";

/** The options have been checked. The stages of a pipeline meet by location, so each is translated alone. */
export function compileMsl(modules: Modules, options: CompileOptions): Stages<MslProgram> {
  const msl = mslOptionsOf(options);
  const isPipeline = Array.isArray(modules);
  const { sources, errors } = chooseSources(modules, { ...options, specialization: msl.specialization });
  const result = compileEach(
    sources.flat(),
    (source) => {
      const { declarations, entry } = guardAtomicImages(source.declarations, source.entry, msl);
      try {
        return translate(declarations, entry, msl, options.sourceMap && declarations === source.declarations);
      } catch (error) {
        // The same refusal from the user's own module names a place that the user can find.
        if (declarations !== source.declarations) translate(source.declarations, source.entry, msl);
        throw error;
      }
    },
    errors,
  );
  if (isPipeline && result.errors.length > 0) throw result.errors[0].error;
  return result;
}

/** Pipeline state gives what the target's own options leave out. */
function mslOptionsOf({ msl = {}, specialization, multiview, vertexInput, colorFormats }: CompileOptions): MslOptions {
  if (!specialization && multiview === undefined && !vertexInput && !colorFormats) return msl;
  const formats = vertexInput?.attributes.map(({ location, format }) => [location, format]);
  return {
    multiview,
    vertexFormats: formats && Object.fromEntries(formats),
    fragmentOutputMask: colorFormats?.reduce((mask, format, index) => (format ? mask | (1 << index) : mask), 0),
    ...msl,
    specialization: { ...specialization, ...msl.specialization },
  };
}

const MAX_INDEX = 2 ** 20;
const MAX_BUFFER = 30;
const MAX_SETS = 8;

const sets = (field: Field): number[] => field.items().map((set) => set.integer(0, UINT32_MAX));
const bufferIndex = (field: Field): number => field.integer(0, MAX_BUFFER);

const CHECKS: OptionChecks<MslOptions> = {
  version: (field) => field.oneOf(MSL_VERSIONS),
  platform: (field) => field.oneOf(["macos", "ios"]),
  lineDirectives: flag,
  bindings: (field) => field.oneOf(BINDING_SCHEMES),
  table: checkTable,
  automaticSets: sets,
  pushConstantBuffer: bufferIndex,
  implicitBuffers: (field) =>
    Object.values(field.members(IMPLICIT_BUFFERS)).map((index) => index.given && bufferIndex(index)),
  runtimeArrayLength: (field) => field.integer(1, MAX_INDEX),
  argumentBuffers: flag,
  argumentBuffersTier: (field) => field.oneOf([1, 2]),
  argumentBufferIndices: (field) => field.items(MAX_SETS).map(bufferIndex),
  discreteSets: sets,
  padArgumentBuffers: flag,
  forceActiveArgumentBuffers: flag,
  nativeTextureBuffers: flag,
  texelBufferWidth: (field) => field.integer(1, 1 << 16),
  linearTextureAlignment: (field) => field.oneOf(Array.from({ length: 15 }, (_, power) => 4 << power)),
  linearTextureAlignmentConstant: (field) => field.integer(0, 65535),
  guardImageAtomics: flag,
  texture1DAs2D: flag,
  swizzleTextureSamples: flag,
  emulateSubgroups: flag,
  iosSimdgroupFunctions: flag,
  iosBaseVertexInstance: flag,
  flipVertexY: flag,
  fixClipSpace: flag,
  pointSize: flag,
  vertexFormats: checkVertexFormats,
  fragmentOutputMask: (field) => field.integer(0, UINT32_MAX),
  fragmentDepth: flag,
  fragmentStencilRef: flag,
  multiview: flag,
  multiviewLayered: flag,
  viewIndexFromDeviceIndex: flag,
  deviceIndex: (field) => field.integer(0, 31),
  specialization: readSpecialization,
};

export function checkMslOptions(options: CompileOptions): void {
  const { msl, ...others } = options;
  checkCompileOptions(others);
  if (msl === undefined) return;
  checkOptions(msl, CHECKS, "options.msl");
  checkAsOptions(() => {
    const root = new Field(msl, "options.msl");
    if (msl.table && (msl.bindings ?? "table") !== "table") {
      throw root.error("conflict", `has a table, which the bindings "${msl.bindings}" would not use`);
    }
    if (msl.bindings === "sdl" && msl.argumentBuffers) {
      throw root.error("conflict", "asks for argument buffers, which SDL's convention does not have");
    }
  });
}

function checkTable(field: Field): void {
  const seen = new Set<string>();
  for (const row of field.items(1 << 16)) {
    const { stage, set, binding, ...indices } = row.members([
      "stage",
      "set",
      "binding",
      "count",
      "buffer",
      "texture",
      "sampler",
      "dynamicOffset",
    ]);
    if (stage.given) stage.oneOf(["vertex", "fragment", "compute"]);
    for (const index of Object.values(indices)) index.or(0).integer(0, MAX_INDEX);
    const key = `${stage.value} ${set.integer(0, UINT32_MAX)} ${binding.integer(0, UINT32_MAX)}`;
    if (seen.has(key)) throw row.error("duplicate", "repeats an earlier entry");
    seen.add(key);
  }
}

function checkVertexFormats(field: Field): void {
  for (const [location, format] of field.entries()) {
    if (!/^\d{1,2}$/.test(location)) throw format.error("unknown-key", "is not a location");
    format.format();
  }
}
