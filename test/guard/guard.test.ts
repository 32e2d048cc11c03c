import { describe, expect, test } from "vitest";
import { guard } from "../../src/api/guard.ts";
import { run } from "../../src/api/run.ts";
import { assemble } from "../../src/index.ts";
import { mutateModule, unlessRefused } from "../fuzz/mutate.ts";
import { corpusModules, hasCorpus } from "../support/corpus.ts";
import { compileGlsl, tools } from "../support/oracles.ts";
import { Random } from "../support/random.ts";
import { jobFor, outcomeOf } from "./address-harness.ts";
import { entriesOf, guardedJob, PRELUDE } from "./one-range.ts";

describe.skipIf(!tools.glslang)("guard", () => {
  const source = `${PRELUDE}void main() {\n  uint value = data.at[4];\n  data.at[0] = value;\n}`;
  const module = tools.glslang && compileGlsl(source, "comp", ["-g"]);
  const ADDRESSES = { kinds: ["address"] };

  test("describes each site, and gives the same bytes each time", () => {
    const result = guard(module, ADDRESSES);
    expect(result.sites).toMatchObject([
      { id: 1, kind: "address", access: "read", variable: "data.at[]", function: "main", line: 6 },
      { id: 2, kind: "address", access: "write", line: 7 },
    ]);
    expect(guard(module, ADDRESSES)).toEqual(result);
  });

  test("leaves a module with no site as it is", () => {
    expect(guard(module, { kinds: ["image"] })).toMatchObject({ code: module, sites: [], bindings: {} });
  });

  test("puts its buffers in the first unused set, or where it is told", () => {
    expect(guard(module).bindings.log).toEqual({ set: 1, binding: 0 });
    const { bindings } = guard(module, { set: 3, bindings: { ranges: { set: 0, binding: 7 } } });
    expect([bindings.log, bindings.ranges]).toEqual([
      { set: 3, binding: 0 },
      { set: 0, binding: 7 },
    ]);
  });

  test.each([
    [{ kinds: ["pointer"] }, 'there is no kind of guard "pointer"'],
    [{ profile: "strict" }, 'there is no profile "strict"'],
    [{ entry: "start" }, 'there is no entry point "start"; the module has "main"'],
    [{ ...ADDRESSES, sites: [3] }, "there is no site 3; the module has 2"],
    [{ loopBudget: -1 }, "the loop budget must be a whole number"],
    [{ set: 0 }, "the log buffer cannot go at set 0, binding 0: the shader uses that"],
    [{ bindings: { fault: { binding: 1 } } }, "cannot go at set 1, binding 1"],
    [{ profil: "translate" }, 'there is no option "profil"'],
    [{ descriptors: { layuot: "heap" } }, 'there is no descriptor option "layuot"'],
    [{ descriptors: null }, "descriptors must be an object"],
    [{ bindings: { log: { slot: 3 } } }, 'there is no field of a binding "slot"'],
    [{ bindings: { log: 3 } }, "bindings.log must be an object"],
  ])("refuses the options %j", (options, message) => {
    expect(() => guard(module, options)).toThrow(message);
  });

  test("refuses an instruction that it does not know", () => {
    const words = new Uint32Array(module.slice().buffer);
    const unknown = Uint32Array.of(...words.slice(0, -2), (1 << 16) | 9999, ...words.slice(-2));
    expect(() => guard(new Uint8Array(unknown.buffer))).toThrow("unknown opcode 9999 may access memory unguarded");
  });

  test.each([
    ["OpTypeFloat 1073741823", "no scalar has 1073741823 bits"],
    ["OpTypeInt 0 0", "no scalar has 0 bits"],
    ["OpTypeVector %float 4000000000", "no vector has 4000000000 components"],
    ["OpTypeMatrix %pair 70000", "no matrix has 70000 columns"],
  ])("refuses %s", (type, message) => {
    const text = `OpCapability Shader OpMemoryModel Logical GLSL450
      %float = OpTypeFloat 32 %pair = OpTypeVector %float 2 %odd = ${type}`;
    expect(() => guard(assemble(text))).toThrow(message);
  });

  test("counts past 2^32", () => {
    const job = guardedJob(module, [1]);
    job.buffers.log.u32 = [0, 0, 0, 0, 0xffffffff];
    expect(entriesOf(run(job))[0].count).toBe(2 ** 32);
  });

  test("writes nothing past a log or a fault buffer that is too short", () => {
    const job = guardedJob(module, [1]);
    job.buffers.log.size = 48;
    job.buffers.fault.size = 28;
    const { log, fault, data } = run(job).buffers;
    expect([...log.u32, ...fault.u32, ...data.u32].filter((word) => word !== 0)).toEqual([]);
  });

  test("keeps pages apart that differ only in high bits, and tells when the set is full", () => {
    const starts = [0x1000n, 0x1000n + 2n ** 38n, 0x1000n + 2n ** 44n];
    const scenario = {
      options: { profile: "translate", trackPages: true },
      ranges: starts.map((begin) => ({ begin, end: begin + 4n, device: { device: 0 }, permissions: 3 })),
      steps: starts.map((root) => ({ shape: "write32", root })),
    };
    const [roomy, full] = [4, 2].map((pageSlots) => outcomeOf(run(jobFor({ ...scenario, pageSlots }))));
    expect(roomy).toMatchObject({ pages: starts.map((start) => start >> 12n), pagesOverflowed: false });
    expect(full.pagesOverflowed).toBe(true);
  });
});

test.skipIf(!hasCorpus)("a damaged module gives a result or a diagnostic", { timeout: 60_000 }, () => {
  const chosen = corpusModules().filter(
    (module) =>
      !module.textVersion &&
      ["bda", "bindless", "barrier"].some((tag) => module.tags.includes(tag)) &&
      module.bytes.length < 12_000,
  );
  const random = new Random(5);
  for (let round = 0; round < 600; round++) {
    const damaged = mutateModule(random.pick(chosen).bytes, random);
    unlessRefused(() => guard(damaged, random.pick([{}, { profile: "translate", stop: true }])));
  }
});
