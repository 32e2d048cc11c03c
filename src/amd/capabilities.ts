import { Angles, type Capabilities } from "../lane/shader.ts";
import { CHIPS, type Chip, Generation, GFX900, GFX1030, GFX1100 } from "./isa/chip.ts";
import { Mnemonic as M } from "./isa/mnemonic.ts";
import { hasInstruction } from "./isa/table.ts";

/** Features that lowering refuses on every chip, and the first chip that has hardware for each. */
const UNUSED_HARDWARE: [RegExp, Chip][] = [
  [/interlock|conservative/, GFX900],
  [/ray tracing|shading rates|post-depth/, GFX1030],
  [/cooperative matrices/, GFX1100],
];

function explainLack(chip: Chip, feature: string): string | undefined {
  if (feature.startsWith("per-vertex"))
    return `${chip.name} has no hardware for ${feature}; the first target that has is ${GFX1030.name}`;
  const first = UNUSED_HARDWARE.find(([pattern]) => pattern.test(feature))?.[1];
  if (first === undefined) return undefined;
  return chip.generation >= first.generation
    ? `${chip.name} has hardware for ${feature}, but this compiler does not support it`
    : `${chip.name} has no hardware for ${feature}; the first target with it is ${first.name}, where this compiler does not support it either`;
}

/** The end of a sentence about what the chip lacks. */
export function firstTargetWith(has: (chip: Chip) => boolean): string {
  const first = CHIPS.find(has);
  return first ? `; the first target that has enough is ${first.name}` : "";
}

function describe(chip: Chip): Capabilities {
  const permutesWholeWave = chip.simdLanes >= chip.waveSize || hasInstruction(chip, M.v_permlane64_b32);
  return {
    subgroupSize: chip.waveSize,
    integerDivide: false,
    floatDivide: false,
    wideIntegers: true,
    wideAtomics: true,
    wrapsOffsets: false,
    fusedMultiplyAdd: true,
    exponents: true,
    angles: Angles.Turns,
    plainAddresses: false,
    roundDoubles: hasInstruction(chip, M.v_floor_f64),
    preciseDoubleRoots: false,
    denormalTranscendentals: false,
    integerGather: chip.generation > Generation.Gfx6,
    plainSamples: chip.generation === Generation.Gfx11,
    scans: true,
    clusters: true,
    swizzleReach: 32,
    shuffles: hasInstruction(chip, M.ds_bpermute_b32) && permutesWholeWave,
    perVertexInputs: chip.generation >= GFX1030.generation,
    speculatedOperations: 8,
    pushConstantOperands: false,
    unrollingGrowth: Number.POSITIVE_INFINITY,
    explainLack: (feature) => explainLack(chip, feature),
  };
}

const CAPABILITIES = new Map<Chip, Capabilities>();

export function capabilitiesOf(chip: Chip): Capabilities {
  if (!CAPABILITIES.has(chip)) CAPABILITIES.set(chip, describe(chip));
  return CAPABILITIES.get(chip) as Capabilities;
}
