import { Angles, type Capabilities } from "../lane/shader.ts";

export const WAVE_SIZE = 64;
/** The vec4 registers that the pairs of waves on a core share out. */
export const REGISTERS_PER_PAIR = 96;
/** In vec4 registers: all that an invocation can have, and the fewest that still hold every instruction's operands. */
export const MAX_REGISTERS = 48;
export const MIN_REGISTERS = 8;
/** The shared memory of a core, all of which one workgroup can have. */
export const SHARED_BYTES = 32768;
/** The bytes of a buffer that `ldc` reaches: its descriptor counts vec4 in 15 bits. */
export const UNIFORM_REACH = 16 * (2 ** 15 - 1);

/** Doubles are left as they are, for selection to refuse those that are really used. */
export const ADRENO_CAPABILITIES: Capabilities = {
  subgroupSize: WAVE_SIZE,
  integerDivide: false,
  floatDivide: false,
  wideIntegers: false,
  wideAtomics: false,
  wrapsOffsets: true,
  fusedMultiplyAdd: false,
  exponents: false,
  angles: Angles.Reduced,
  plainAddresses: true,
  roundDoubles: true,
  preciseDoubleRoots: true,
  denormalTranscendentals: true,
  integerGather: true,
  plainSamples: true,
  scans: true,
  clusters: false,
  swizzleReach: WAVE_SIZE,
  shuffles: true,
  perVertexInputs: false,
  // A branch takes a comparison, five delay slots and itself, and an `else` a jump too.
  speculatedOperations: 24,
  pushConstantOperands: true,
  unrollingGrowth: 64,
};
