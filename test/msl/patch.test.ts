import { describe, expect, test } from "vitest";
import { guard } from "../../src/api/guard.ts";
import { patchMsl } from "../../src/msl/patch.ts";
import { tools } from "../support/oracles.ts";
import { atomicJob, atomicShader, OUTSIDE, wordsTouched } from "./atomic-jobs.ts";
import { hasClang } from "./clang.ts";
import { crossMsl } from "./corpus.ts";
import { addressInArray, runAsMetal } from "./run.ts";

describe.skipIf(!tools.spirvCross || !tools.glslang || !hasClang)("patchMsl", () => {
  const shader = () => atomicShader("uimage2DArray counts", "imageAtomicAdd(counts, c.xyz, 1u)");
  const guarded = () => guard(shader(), { kinds: ["image"] });
  let text: string | undefined;
  const source = () => {
    text ??= crossMsl(guarded().code) as string;
    return text;
  };
  const macro = /#define spvImage2DAtomicCoord.*/;

  test("changes nothing but the macro", () => {
    const [before, after] = source().split(macro);
    const patched = patchMsl(source());
    expect([patched.startsWith(before), patched.endsWith(after), macro.test(patched)]).toEqual([true, true, false]);
  });

  test("allows other white space, CRLF and a BOM", () => {
    const patched = patchMsl(source());
    expect(patchMsl(source().replace("(tc, tex) (", "( tc,tex )\t("))).toBe(patched);
    expect(patchMsl(`\ufeff${source().replaceAll("\n", "\r\n")}`)).toBe(`\ufeff${patched.replaceAll("\n", "\r\n")}`);
  });

  test.each(["kernel void f() {}", "// spvImage2DAtomicCoord(a, b)", "#define spvImage2DAtomicCoord(a) 1"])(
    "passes `%s` unchanged",
    (unused) => expect(patchMsl(unused)).toBe(unused),
  );

  test.each([
    ["missing", macro, ""],
    ["missing", macro, "/* $& */"],
    ["doubled", macro, "$&\n$&"],
    ["doubled", macro, "$&\n#undef spvImage2DAtomicCoord"],
    ["different", "(tc).y", "(tc).x"],
    ["different", "Coord(tc", "Coord (tc"],
    ["alignment", "Override : 4", "Override : 256"],
  ])("refuses with patch/%s when %s becomes `%s`", (code, from, to) => {
    expect(() => patchMsl(source().replace(from, to))).toThrow(expect.objectContaining({ code: `patch/${code}` }));
  });

  test("restores the layer, and addresses past 32 bits", async () => {
    expect(await addressInArray(source(), [4, 3, 2], [1, 2, 1])).toBe(9);
    expect(await addressInArray(patchMsl(source()), [17, 3, 2], [16, 2, 1], 256)).toBe(336);
    expect(await addressInArray(patchMsl(source()), [16384, 16384, 66], [7, 3, 65])).toBe(17_448_353_799);
  });

  test("keeps a guarded module within its buffer, which the plain source overruns", async () => {
    const job = atomicJob(shader(), "2dArray", [8, 4, 3], [[7, 3, 2], ...OUTSIDE]);
    // SPIRV-Cross numbers resources as we do, so our record serves for its source.
    const runWith = (module, mend, more = {}) =>
      runAsMetal([{ ...job, shader: module, buffers: { ...job.buffers, ...more } }], {
        sanitize: true,
        replace: (program) => ({ ...program, code: mend(crossMsl(module)) }),
      });
    const { code, bindings } = guarded();
    const [mended] = await runWith(code, patchMsl, { log: { ...bindings.log, size: 4096 } });
    expect(wordsTouched(mended)).toEqual({ read: [95, ...OUTSIDE.map(() => null)], changed: [95] });
    const [plain] = await runWith(shader(), String);
    expect(`${plain}`).toMatch(/AddressSanitizer/);
  });
});
