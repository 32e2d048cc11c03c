// The limits that hold beyond one target. test/lower/limits.test.ts has those of the machine targets, at their edges.
import { describe, expect, test } from "vitest";
import { commandsOf, scriptCommand } from "../../bench/commands.ts";
import { SHAPES } from "../../bench/shapes.ts";
import { MAX_INSTRUCTIONS } from "../../src/base/limits.ts";
import { describeResult, withoutPixels } from "../../src/cli/job-results.ts";
import * as library from "../../src/index.ts";
import { parseJsonObject } from "../../src/job/json.ts";
import { hasLlvm } from "../air/lift/kernels.ts";
import { kernel } from "../lower/kernel.ts";
import { callChain } from "../lower/parts.ts";
import { BELOW, binaryOf } from "./modules.ts";
import { PAST_IN_MODULES } from "./past.ts";
import { PAST_IN_JOBS } from "./past-jobs.ts";
import { PAST_IN_METAL } from "./past-metal.ts";

const { assemble, compile, disassemble, guard, optimize, reflect, run, ShaderError, validate } = library;
const COMMANDS = { ...commandsOf(library), script: scriptCommand(library) };

function messageOf({ on, make }) {
  const [command] = on.split(" ");
  try {
    const result = COMMANDS[command].call(make());
    return command === "validate" ? result[0].message : "done";
  } catch (error) {
    if (error instanceof ShaderError) return error.message;
    throw error;
  }
}

describe.each([
  ["a module", PAST_IN_MODULES, true],
  ["a job", PAST_IN_JOBS, true],
  ["a Metal library", PAST_IN_METAL, hasLlvm],
])("%s past a limit is refused for it", { timeout: 30_000 }, (_, limits, canRun) => {
  test.skipIf(!canRun).each(Object.entries(limits).filter(([, { isSlow }]) => !isSlow))("%s", (_, limit) => {
    expect(messageOf(limit)).toMatch(limit.refusal);
  });
});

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
  const module = PAST_IN_MODULES[name].make().module;
  expect(new Set(codesOf(module))).toEqual(new Set([code]));
  expect([validate(module)[0].code, codeOf(() => run({ shader: module }))]).toEqual([code, code]);
});

test("the most instructions can be given as text", () => {
  expect(codeOf(() => assemble("OpNop\n".repeat(MAX_INSTRUCTIONS + 1)))).toBe("limit/instructions");
  expect(assemble("OpNop\n".repeat(MAX_INSTRUCTIONS))).toHaveLength(4 * (5 + MAX_INSTRUCTIONS));
});

describe("deep input does not exhaust the stack", () => {
  test.each(["nested types", "chain of constants", "nested calls", "types that double", "private array"])(
    "past the limit: %s",
    (name) => {
      expect(codesOf(PAST_IN_MODULES[name].make().module)[0]).toMatch(/^limit\//);
    },
  );

  test.each(["ifs 500 deep", "types 255 deep", "127 calls, each 3 deep"])("below it: %s", (name) => {
    expect(new Set(codesOf(binaryOf(BELOW[name]())))).toEqual(new Set(["done"]));
  });
});

test("entry points do not multiply the work without bound", () => {
  const { make } = SHAPES["entry points"];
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

test("buffers that are too large for a string are not printed", () => {
  const result = { buffers: { a: { u32: { length: 2 ** 24 + 1 } } }, images: {}, faults: [] };
  expect(describeResult(result)).toContain("16777217 words\n  (not shown");
  expect(codeOf(() => withoutPixels(result))).toBe("limit/results");
});
