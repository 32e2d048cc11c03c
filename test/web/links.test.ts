import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { disassemble, TARGETS } from "../../src/index.ts";
import { resolvePath } from "../../web/paths.ts";
import { inspect } from "../../web/worker/inspect.ts";
import { compileOutput } from "../../web/worker/output.ts";
import { corpusModules, hasCorpus } from "../support/corpus.ts";

const PALETTE = readFileSync("examples/faulty-palette/palette.comp.spvasm", "utf8");

const inspectText = (text) => inspect({ content: { kind: "text", text }, sources: new Map() });
const compileView = ({ subject, entryPoints }, settings) =>
  compileOutput({ subject, entry: entryPoints[0], settings: { guard: false, options: "", ...settings } });
const lineOf = (text, part) => text.split("\n").findIndex((line) => line.includes(part)) + 1;

describe("the explorer's links", () => {
  const { module } = inspectText(PALETTE);
  const store = lineOf(module.source.text, "imageStore");

  test.each(TARGETS)("lead from %s to the SPIR-V instruction and the source line", (target) => {
    const { text, links } = compileView(module, { target }).output;
    const line = text.split("\n").findIndex((each) => /image_store|stib|\.write\(|OpImageWrite/.test(each)) + 1;
    expect([links.spirv[line], links.source[line]]).toEqual([lineOf(PALETTE, "OpImageWrite"), store]);
  });

  test.each([{ guard: true }, { optimize: "speed" }, { guard: true, optimize: "size" }])("survive %o", (settings) => {
    const { text, links } = compileView(module, { target: "spirv", ...settings }).output;
    expect(links.source[lineOf(text, "OpImageWrite")]).toBe(store);
    expect(links.spirv[lineOf(text, "OpImageQuerySize")]).toBe(lineOf(PALETTE, "OpImageQuerySize"));
  });

  test("hold in a text with comments, and instructions that share or span lines", () => {
    const text = `; OpNop\n${PALETTE.replace(/(OpImageWrite \S+)/, "$1\n; %1 = OpNop\n").replace(/\n\s*OpReturn\n/, " OpReturn\n")}`;
    const { output } = compileView(inspectText(text).module, { target: "gfx600" });
    expect(output.links.spirv[lineOf(output.text, "image_store")]).toBe(lineOf(text, "OpImageWrite"));
  });

  test.skipIf(!hasCorpus)("join instructions of one opcode throughout the corpus", () => {
    const opcodeOf = (line) => /\bOp[A-Z]\w*/.exec(line)?.[0];
    let joined = 0;
    for (const { name, bytes } of corpusModules().filter(
      ({ valid, bytes }, n) => valid && n % 20 === 0 && bytes.length < 50_000,
    )) {
      const text = disassemble(bytes);
      const view = inspectText(text).module;
      const lines = text.split("\n");
      expect(view.links.spirv[lines.length - 1], name).toBe(lines.length - 1);
      const { output } = compileView(view, { target: "spirv", optimize: "speed" });
      for (const [n, line] of output?.text.split("\n").entries() ?? []) {
        if (output.links.spirv[n + 1] === 0) continue;
        expect(opcodeOf(lines[output.links.spirv[n + 1] - 1]), name).toBe(opcodeOf(line));
        joined++;
      }
    }
    expect(joined).toBeGreaterThan(1000);
  });
});

test.each([
  ["a/job.json", "./b/../c.spv", "a/c.spv"],
  ["a/b/job.json", "../c.spv", "a/c.spv"],
  ["job.json", "../../c.spv", "../../c.spv"],
])("in %s, %s leads to %s", (from, relative, path) => expect(resolvePath(from, relative)).toBe(path));
