import { describe, expect, test } from "vitest";
import { readBitcode } from "../../../src/air/bitcode/read.ts";
import { validate } from "../../../src/api/validate.ts";
import { ShaderError } from "../../../src/base/errors.ts";
import { overwrite } from "../../fuzz/mutate.ts";
import { sharedFolder } from "../../support/oracles.ts";
import { Random } from "../../support/random.ts";
import { sampleModules } from "../bitcode/samples.ts";
import { assembleLlvm, hasLlvm, liftKernel } from "./kernels.ts";
import { graphKernel, integerKernel, memoryKernel } from "./random-kernels.ts";

/** Changes a few bytes, `count` times. Whatever is not refused must be valid. */
function expectRefusedOrValid(bitcode: Uint8Array, name: string, count: number) {
  const random = new Random(bitcode.length);
  const outcomes = new Set<string>();
  for (let i = 0; i < count; i++) {
    const damaged = overwrite(Uint8Array.from(bitcode), random);
    let shader: Uint8Array;
    try {
      shader = liftKernel(readBitcode(damaged), { name, threads: 1 });
    } catch (error) {
      if (!(error instanceof ShaderError)) throw error;
      outcomes.add(error.code);
      continue;
    }
    expect(validate(shader), `mutation ${i}`).toEqual([]);
    outcomes.add("lifted");
  }
  expect([...outcomes]).toEqual(expect.arrayContaining(["lifted", "air/damaged-bitcode", "air/invalid"]));
}

describe("damaged bitcode gives a diagnostic or a valid module", () => {
  test.skipIf(!hasLlvm)("as LLVM writes it today", () => {
    const random = new Random(1);
    for (const { text } of [
      integerKernel("k", random, 16, 2),
      memoryKernel("k", random),
      graphKernel("k", random, 12, 30),
    ]) {
      expectRefusedOrValid(assembleLlvm(text), "k", 150);
    }
  });

  test.skipIf(!sharedFolder).each(["copy_bytes", "calc_twiddle"])("as Apple wrote %s", (name) => {
    const { bitcode } = sampleModules().filter((sample) => sample.name.endsWith(` ${name}`))[0];
    expectRefusedOrValid(bitcode, name, 800);
  });
});
