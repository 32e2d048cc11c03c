import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { readContainer } from "../../../src/air/container.ts";
import { compile, disassemble, guard, ShaderError } from "../../../src/index.ts";
import { sharedFolder } from "../../support/oracles.ts";
import { sample } from "./support.ts";

const LIBRARY = "MetalShaderTools/MyLibrary.metallib";
const spirv = (bytes: Uint8Array, entry?: string) => compile(bytes, { target: "spirv", entry });
const codes = (bytes: Uint8Array) => spirv(bytes).stages.map(({ code }) => code);

/** Changes the data of the first function's tag. */
function withTag(tag: string, change: (bytes: Buffer, at: number) => void): Uint8Array {
  const bytes = Buffer.from(sample(LIBRARY));
  change(bytes, bytes.indexOf(tag) + 6);
  return bytes;
}

function fat(...slices: Uint8Array[]): Buffer {
  const header = Buffer.alloc(128);
  header.writeUInt32BE(0xcafebabe);
  header.writeUInt32BE(slices.length, 4);
  slices.reduce((offset, { length }, n) => {
    header.writeUInt32BE(offset, 16 + 20 * n);
    header.writeUInt32BE(length, 20 + 20 * n);
    return offset + length;
  }, header.length);
  return Buffer.concat([header, ...slices]);
}

describe.skipIf(!sharedFolder)("the container", () => {
  test.each<[string, string, (bytes: Buffer, at: number) => void]>([
    ["HASH", "air/hash", (bytes, at) => bytes[at + 31]++],
    ["OFFT", "air/bounds", (bytes, at) => bytes.writeBigUInt64LE(2n ** 63n, at + 16)],
    ["OFFT", "air/bounds", (bytes, at) => bytes.writeBigUInt64LE(1n << 20n, at)],
    ["TYPE", "air/mismatch", (bytes, at) => bytes.writeUInt8(2, at)],
    ["VERS", "air/tag", (bytes, at) => bytes.write("OFFT", at - 6)],
    ["VERS", "air/bounds", (bytes, at) => bytes.writeUInt16LE(60000, at - 2)],
  ])("a damaged %s is %s for its function, and the other compiles", (tag, code, change) => {
    const { stages, errors } = spirv(withTag(tag, change));
    expect(stages.map(({ entry }) => entry)).toEqual(["fragmentShader"]);
    expect(errors).toMatchObject([{ entry: "vertexShader", error: { code } }]);
    expect(errors[0].error.message).toMatch(/^function "vertexShader": /);
  });

  test("a file that was cut short names the function that it lacks, and is refused whole if it lacks none", () => {
    const whole = Buffer.from(sample(LIBRARY));
    const end = Number(whole.readBigUInt64LE(72) + whole.readBigUInt64LE(80));
    const { stages, errors } = spirv(whole.subarray(0, end - 100));
    expect(stages.map(({ entry }) => entry)).toEqual(["vertexShader"]);
    expect(errors).toMatchObject([{ entry: "fragmentShader", error: { code: "air/bounds" } }]);
    for (const size of [16, 80]) {
      const longer = Buffer.from(whole);
      longer.writeBigUInt64LE(BigInt(whole.length + 1), size);
      expect(() => spirv(longer)).toThrow("lies outside");
    }
  });

  test("a name that the bitcode lacks is refused", () => {
    const { errors } = spirv(withTag("NAME", (bytes, at) => bytes.write("x", at)));
    expect(errors).toMatchObject([{ entry: "xertexShader", error: { code: "air/mismatch" } }]);
  });

  test("a fat file gives its first slice that is a library", () => {
    const library = sample(LIBRARY);
    expect(codes(fat(new Uint8Array(33), library, sample("veldrid/Grid-vertex.metallib")))).toEqual(codes(library));
    expect(() => spirv(fat(new Uint8Array(33)))).toThrow("no slice");
    expect(() => spirv(fat(library).subarray(0, -1))).toThrow(/slice 0 .* lies outside the file/);
  });

  test("an .air file holds several entries, with or without its wrapper", () => {
    const wrapped = sample("MetalShaderTools/MyLibrary.air");
    expect(spirv(wrapped).stages.map(({ entry }) => entry)).toEqual(["vertexShader", "fragmentShader"]);
    expect(codes(readContainer(wrapped)[0].bitcode())).toEqual(codes(wrapped));
  });

  test("a library may be empty, and `entry` picks a function", () => {
    expect(spirv(sample("MetalLibraryExplorer/empty.metallib"))).toEqual({ stages: [], errors: [] });
    expect(spirv(sample(LIBRARY), "fragmentShader").stages).toMatchObject([{ stage: "fragment" }]);
    expect(() => spirv(sample(LIBRARY), "other")).toThrow(
      'no entry point "other", only "vertexShader", "fragmentShader"',
    );
    expect(() => guard(sample(LIBRARY))).toThrow("Pick one");
    expect(() => disassemble(sample(LIBRARY))).toThrow("this is a Metal library");
  });

  test.each([LIBRARY, "veldrid/imgui-vertex.metallib", "MetalShaderTools/MyLibrary.air"])(
    "any damage to %s is a diagnostic",
    (path) => {
      const whole = sample(path);
      const place = fc.noBias(fc.nat(path.endsWith(".air") ? whole.length - 1 : 400));
      const survives = fc.property(place, fc.nat(255), fc.boolean(), (at, byte, cuts) => {
        try {
          compile(cuts ? whole.subarray(0, at) : whole.with(at, byte), { target: "gfx600" });
        } catch (error) {
          expect(error).toBeInstanceOf(ShaderError);
        }
      });
      fc.assert(survives, { seed: 5, numRuns: 300 });
    },
  );
});
