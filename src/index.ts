export type { AmdOptions } from "./amd/options.ts";
export type * from "./amd/program.ts";
export * from "./api/compile.ts";
export { ENGINES, type EngineName, encodePng, type RunOptions, run } from "./api/run.ts";
export * from "./api/text.ts";
export { type Diagnostic, InternalError, type Place, ShaderError } from "./base/errors.ts";
export type * from "./job/job.ts";
export type * from "./pipeline/state.ts";
