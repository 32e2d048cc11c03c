import type { PipelineState } from "../pipeline/state.ts";
import type { UserArgument } from "./program.ts";

export interface AmdOptions extends PipelineState {
  /** Lanes in a wave: 64 by default, or 32 from gfx1030. */
  waveSize?: 32 | 64;
  /** Upper half of every table pointer; 0 by default. */
  addressHigh?: number;
  /** What the user SGPRs hold, by stage. An entry with no `sgpr` follows the one before it. */
  userSgprs?: Partial<Record<"vertex" | "fragment" | "compute", (UserArgument & { sgpr?: number })[]>>;
  /** For a vertex shader that is compiled alone: whether the fragment shader reads `PrimitiveId`. */
  passPrimitiveId?: boolean;
  /** Values beyond these limits are spilled. The SGPR limit counts the two of VCC. */
  maxVgprs?: number;
  maxSgprs?: number;
  /** Adds a `sourceMap` to each stage. The code stays the same. */
  sourceMap?: boolean;
}

/** The lowest limits at which every instruction's operands still fit. */
export const MIN_VGPRS = 16;
export const MIN_SGPRS = 48;
