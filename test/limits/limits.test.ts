// The limits that hold beyond one target. test/lower/limits.test.ts has those of the machine targets, at their edges.
import { describe, expect, test } from "vitest";
import { SHAPES } from "../../bench/shapes.ts";
import { MAX_INSTRUCTIONS } from "../../src/base/limits.ts";
import { describeResult, withoutPixels } from "../../src/cli/job-results.ts";
import {
  assemble,
  compile,
  disassemble,
  guard,
  optimize,
  reflect,
  run,
  runScript,
  ShaderError,
  validate,
} from "../../src/index.ts";
import { parseJsonObject } from "../../src/job/json.ts";
import { kernel } from "../lower/kernel.ts";
import { callChain } from "../lower/parts.ts";
import { BELOW, binaryOf, PAST } from "./inputs.ts";

function codeOf(call) {
  try {
    call();
    return "done";
  } catch (error) {
    if (error instanceof ShaderError) return error.code;
    throw error;
  }
}

/** Of `compile` for a chip and for Metal, `guard`, `optimize`, `disassemble` and `reflect`. */
function codesOf(module) {
  const calls = [
    (m) => compile(m, { target: "gfx600" }),
    (m) => compile(m, { target: "msl" }),
    guard,
    optimize,
    disassemble,
    reflect,
  ];
  return calls.map((call) => codeOf(() => call(module)));
}

test.each([
  ["bytes", "spirv/too-large"],
  ["instructions", "limit/instructions"],
])("too many %s are refused by every function", (name, code) => {
  const module = binaryOf(PAST[name]());
  expect(new Set(codesOf(module))).toEqual(new Set([code]));
  expect([validate(module)[0].code, codeOf(() => run({ shader: module }))]).toEqual([code, code]);
});

test("so are too many ids, and too many instructions as text", () => {
  expect(codeOf(() => reflect(binaryOf(PAST.ids())))).toBe("limit/ids");
  expect(codeOf(() => assemble("OpNop\n".repeat(MAX_INSTRUCTIONS + 1)))).toBe("limit/instructions");
  expect(assemble("OpNop\n".repeat(MAX_INSTRUCTIONS))).toHaveLength(4 * (5 + MAX_INSTRUCTIONS));
});

describe("deep input does not exhaust the stack", () => {
  test.each(["nested types", "chain of constants", "nested calls", "types that double", "private array"])(
    "past the limit: %s",
    (name) => {
      expect(codesOf(binaryOf(PAST[name]()))[0]).toMatch(/^limit\//);
    },
  );

  test.each(["ifs 500 deep", "types 255 deep", "127 calls, each 3 deep"])("below it: %s", (name) => {
    expect(new Set(codesOf(binaryOf(BELOW[name]())))).toEqual(new Set(["done"]));
  });
});

test("entry points do not multiply the work without bound", () => {
  const { make } = SHAPES["entry points"];
  expect(codeOf(() => reflect(kernel(make(2500))))).toBe("limit/entry-points");
  expect(codeOf(() => reflect(kernel(make(2500)), { entry: "f7" }))).toBe("done");
  const entry = (name) => `OpEntryPoint GLCompute %${name} "${name}"\nOpExecutionMode %${name} LocalSize 1 1 1`;
  const entries = ["f0", "f1", "f2", "f3", "f49"].map(entry).join("\n");
  const { errors } = compile(kernel({ ...callChain(50, 2), entries: `${entry("f48")}\n${entries}` }), {
    target: "gfx600",
  });
  expect(errors.map(({ error }) => error.code.slice("limit/".length))).toEqual([
    "code-size",
    "code-size",
    "entry-points",
    "entry-points",
    "entry-points",
  ]);
});

test("JSON that is too deep or has too many values is not parsed", () => {
  const parse = (text) => codeOf(() => parseJsonObject(new TextEncoder().encode(`{"a":${text}}`), "a job"));
  expect([63, 64].map((depth) => parse("[".repeat(depth) + "]".repeat(depth)))).toEqual(["done", "limit/json"]);
  expect(parse(`"\\"${"[".repeat(100)}"`)).toBe("done");
  expect(parse(`[${"{},".repeat(4_000_000)}0]`)).toBe("limit/json");
});

test("a hex dump of too many words is refused", () => {
  expect(codeOf(() => reflect(new TextEncoder().encode(`07230203${" 0".repeat(2 ** 24)}`)))).toBe("spirv/too-large");
});

test("too many accesses to guard are refused", () => {
  const body = `%v = OpLoad %uint %out\nOpStore %out %v\n${"OpStore %out %x\n".repeat(200_000)}`;
  expect(codeOf(() => guard(kernel({ body })))).toBe("limit/sites");
});

test("a script that is too long is refused", () => {
  expect(codeOf(() => runScript(`#!amber${"\n".repeat(2 ** 23)}`))).toBe("limit/script");
});

test("buffers that are too large for a string are not printed", () => {
  const result = { buffers: { a: { u32: { length: 2 ** 24 + 1 } } }, images: {}, faults: [] };
  expect(describeResult(result)).toContain("16777217 words\n  (not shown");
  expect(codeOf(() => withoutPixels(result))).toBe("limit/results");
});

test("private memory that all lanes together cannot have is refused", () => {
  const job = {
    shader: binaryOf(BELOW["private array of 16 MiB"]()),
    buffers: { io: { set: 0, binding: 0, size: 256 } },
  };
  expect(codeOf(() => run(job))).toBe("limit/scratch");
});

test("nesting that adds up over calls is refused once its branches cannot be relayed", () => {
  const module = binaryOf(BELOW["255 calls, each 100 deep"]());
  expect(() => compile(module, { target: "gfx600" })).toThrow(/more than 8183 distant places/);
});
