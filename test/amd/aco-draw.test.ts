// Draws with ACO's code.
import { beforeAll, describe, expect, test } from "vitest";
import { acoPrograms, hasAco } from "../support/aco.ts";
import { REFERENCE_FRAGMENT, REFERENCE_VERTEX, referenceJob, referenceTexel, TINT } from "../support/aco-reference.ts";
import { simulatePrograms } from "../support/aco-run.ts";
import { compileDraw, DRAWS, expectPicture, pixels } from "../support/known-draws.ts";
import { compileGlsl, tools } from "../support/oracles.ts";

const expectDrawn = (programs, draw) => expectPicture(draw, (job) => simulatePrograms(programs, job));

describe.skipIf(!hasAco || !tools.glslang)("ACO's code for a draw with", () => {
  let programs = [];
  beforeAll(() => {
    programs = acoPrograms(Object.values(DRAWS).map(compileDraw), { wideTargets: true });
  }, 30_000);

  test.each(Object.entries(DRAWS).map((entry, index) => [...entry, index]))("%s", (_, draw, index) => {
    expectDrawn(programs[index], draw);
  });

  test("dynamic uniform buffers", () => {
    const draw = DRAWS["uniform buffers and push constants"];
    expectDrawn(acoPrograms([compileDraw(draw)], { wideTargets: true, dynamicUniforms: true })[0], draw);
  });

  test("the reference shaders", () => {
    const [stages] = acoPrograms([[compileGlsl(REFERENCE_VERTEX, "vert"), compileGlsl(REFERENCE_FRAGMENT, "frag")]]);
    const tinted = pixels(32, (x, y) => referenceTexel(x, y).map((byte, channel) => byte * TINT[channel]));
    expect(stages.map(({ stats }) => stats.codeBytes)).toEqual([92, 128]);
    expect([...simulatePrograms(stages, referenceJob(32)).images.target.bytes]).toEqual(tinted.flat());
  });
});
