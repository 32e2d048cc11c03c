import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parse } from "csv-parse/sync";
import fc from "fast-check";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { CsvTable } from "../../src/cli/statistics/csv.ts";
import { readCsv } from "../../src/cli/statistics/read-csv.ts";
import { compile, sourceListing, statistics } from "../../src/index.ts";
import { kernel } from "../lower/kernel.ts";
import { runCommand } from "../support/command.ts";

const rowOf = (input, stats = { cycles: 1234567, vgprs: 4 }) => ({ input, entry: input, stage: "compute", stats });
const csvOf = (...rows) => {
  const table = new CsvTable("gfx600");
  for (const row of rows) table.add(row);
  return table.bytes();
};
const cellOf = (name) => parse(Buffer.from(csvOf(rowOf(name))), { bom: true })[1][1];

describe("CSV", () => {
  test.each([
    ...["=1+1", "+a", "-a", "@SUM(A1)", "\t=1", "\r=1", " =1", "＝1", "'a", ""],
    ...["007", "1e5", "0123456789012345", ".5", "1/2", "$5", "(5)", "TRUE", "SEPT2", "march-1", "#N/A"],
  ])("marks %j as text", (name) => expect(cellOf(name)).toBe(`'${name}`));

  test.each(["main", "main0", "decode2", "../a.spv", "/a/1.spv", 'a,"b"\nc;d', "ünï.spv"])(
    "leaves %j as it is",
    (name) => expect(cellOf(name)).toBe(name),
  );

  test("gives any name back", () => {
    const name = fc.string({ unit: fc.constantFrom(..."a1=',;\"\n\t é😀") });
    fc.assert(
      fc.property(name, (text) => void expect(readCsv(csvOf(rowOf(text)))).toEqual([rowOf(text)])),
      { seed: 3 },
    );
  });

  const saved = (delimiter, number = "1234567") =>
    [
      ["version", "input", "entry", "stage", "target", "cycles", "vgprs", "notes"],
      ["1", '"\'=é;,\r\n"', '"\'=é;,\r\n"', "compute", "gfx600", `"${number}"`, "4", "slow"],
      ["", "", "", "", "", "", "", ""],
      ["", "sum", "", "", "", "1234567", "4", ""],
    ]
      .map((cells) => `${cells.join(delimiter)}\r\n`)
      .join("");

  test.each([
    ["a BOM and CRLF", Buffer.from(`\ufeff${saved(",")}`)],
    ["semicolons", Buffer.from(saved(";"))],
    ["a line that names the separator", Buffer.from(`sep=;\r\n${saved(";")}`)],
    ["tabs in UTF-16", Buffer.from(`\ufeff${saved("\t")}`, "utf16le")],
    ["big-endian UTF-16", Buffer.from(`\ufeff${saved(",")}`, "utf16le").swap16()],
    ...["1,234,567", "1.234.567,00", "1\u202f234\u202f567", "1234567.00", "1,234567E+06"].map(
      (number) => [number, Buffer.from(saved(";", number))] as const,
    ),
  ])("is read with %s", (_, bytes) => expect(readCsv(bytes)).toEqual([rowOf("=é;,\n")]));

  test.each([
    ["", 'no column "version"'],
    [saved(",").replace("\n1,", "\n2,"), 'row 2 has the format version "2"'],
    [saved(",", "many"), 'row 2 has "many" for cycles'],
    [saved(",", "1.5"), "no whole number"],
    [saved(",").slice(0, 60), "quotes are damaged"],
  ])("is refused as %j", (text, message) => expect(() => readCsv(Buffer.from(text))).toThrow(message));
});

/** A chain of so many multiplications, on line 1. */
const chain = (length) =>
  kernel({
    annotations: '%file = OpString "a.comp" OpSource GLSL 450 %file "x *= x;"',
    body: `OpLine %file 1 0 %v0 = OpCopyObject %uint %u
      ${Array.from({ length }, (_, n) => `%v${n + 1} = OpIMul %uint %v${n} %v${n}`).join(" ")} OpStore %out %v${length}`,
  });

describe("the command", () => {
  let folder: string;
  const write = (name, data) => writeFileSync(join(folder, name), data);
  const read = (name) => readFileSync(join(folder, name), "latin1");
  const cli = (line) => runCommand(folder, line);

  beforeAll(() => {
    folder = mkdtempSync(join(tmpdir(), "shaderwright-"));
    mkdirSync(join(folder, "in"));
    for (const name of "abcdef") write(`in/${name}.spv`, chain(4));
    write("x.spv", chain(2));
  });
  afterAll(() => rmSync(folder, { recursive: true }));

  test.each(["gfx600", "a740"] as const)("gives statistics and source for %s as the library does", (target) => {
    const [stage] = compile(chain(2), { target, sourceMap: true }).stages;
    const stats = statistics(stage);
    expect(JSON.parse(cli(`compile --target ${target} x.spv --json`).stdout).stages[0].stats).toEqual(stats);
    const { stdout } = cli(`compile --target ${target} x.spv --stats --source -o ${target}/x.bin`);
    expect(stdout).toMatch(new RegExp(`^; cycles +${stats.cycles}$`, "m"));
    expect(stdout).toMatch(/\d {2}a\.comp:1: x \*= x;\n/);
    expect(read(`${target}/x.${target === "a740" ? "asm" : "s"}`)).toBe(sourceListing(stage));
    expect(JSON.parse(read(`${target}/x.map.json`))).toEqual({ version: 1, ...stage.sourceMap });
  });

  test("writes the same table on any number of threads, and compares two", () => {
    expect(cli("compile --target gfx600 in --csv before.csv --threads 1")).toMatchObject({ status: 0, stdout: "" });
    expect(cli("compile --target gfx600 in --csv - --threads 2").stdout).toBe(read("before.csv"));
    write("in/b.spv", chain(6));
    write("in/c.spv", chain(40));
    write("in/d.spv", chain(1));
    write("in/e.spv", "damaged");
    write("in/g.spv", chain(4));
    expect(cli("compile --target gfx600 in --csv after.csv").status).toBe(1);
    const { stdout, status } = cli("compare before.csv after.csv");
    expect(status).toBe(0);
    expect(stdout.match(/^\w+|in\/\w/gm)?.join(" ")).toBe(
      "Regressions in/c in/b Totals Improvements in/d Only in/e Only in/g",
    );
    write("none.csv", csvOf());
    expect(cli("compare none.csv after.csv").stdout).toMatch(/^No shader is in both files\.\n\nOnly in after.csv: 6\n/);
    expect(JSON.parse(cli("compare before.csv after.csv --json").stdout)).toMatchObject({ ok: true, shaders: 5 });
  });

  test("turns Adreno code into text and back, and passes over the files beside it", () => {
    cli("compile --target a740 x.spv -o code/x.bin");
    expect(cli("dis --target a740 code -o text").stderr).toContain("1 ok, 0 failed, 3 skipped");
    expect(cli("asm --target a740 text/x.asm -o again.bin").status).toBe(0);
    expect(read("again.bin")).toBe(read("code/x.bin"));
  });

  test.each([
    ["dis --target gfx803 x.spv", 2, "gfx600, gfx900, gfx1030, gfx1100, a740"],
    ["dis --wave-size 32 x.spv", 2, "needs --target"],
    ["asm --target gfx600 x.spv -o y.bin", 2, "llvm-mc"],
    ["compile --target msl x.spv --stats", 2, "AMD or Adreno"],
    ["compile --target gfx600 x.spv --csv x.spv", 2, "would replace an input"],
    ["compile --target gfx600 x.spv -o y.bin --csv y.json", 2, "also writes y.json"],
    ["compile --target gfx600 x.spv --csv - --json", 2, "both need standard output"],
    ["compile --target gfx600 x.spv --csv x.spv/y.csv", 1, "cannot write"],
    ["compare x.spv x.spv", 1, "x.spv: "],
  ])("refuses %s", (line, status, message) => {
    expect(cli(line)).toMatchObject({ status, stderr: expect.stringContaining(message) });
    expect(existsSync(join(folder, "y.bin"))).toBe(false);
  });
});
