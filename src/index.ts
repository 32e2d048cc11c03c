export type { AdrenoOptions } from "./adreno/compile-pipeline.ts";
export {
  type ConstantBinding,
  type ConstantLayout,
  constantLayoutOf,
  type PackResult,
  PackStatus,
  packConstants,
} from "./adreno/constants/pack.ts";
export type * from "./adreno/program.ts";
export type { AmdOptions } from "./amd/options.ts";
export type * from "./amd/program.ts";
export type * from "./api/compare.ts";
export { compareStatistics } from "./api/compare.ts";
export * from "./api/compile.ts";
export * from "./api/guard.ts";
export * from "./api/guard-host.ts";
export { assembleCode, type CodeOptions, disassembleCode } from "./api/machine-code.ts";
export * from "./api/optimize.ts";
export * from "./api/reduce.ts";
export * from "./api/reflect.ts";
export { ENGINES, type EngineName, encodePng, type RunOptions, run } from "./api/run.ts";
export * from "./api/run-script.ts";
export * from "./api/statistics.ts";
export * from "./api/text.ts";
export * from "./api/validate.ts";
export { type Diagnostic, InternalError, type Place, ShaderError } from "./base/errors.ts";
export type * from "./job/job.ts";
export { type AtomicBacking, checkAtomicBacking } from "./msl/backing.ts";
export type { MslBinding, MslOptions } from "./msl/options.ts";
export { patchMsl } from "./msl/patch.ts";
export type * from "./msl/program.ts";
export { MSL_LOWERING_VERSION } from "./msl/program.ts";
export type { MetalConstant, MetalFunction, MetalInput, MetalOutput, MetalSampler } from "./pipeline/metal-function.ts";
export type * from "./pipeline/state.ts";
