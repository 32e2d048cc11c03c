import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { readBitcode } from "../../../src/air/bitcode/read.ts";
import { readContainer } from "../../../src/air/container.ts";
import { required, sharedFolder, withTemporaryFolder } from "../../support/oracles.ts";
import { Random } from "../../support/random.ts";
import { assembleLlvm, disassembleLlvm, hasLlvm, llvm } from "../lift/kernels.ts";
import { graphKernel, integerKernel } from "../lift/random-kernels.ts";
import { ourListing, theirListing } from "./listing.ts";
import { sampleModules } from "./samples.ts";

function expectSameListing(bitcode: Uint8Array, text: string, name = "") {
  // LLVM drops debug information that it finds too old or invalid.
  expect(ourListing(readBitcode(bitcode), text.includes("!DILocation")), name).toEqual(theirListing(text));
}

describe.skipIf(!hasLlvm)("beside llvm-dis", () => {
  test.skipIf(!sharedFolder)("the samples have the same globals, instructions, lines and metadata", () => {
    const modules = sampleModules();
    expect(new Set(modules.map(({ bitcode }) => bitcode.join())).size).toBeGreaterThanOrEqual(108);
    withTemporaryFolder((folder) => {
      const paths = modules.map((_, i) => join(folder, `${i}`));
      for (const [i, path] of paths.entries()) writeFileSync(`${path}.bc`, modules[i].bitcode);
      execFileSync(
        required(llvm.dis, "llvm-dis-22"),
        paths.map((path) => `${path}.bc`),
        { stdio: "pipe" },
      );
      for (const [i, { name, bitcode }] of modules.entries()) {
        expectSameListing(bitcode, readFileSync(`${paths[i]}.ll`, "utf8"), name);
      }
    });
  });

  test("so has what today's LLVM writes", () => {
    const random = new Random(1);
    const bitcode = assembleLlvm(`target triple = "air64_v28-apple-macosx26.0.0"
      @table = addrspace(2) constant [3 x i64] [i64 -9223372036854775808, i64 1311768467463790320, i64 -1]
      @large = global i100 -633825300114114700748351602683
      @numbers = global {half, double, <2 x float>} {half 0xH3555, double -0.1, <2 x float> <float 1.5, float -0.0>}
      @inner = global ptr addrspace(2) getelementptr ([3 x i64], ptr addrspace(2) @table, i64 0, i64 2)
      ${integerKernel("wide", random, 65, 0).text}${integerKernel("lanes", random, 8, 3).text}
      ${graphKernel("graph", random, 30, 30).text}
      define float @flags(float %a, i1 %c) {
        br label %last
      middle:
        %early = select nsz i1 %c, float %late, float %a
        %half = fptrunc afn float %early to half
        %negated = fneg ninf float %late
        ret float %negated
      last:
        %late = fmul nnan contract float %a, 3.0
        br label %middle
      }`);
    expectSameListing(readContainer(bitcode)[0].bitcode(), disassembleLlvm(bitcode));
  });
});

describe.skipIf(!hasLlvm)("damage", () => {
  test("a cut at any word is named", () => {
    const bitcode = assembleLlvm("define void @f() {\n ret void\n}");
    for (let length = 0; length < bitcode.length; length += 4) {
      expect(() => readBitcode(bitcode.subarray(0, length))).toThrow(/the bitcode is damaged at byte \d+/);
    }
  });

  test("a wrapper that states more than the file has is named", () => {
    const [{ bitcode }] = readContainer(new Uint8Array(Uint32Array.of(0x0b17c0de, 0, 20, 100, 0xffffffff, 0).buffer));
    expect(bitcode).toThrow("the bitcode (100 bytes at offset 20) lies outside the file, which has 24");
  });
});
