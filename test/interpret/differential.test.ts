// Seeded jobs around corpus shaders: the interpreter against lavapipe, and the simulators against the interpreter.
// Results are compared within DEFAULT_TOLERANCE. SHADERWRIGHT_CORPUS=all takes every shader instead of a fixed sample.
import { describe, expect, test } from "vitest";
import { run } from "../../src/api/run.ts";
import { ShaderError } from "../../src/base/errors.ts";
import { Capability, Op } from "../../src/spirv/enums.generated.ts";
import { difference } from "../support/compare-results.ts";
import { corpusModules, hasCorpus, takesAll } from "../support/corpus.ts";
import { hasLavapipe, runOnLavapipe } from "../support/lavapipe.ts";
import { tools } from "../support/oracles.ts";
import { interpret, isListed, STAGES, UNDEFINED_ON_EITHER, UNDEFINED_ON_LAVAPIPE } from "../support/seeded-runs.ts";

const SAMPLE_STRIDE = takesAll ? 1 : 7;
/** The least share of the chosen shaders that each test must really compare. */
const FLOOR = 0.8;
/** Lavapipe crashes on or refuses a few valid modules. */
const MOST_DRIVER_FAILURES = 0.02;

function dependsOnSubgroupSize(facts) {
  const subgroups = (capability) =>
    (capability >= Capability.GroupNonUniform && capability <= Capability.GroupNonUniformClustered) ||
    [Capability.Groups, Capability.SubgroupBallotKHR, Capability.SubgroupVoteKHR].includes(capability);
  return facts.globals.some(({ op, operands }) => op === Op.Capability && subgroups(operands[0]));
}

describe.skipIf(!hasCorpus || !tools.spirvAs)("corpus shaders with seeded inputs", { timeout: 1_200_000 }, () => {
  const chosen = corpusModules()
    .filter(({ valid }) => valid)
    .flatMap((module) => module.stages.filter((stage) => stage in STAGES).map((stage) => [module, STAGES[stage]]))
    .filter((_, index) => index % SAMPLE_STRIDE === 0);
  let interpreted: ReturnType<typeof interpret> | undefined;
  const runs = () => {
    interpreted ??= chosen.flatMap(([module, stage]) =>
      isListed(UNDEFINED_ON_EITHER, module.name) ? [] : interpret(module, stage),
    );
    return interpreted;
  };
  const expectAgreement = (engine, compared) => {
    console.info(`${engine}: compared ${compared.length} of ${chosen.length} shaders`);
    expect(compared.filter(({ found }) => found).map(({ name, found }) => `${name}: ${found}`)).toEqual([]);
    expect(compared.length).toBeGreaterThan(chosen.length * FLOOR);
  };

  test.skipIf(!hasLavapipe)("the interpreter agrees with lavapipe", () => {
    const fit = runs().filter(({ name, facts, job }) => {
      const isMultisampled = Object.values(job.images).some(({ samples }) => samples > 1);
      return !isListed(UNDEFINED_ON_LAVAPIPE, name) && !isMultisampled && !dependsOnSubgroupSize(facts);
    });
    const references = runOnLavapipe(fit.map(({ job }) => job));
    const compared = fit.flatMap(({ name, result }, index) =>
      references[index] instanceof Error ? [] : [{ name, found: difference(result, references[index]) }],
    );
    expectAgreement("lavapipe", compared);
    expect(fit.length - compared.length).toBeLessThan(fit.length * MOST_DRIVER_FAILURES);
  });

  test.each(["gfx600", "a740"])("the %s simulator agrees with the interpreter", (on) => {
    const compared = runs().flatMap(({ name, job, result }) => {
      try {
        return [{ name, found: difference(result, run(job, { on })) }];
      } catch (error) {
        return error instanceof ShaderError && error.code.startsWith("unsupported/")
          ? []
          : [{ name, found: `${error}` }];
      }
    });
    expectAgreement(on, compared);
  });
});
