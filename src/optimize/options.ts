import type { Specialization } from "../pipeline/state.ts";
import type { ValidateOptions } from "../validate/options.ts";

export const PASSES = [
  "merge-returns",
  "inline",
  "scalar-replacement",
  "ssa",
  "fold",
  "branches",
  "numbering",
  "memory",
  "hoist",
  "unroll",
  "if-conversion",
  "merge-blocks",
  "dead-code",
  "dead-members",
] as const;

export type Pass = (typeof PASSES)[number];

/** What each goal runs. Removing members changes what reflection shows of a block, so speed alone leaves them. */
export const PASSES_FOR: Record<"speed" | "size", readonly Pass[]> = {
  speed: PASSES.filter((pass) => pass !== "merge-returns" && pass !== "dead-members"),
  size: PASSES.filter((pass) => pass !== "merge-returns" && pass !== "unroll"),
};

export interface OptimizeOptions {
  /** `speed` (the default) is `-O`. `size` is `-Os`: it inlines only what does not grow, and unrolls nothing. */
  goal?: "speed" | "size";
  /** The passes to run instead of the goal's. Their order does not matter. */
  passes?: readonly Pass[];
  /** The most parts that a composite may have and still be split: 128 by default, and 0 for as many as can be. */
  scalarReplacementLimit?: number;
  /** New default values for specialization constants, by their SpecId. */
  specialization?: Specialization;
  /** Turns specialization constants into plain ones. */
  freezeSpecConstants?: boolean;
  /** Removes names, sources, lines and debug instructions. */
  stripDebug?: boolean;
  /** Removes non-semantic instruction sets and HLSL's reflection decorations. */
  stripNonSemantic?: boolean;
  /** Numbers ids from 1 without gaps. */
  compactIds?: boolean;
  /** Keeps unused variables that have a binding. */
  preserveBindings?: boolean;
  /** Keeps every variable that an entry point lists. */
  preserveInterface?: boolean;
  /** Keeps unused specialization constants. */
  preserveSpecConstants?: boolean;
  /** The rules that the input must meet. Unless `targetEnv` says otherwise, they are SPIR-V's own, not Vulkan's. */
  validation?: ValidateOptions;
  skipValidation?: boolean;
}
