import { expect, test } from "vitest";
import * as library from "../../src/index.ts";
import { kernel } from "../lower/kernel.ts";

const MODULE = kernel({ body: "OpStore %out %u" });
const JUNK = [undefined, null, 5, "x", {}, [], [null], [{}], new Uint8Array(3), MODULE, () => 1];
const FUNCTIONS = `assemble assembleCode checkAtomicBacking compareStatistics compile disassemble disassembleCode
disassemblePartly encodePng guard listing optimize patchMsl reflect run runScript sourceListing statistics validate`;

const thrownBy = (action) => {
  try {
    action();
  } catch (error) {
    return error;
  }
};

const OURS = Object.entries(library).filter(([name]) => FUNCTIONS.split(/\s/).includes(name));

test.each(OURS)("%s refuses arguments of any wrong type with a ShaderError", (_, exported) => {
  const call = exported as (first: unknown, second: unknown) => unknown;
  const errors = JUNK.flatMap((first) => JUNK.map((second) => thrownBy(() => call(first, second))));
  expect(errors.filter((error) => error && !(error instanceof library.ShaderError))).toEqual([]);
});

test("a misspelt option is refused, and never ignored", () => {
  const calls = [
    (options) => library.assemble("OpNop", options),
    (options) => library.disassemble(MODULE, options),
    (options) => library.optimize(MODULE, options),
    (options) => library.reflect(MODULE, options),
    (options) => library.runScript("#!amber", options),
  ];
  for (const call of calls) {
    expect(thrownBy(() => call({ gaurd: undefined }))).toBeUndefined();
    expect(thrownBy(() => call({ gaurd: true }))).toMatchObject({ code: "options/unknown-key" });
  }
});

test("a picture must have all its bytes", () => {
  const image = { format: "r8_unorm", width: 2, height: 2, samples: 1, bytes: new Uint8Array(3) };
  expect(thrownBy(() => library.encodePng(image as never))).toMatchObject({ code: "options/image" });
});

test("the size of Metal source is in bytes", () => {
  const text = library.disassemble(MODULE).replace(/^\s*OpDecorate/m, '%file = OpString "größe"\n$&');
  const module = library.assemble(text.replace("OpStore", "OpLine %file 1 0\n$&"));
  const [{ code, stats }] = library.compile(module, { target: "msl", msl: { lineDirectives: true } }).stages;
  expect(stats.codeBytes).toBe(code.length + 2);
});
