import { execFileSync } from "node:child_process";
import { beforeAll, describe, expect, test } from "vitest";
import { guard } from "../../src/api/guard.ts";
import { compileGlsl, tools } from "../support/oracles.ts";
import { validationErrors } from "../support/spirv-val.ts";
import { ENGINES } from "./address-harness.ts";
import { entriesOf, guardedJob, PRELUDE, resultsOf } from "./one-range.ts";

const DATA = [1, 2, 3, 4];
const BUDGET = { loopBudget: 10 };
const STOP = { stop: true };
const GROUP = "layout(local_size_x = 96) in; shared uint busy;";

/** `counts` are those of the sites that fault, and `cut` tells which of them began a loop that was cut. */
const CASES = [
  {
    name: "a while loop that waits for a value ends",
    body: "uint n = 0; while (data.at[9] == 0) n++; results[0] = n;",
    options: BUDGET,
    results: [10],
    counts: [11],
    cut: 0,
  },
  {
    name: "a do loop ends",
    body: "uint n = 0; do n++; while (data.at[9] == 0); results[0] = n;",
    options: BUDGET,
    results: [11],
    counts: [11],
    cut: 0,
  },
  {
    name: "a loop with no test of its own ends",
    body: "uint n = 0, last = 7; for (;;) { if (++n > 2) { last = data.at[9]; if (last > 0) { last *= data.at[1]; break; } } } results[0] = n;",
    options: BUDGET,
    results: [13],
    counts: [11],
    cut: 0,
  },
  {
    name: "a loop that only a return can leave ends, in a function",
    declarations: "uint wait() { for (;;) { results[1]++; if (results[1] > 1) { if (data.at[9] > 0) return 5; } } }",
    body: "results[0] = wait() + 1;",
    isUnoptimized: true,
    options: BUDGET,
    results: [1, 12],
    counts: [11],
    cut: 0,
  },
  {
    name: "nested loops share one budget, and the first fault gets the flag",
    body: "uint n = data.at[8]; while (n != 1) while (data.at[9] == 0) n += 2; results[0] = n;",
    options: BUDGET,
    results: [18],
    counts: [1, 10],
    cut: 0,
  },
  {
    name: "an invocation with no fault is never cut",
    declarations: "layout(local_size_x = 2) in;",
    body: "uint i = gl_LocalInvocationIndex, n = data.at[9 * i]; while (n < 100) n++; results[i] = n;",
    options: BUDGET,
    results: [100, 10],
    counts: [1],
    cut: 0,
  },
  {
    name: "a loop that ends within the budget is not flagged",
    body: "uint n = data.at[9]; while (n < 10) n++; results[0] = n;",
    options: BUDGET,
    results: [10],
    counts: [1],
  },
  {
    name: "a short counted loop runs to its end, and a long one is cut",
    declarations: "layout(local_size_x_id = 0) in;",
    body: `uint n = data.at[9]; while (n < 1000) n++;
      for (int i = 0; i < 9; i++) results[0]++;
      for (uint i = 64; i > 0; i >>= 1) results[1]++;
      for (int i = 0; i < gl_WorkGroupSize.x; i++) results[4]++;
      for (int i = 0; i < 20; i++) results[2]++;
      results[3] = n;`,
    options: { loopBudget: 640 },
    results: [9, 7, 0, 640, 1],
    counts: [1],
    cut: 0,
  },
  {
    name: "a loop up to a specialization constant is cut only if that is large",
    declarations: "layout(constant_id = 0) const int FEW = 9; layout(constant_id = 1) const int MANY = 1000;",
    body: `uint n = data.at[9]; for (int i = 0; i < FEW; i++) results[0]++;
      for (int i = 0; i < MANY; i++) results[1] += n + 1;
      for (int i = 0; i < FEW; i++) results[2]++;`,
    options: { loopBudget: 640 },
    results: [9, 631, 9],
    counts: [1],
    cut: 0,
  },
  {
    name: "short counted loops spend the budget of a loop around them",
    body: `while (data.at[9] == 0) { results[0]++; for (int i = 0; i < 9; i++) for (int j = 0; j < 10; j++) results[1]++; }`,
    options: { loopBudget: 1000 },
    results: [10, 900],
    counts: [11],
    cut: 0,
  },
  {
    name: "a loop whose counter is set back is not taken for a counted one",
    declarations: "void retry(inout int i) { if (data.at[9] == 0) i = 0; }",
    body: "for (int i = 0; i < 4; i++) { retry(i); results[0]++; }",
    options: { loopBudget: 640 },
    results: [641],
    counts: [641],
    cut: 0,
  },
  {
    name: "a workgroup leaves a loop with a barrier together",
    declarations: GROUP,
    body: `uint i = gl_LocalInvocationIndex, n = 0;
      do { barrier(); if (i == 70) busy = data.at[9] == 0 ? 1 : 0; barrier(); n++; } while (busy == 1);
      results[i] = n;`,
    options: BUDGET,
    results: new Array(96).fill(12),
    counts: [12],
    cut: 0,
  },
  {
    name: "a workgroup leaves together when the barrier is in a function",
    declarations: `${GROUP} bool isBusy(uint i) { barrier(); if (i == 70) busy = data.at[9] == 0 ? 1 : 0; barrier(); return busy == 1; }`,
    body: "uint i = gl_LocalInvocationIndex, n = 0; while (isBusy(i)) n++; results[i] = n;",
    isUnoptimized: true,
    options: BUDGET,
    results: new Array(96).fill(10),
    counts: [11],
    cut: 0,
  },
  {
    name: "a stop unwinds through callers",
    declarations:
      "uint inner(uint i) { uint v = data.at[i]; results[1] = 1; return v; } void outer() { results[2] = inner(9) + 1; results[3] = 1; }",
    body: "results[0] = 1; outer(); results[4] = 1;",
    options: STOP,
    results: [1, 0, 0, 0, 0],
    counts: [1],
  },
  {
    name: "a stop in a loop's increment has no effect after it",
    body: "for (uint i = 0, v = 0; i < 99; v = data.at[i], results[1]++, i++) results[0] = v + 1; results[2] = 1;",
    options: STOP,
    results: [5, 4, 0],
    counts: [1],
  },
  {
    name: "a bad write does not stop",
    body: "data.at[9] = 1; results[0] = 1;",
    options: STOP,
    results: [1],
    counts: [1],
  },
  {
    name: "a shader with a barrier does not stop",
    declarations: GROUP,
    body: "uint i = gl_LocalInvocationIndex, v = data.at[i]; barrier(); results[i] = v + 1;",
    options: STOP,
    results: [2, 3, 4, 5, 1, 1],
    counts: [92],
  },
  {
    name: "accesses that one check serves keep their order and their own counts",
    body: `uint i = 1, a = data.at[i]; i += 8; uint b = data.at[i]; data.at[1] = 50; i = data.at[1] - 48;
      uint c = data.at[i]; data.at[4] = 9; results[0] = a; results[1] = b; results[2] = c;`,
    results: [2, 0, 3],
    counts: [1, 1],
  },
  {
    name: "a pointer that a call changes is looked up again",
    declarations: "void spoil(inout Words p) { p = Words(uvec2(16, 0)); }",
    body: "Words p = data; uint a = p.at[0]; spoil(p); results[1] = p.at[0]; p = data; results[2] = p.at[1]; results[0] = a;",
    results: [1, 0, 2],
    counts: [1],
  },
  {
    name: "only chosen sites are checked",
    body: "results[0] = data.at[1]; results[1] = data.at[9];",
    options: { sites: [2] },
    results: [2, 0],
    counts: [1],
  },
];

const optimize = (module) => new Uint8Array(execFileSync(tools.spirvOpt, ["-O", "-", "-o", "-"], { input: module }));

describe.skipIf(!tools.glslang || !tools.spirvOpt || !tools.spirvVal)("after a fault", () => {
  const forms = CASES.flatMap((item) =>
    (item.isUnoptimized ? ["as compiled"] : ["as compiled", "optimized"]).map((form) => ({ ...item, form })),
  );
  let jobs = [];
  beforeAll(() => {
    let module = new Uint8Array();
    jobs = forms.map(({ declarations = "", body, options, form }) => {
      module =
        form === "optimized"
          ? optimize(module)
          : compileGlsl(`${PRELUDE}${declarations}\nvoid main() { ${body} }`, "comp");
      return guardedJob(module, DATA, options);
    });
  }, 60_000);

  test("the modules are valid", () => {
    expect(jobs.map(({ shader }) => validationErrors(shader))).toEqual(jobs.map(() => ""));
  });

  for (const engine of ENGINES) {
    describe.skipIf(!engine.isPresent)(`on ${engine.name}`, () => {
      let outcomes = [];
      beforeAll(() => {
        outcomes = engine.runAll(jobs);
      }, 60_000);

      test.each(forms.map((item, i) => [item.name, item.form, item, i]))(
        "%s, %s",
        (_name, _form, { results, counts, cut }, i) => {
          const faulted = entriesOf(outcomes[i]).filter(({ count }) => count > 0);
          expect(resultsOf(outcomes[i], results.length)).toEqual(results);
          expect(faulted.map(({ count, isCut }) => [count, isCut])).toEqual(
            counts.map((count, site) => [count, site === cut]),
          );
        },
      );
    });
  }

  test("the default budget is 65,536 iterations", { timeout: 60_000 }, () => {
    const module = compileGlsl(
      `${PRELUDE}void main() { uint n = 0, step = data.at[9]; while (step == 0) n++; results[0] = n; }`,
      "comp",
    );
    expect(resultsOf(ENGINES[0].runAll([guardedJob(module, DATA)])[0], 1)).toEqual([65536]);
  });

  test("the site map tells whether an entry point stops", () => {
    const stops = (body) =>
      guard(compileGlsl(`${PRELUDE}void main() { results[0] = data.at[9]; ${body} }`, "comp"), STOP).entryPoints[0]
        .stops;
    expect([stops(""), stops("barrier();")]).toEqual([true, false]);
  });
});
