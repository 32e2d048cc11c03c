// Faults are noted where they happen and reported later. Wherever that is, the log and the records must not show it.
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { DESCRIPTOR_GLOBAL } from "../../src/guard/descriptor/layout.ts";
import {
  buildBindingTable,
  buildDescriptorGlobal,
  disassemble,
  guard,
  optimize,
  run,
  validate,
} from "../../src/index.ts";
import { compileGlsl } from "../support/oracles.ts";
import { ENGINES } from "./address-harness.ts";
import { EVERY_ENGINE, glsl, lacksTools, runAll } from "./engines.ts";
import { entriesOf, guardedJob, PRELUDE } from "./one-range.ts";

const LANES = 4;
const LENGTH = 5;
const FUNCTIONS = 3;

const read = fc.constant({ kind: "read" });
const { block } = fc.letrec((tie) => ({
  block: fc.array(tie("statement"), { minLength: 2, maxLength: 7 }),
  statement: fc.oneof(
    { maxDepth: 3, depthIdentifier: "nesting" },
    { weight: 10, arbitrary: read },
    { weight: 2, arbitrary: fc.record({ kind: fc.constant("if"), yes: tie("block"), no: tie("block") }) },
    { weight: 2, arbitrary: fc.record({ kind: fc.constant("loop"), body: tie("block") }) },
    { weight: 2, arbitrary: fc.record({ kind: fc.constant("call"), skip: fc.nat(1) }) },
    fc.record({ kind: fc.constantFrom("break", "continue", "return") }),
  ),
}));

/** One read on each line. Each function calls only later ones, and every choice comes from the generator `next`. */
function sourceOf(functions) {
  const lines = [
    `layout(local_size_x = ${LANES}) in; layout(binding = 0) buffer Io { uint data[]; }; uint state, sum;`,
    "uint next(uint n) { state = state * 1664525 + 1013904223; return (state >> 16) % n; }",
  ];
  const write = (statements, self, isInLoop) =>
    statements.map((statement) => {
      const { kind } = statement;
      if (kind === "read") return { kind, line: lines.push("sum += data[next(9)];") };
      if (kind === "call") {
        const callee = self + 1 + statement.skip;
        return callee < FUNCTIONS && lines.push(`f${callee}();`) ? { kind, callee } : {};
      }
      if (kind === "if") {
        lines.push("if (next(2) == 0) {");
        const yes = write(statement.yes, self, isInLoop);
        lines.push("} else {");
        const no = write(statement.no, self, isInLoop);
        return lines.push("}") && { kind, yes, no };
      }
      if (kind === "loop") {
        lines.push("while (next(3) != 0) {");
        const body = write(statement.body, self, true);
        return lines.push("}") && { kind, body };
      }
      return (isInLoop || kind === "return") && lines.push(`if (next(4) == 0) ${kind};`) ? { kind } : {};
    });
  const written = [];
  for (let self = FUNCTIONS - 1; self >= 0; self--) {
    lines.push(self > 0 ? `void f${self}() {` : "void main() { state = gl_LocalInvocationIndex;");
    written[self] = write(functions[self], self, false);
    lines.push("}");
  }
  return { text: lines.join("\n"), written };
}

/** By line: the count, and for each invocation its first bad index. */
function faultsOf(written) {
  const faults = {};
  for (let lane = 0; lane < LANES; lane++) {
    let state = lane;
    const next = (n) => {
      state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
      return (state >>> 16) % n;
    };
    const step = ({ kind, line, callee, yes, no, body }) => {
      if (kind === "if") return perform(next(2) === 0 ? yes : no);
      if (kind === "call") perform(written[callee]);
      else if (kind === "read") {
        const index = next(9);
        if (index < LENGTH) return undefined;
        faults[line] ??= { count: 0, first: [] };
        faults[line].count++;
        faults[line].first[lane] ??= index;
      } else if (kind === "loop") {
        for (let exit = ""; exit !== "break" && next(3) !== 0; ) {
          exit = perform(body);
          if (exit === "return") return exit;
        }
      } else if (kind && next(4) === 0) return kind;
      return undefined;
    };
    const perform = (statements) => statements.reduce((exit, statement) => exit ?? step(statement), undefined);
    perform(written[0]);
  }
  return faults;
}

describe.skipIf(lacksTools)("deferred reports", () => {
  const programs = fc
    .sample(fc.array(block, { minLength: FUNCTIONS, maxLength: FUNCTIONS }), { seed: 5, numRuns: 30 })
    .map(sourceOf)
    .filter(({ text }) => text.length < 6000);

  test.each([{}, { loopBudget: false }])("give each site its count and its first index, with %o", (options) => {
    expect(programs.length).toBeGreaterThan(8);
    for (const { text, written } of programs) {
      const job = { shader: glsl(text), buffers: { io: { set: 0, binding: 0, size: 4 * LENGTH } } };
      const { faults } = run(job, { guard: options });
      const expected = faultsOf(written);
      expect(faults.map(({ line }) => line).sort((p, q) => p - q)).toEqual(Object.keys(expected).map(Number));
      for (const { line, count, index, invocation } of faults) {
        const lane = Object.values(invocation)[0];
        expect([count, index]).toEqual([expected[line].count, expected[line].first[lane]]);
      }
    }
  });

  test("take one copy of the report for a small shader, and few variables for a large one", () => {
    const guarded = (count) =>
      disassemble(
        guard(
          glsl(`layout(binding = 0) buffer Io { uint n; uint data[]; };
          uint at(uint i) { return data[i]; }
          void main() { uint i = at(n); while (i > 7) i = at(i); ${"if (i > 1) i = data[i];".repeat(count)} n = i; }`),
        ).code,
      );
    expect(guarded(10).match(/OpFunctionCall %void %guard_report_/g)).toHaveLength(1);
    expect(guarded(200).match(/OpVariable %\w+ Private/g).length).toBeLessThanOrEqual(36);
  });

  test.each(EVERY_ENGINE)("keep apart the most sites that one report can serve, on %s", (engine) => {
    const reads = Array.from({ length: 70 }, (_, i) => `sum += data[${i % 3 === 0 ? 0 : i}];`);
    const shader = glsl(`layout(binding = 0) buffer Io { uint sum; uint data[]; }; void main() { ${reads.join(" ")} }`);
    const [{ faults }] = runAll(engine, [{ shader, buffers: { io: { set: 0, binding: 0, size: 8 } } }], {});
    expect(faults.map(({ index, count }) => [index, count])).toEqual(reads.flatMap((_, i) => (i % 3 ? [[i, 1]] : [])));
  });

  test.each(EVERY_ENGINE)("are all made after a loop has spent the default budget, on %s", (engine) => {
    const shader = glsl(`layout(binding = 0) buffer Io { uint n; uint data[]; };
      void main() { uint i = data[n];
        while (i == 0) i = ${engine === "vulkan" ? "data[n + 1]" : "n - 7"};
        data[n + 2] = 1; }`);
    const job = { shader, buffers: { io: { set: 0, binding: 0, u32: [7, 0] } } };
    const [{ faults }] = runAll(engine, [job], engine === "vulkan" ? {} : { loopBudget: 99 });
    expect(faults.map(({ count }) => count)).toEqual(engine === "vulkan" ? [1, 65536, 1] : [1, 1]);
    expect(faults[0].loopCut).toBe(true);
  });

  test.each([
    ["uint", "data[i]"],
    ["int", "data[i]"],
    ["uint", "many[i].m"],
  ])("keep a %s that leaves a loop with no test of its own, for %s", (type, target) => {
    const shader = optimize(
      glsl(`layout(binding = 0) buffer Io { uint n; uint data[]; }; layout(binding = 1) buffer M { uint m; } many[2];
      void main() { ${type} i; for (;;) { if (n > 3) { i = ${type}(3 * n); if (i > 12) break; } n++; } ${target} = many[0].m; }`),
    );
    expect(validate(guard(shader).code)).toEqual([]);
    const buffers = {
      io: { set: 0, binding: 0, size: 8 },
      first: { set: 0, binding: 1, size: 4 },
      second: { set: 0, binding: 1, element: 1, size: 4 },
    };
    expect(run({ shader, buffers }, { guard: {} }).faults.map(({ count, index }) => [count, index])).toEqual([[1, 15]]);
  });

  describe.each([
    ["is discarded", "discard;", ["-g"]],
    ["is discarded in a function", "leave();", ["-g"]],
    ["is demoted", "leave();", ["-g", "--target-env", "vulkan1.3"]],
  ])("of a fragment that %s", (_, ending, flags) => {
    test.each(EVERY_ENGINE)("are made before that, on %s", (engine) => {
      const vertex = glsl(
        "void main() { gl_Position = vec4(gl_VertexIndex % 2 * 4 - 1, gl_VertexIndex / 2 * 4 - 1, 0, 1); }",
        "vert",
      );
      const fragment = glsl(
        `layout(binding = 0) buffer Io { uint n; uint data[]; }; layout(location = 0) out vec4 color;
        void leave() { discard; }
        void main() { if (data[n] == 0) ${ending} color = vec4(data[n + 1]); }`,
        "frag",
        flags,
      );
      const job = {
        buffers: { io: { set: 0, binding: 0, u32: [7, 0] } },
        images: { target: { format: "r8g8b8a8_unorm", width: 2, height: 2 } },
        draws: [{ vertex, fragment, count: 3, colors: ["target"] }],
      };
      expect(runAll(engine, [job], {})[0].faults.map(({ count }) => count)).toEqual([4]);
    });
  });

  test.each(EVERY_ENGINE)("count every descriptor fault, and record the first, on %s", (engine) => {
    const { code, bindings, logBytes } = guard(
      glsl(`layout(binding = 0) buffer Io { uint n; } io[2];
      void main() { uint x = 0; for (uint i = 0; i < 3; i++) { x += io[5 * i].n; x += io[7 + i].n; } io[0].n = x; }`),
    );
    const buffers = {
      first: { set: 0, binding: 0, size: 4 },
      second: { set: 0, binding: 0, element: 1, size: 4 },
      log: { ...bindings.log, size: logBytes },
      global: { ...bindings.descriptorGlobal, u32: [...buildDescriptorGlobal()] },
      table: { ...bindings.descriptorHeap, u32: [...buildBindingTable([])] },
    };
    const record = runAll(engine, [{ shader: code, buffers }])[0].buffers.global.u32;
    const { index, counter, site } = DESCRIPTOR_GLOBAL;
    expect([record[site], record[index], record[counter]]).toEqual([2, 7, 5]);
  });

  describe.each([
    [
      "a later site of an earlier iteration",
      "for (uint i = 0; i < 2; i++) { x = data.at[x + 9 * i]; x = data.at[x + 7]; }",
      2,
    ],
    ["a noted fault before a run", "x = data.at[8]; if (x == 0) x = data.at[9] + data.at[10];", 1],
    ["a run before a noted fault", "x = data.at[8] + data.at[9]; if (x == 0) x = data.at[10];", 1],
    [
      "another invocation's before a barrier",
      "uint i = gl_LocalInvocationIndex; x = data.at[8 * i]; barrier(); x += data.at[9 - 9 * i];",
      1,
    ],
  ])("leave the record to the first fault: %s", (_, body, site) => {
    test.each(ENGINES.filter(({ isPresent }) => isPresent))("on $name", ({ runAll }) => {
      const source = `${PRELUDE}layout(local_size_x = 2) in; void main() { uint x = 0; ${body} results[0] = x; }`;
      const [result] = runAll([guardedJob(compileGlsl(source, "comp"), [1, 2, 3, 4])]);
      expect(entriesOf(result).every(({ count }) => count > 0)).toBe(true);
      expect(result.buffers.fault.u32[6]).toBe(site);
    });
  });
});
