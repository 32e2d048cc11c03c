// Draws with ACO's code.

import { beforeAll, describe, expect, test } from "vitest";
import { CHIPS, Feature, GFX600, hasFeature } from "../../src/amd/isa/chip.ts";
import { acoPrograms, hasAco } from "../support/aco.ts";
import { REFERENCE_FRAGMENT, REFERENCE_VERTEX, referenceJob, referenceTexel, TINT } from "../support/aco-reference.ts";
import { simulatePrograms } from "../support/aco-run.ts";
import { compileDraw, DRAWS, expectPicture, pixels } from "../support/known-draws.ts";
import { compileGlsl, tools } from "../support/oracles.ts";
import { refinish } from "./refinish.ts";

const expectDrawn = (programs, draw) => expectPicture(draw, (job) => simulatePrograms(programs, job));

const modules = [];

describe.skipIf(!hasAco || !tools.glslang).each(CHIPS)(
  "ACO's code on $name, waves of $waveSize, for a draw with",
  (chip) => {
    let programs = [];
    beforeAll(() => {
      if (modules.length === 0) modules.push(...Object.values(DRAWS).map(compileDraw));
      programs = acoPrograms(modules, { chip, wideTargets: true });
    }, 60_000);

    test.each(Object.entries(DRAWS).map((entry, index) => [...entry, index]))("%s", (_, draw, index) => {
      expectDrawn(programs[index], draw);
      // Before GFX10 the words do not say how long an image address is, which our waits need to know.
      if (!draw.job?.images || hasFeature(chip, Feature.ImageDimension))
        expectDrawn(programs[index].map(refinish), draw);
    });

    test("dynamic uniform buffers", () => {
      const draw = DRAWS["uniform buffers and push constants"];
      expectDrawn(acoPrograms([compileDraw(draw)], { chip, wideTargets: true, dynamicUniforms: true })[0], draw);
    });

    test("the reference shaders", () => {
      const [stages] = acoPrograms([[compileGlsl(REFERENCE_VERTEX, "vert"), compileGlsl(REFERENCE_FRAGMENT, "frag")]], {
        chip,
      });
      const tinted = pixels(32, (x, y) => referenceTexel(x, y).map((byte, channel) => byte * TINT[channel]));
      if (chip === GFX600) expect(stages.map(({ stats }) => stats.codeBytes)).toEqual([92, 128]);
      expect([...simulatePrograms(stages, referenceJob(32)).images.target.bytes]).toEqual(tinted.flat());
    });
  },
);
