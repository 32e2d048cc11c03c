// The line between a stage's interface and its code.
import type { SourceMap } from "../machine/source-map.ts";
import type { ConstantFile } from "./constants/file.ts";
import type { Bindings } from "./interface/bindings.ts";
import type { Varyings } from "./interface/varyings.ts";
import type { Ir3Input, Ir3Output } from "./program.ts";

/** Where the code finds what lies outside it. */
export interface StageContext {
  sourceMap?: boolean;
  constants: ConstantFile;
  bindings: Bindings;
  varyings: Varyings;
  /** Values beyond this many vec4 registers are spilled. */
  maxRegisters?: number;
}

/** A stage's instructions, and what the driver must know of them. */
export interface CompiledCode {
  /** Without padding. */
  code: Uint8Array;
  sourceMap: SourceMap | undefined;
  /** Attributes and system values. */
  inputs: Ir3Input[];
  outputs: Ir3Output[];
  /** The highest vec4 register of each width, or -1. */
  maxFullRegister: number;
  maxHalfRegister: number;
  branchStack: number;
  /** For each invocation, spills included. */
  privateBytes: number;
  /** Words. */
  spilled: number;
  needFullQuad: boolean;
  needPixelLod: boolean;
  discards: boolean;
  writesMemory: boolean;
}
