import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { buildRangeIndex, buildRangeTable, compile, guard, run } from "../../src/index.ts";
import { glsl, lacksTools } from "../guard/engines.ts";
import { DIST, runCommand } from "../support/command.ts";

const WALK = `layout(buffer_reference) buffer Nodes { uint at[]; };
layout(binding = 0) buffer Io { Nodes nodes; uint index; uint value; };
void main() { value = nodes.at[index]; }`;
const STAGE = "layout(set = SET, binding = 0) readonly buffer B { vec4 a[]; };";

describe.skipIf(lacksTools)("the guard's commands", () => {
  let folder: string;
  const read = (name) => new Uint8Array(readFileSync(join(folder, name)));
  const readJson = (name) => JSON.parse(readFileSync(join(folder, name), "utf8"));
  const write = (name, data) =>
    writeFileSync(join(folder, name), ArrayBuffer.isView(data) ? data : JSON.stringify(data));
  const cli = (line) => runCommand(folder, line);
  const jobAt = (index) => ({
    shader: "walk.spv",
    buffers: { io: { set: 0, binding: 0, u32: [0, 0, index, 9] }, nodes: { u32: [10, 20, 30, 40] } },
    addresses: [{ in: "io", offset: 0, of: "nodes" }],
  });

  beforeAll(() => {
    folder = mkdtempSync(join(tmpdir(), "shaderwright-"));
    write("walk.spv", glsl(WALK));
    write("a.vert.spv", glsl(`${STAGE.replace("SET", "0")} void main() { gl_Position = a[gl_VertexIndex]; }`, "vert"));
    write(
      "a.frag.spv",
      glsl(`${STAGE.replace("SET", "1")} layout(location = 0) out vec4 c; void main() { c = a[1]; }`, "frag"),
    );
    write("good.json", jobAt(3));
    write("bad.json", jobAt(8));

    // Plays the host: the pointer is 0x5020 in a range that ends at 0x5010.
    const { code, ...map } = guard(read("walk.spv"));
    const table = buildRangeTable([{ begin: 0x5000, size: 16 }]);
    const { buffers } = run({
      shader: code,
      buffers: {
        io: { set: 0, binding: 0, u32: [0x5000, 0, 8, 9] },
        log: { ...map.bindings.log, size: map.logBytes },
        fault: { ...map.bindings.fault, size: 32 },
        ranges: { ...map.bindings.ranges, u8: table },
        index: { ...map.bindings.rangeIndex, u8: buildRangeIndex(table) },
      },
    });
    write("map.json", map);
    write("other.json", { ...guard(read("a.vert.spv")), code: undefined });
    write("table.bin", table);
    write("ranges.json", { ranges: [{ name: "nodes", begin: "0x5000", size: 16 }] });
    write("log.bin", Uint32Array.from(buffers.log.u32));
    write("short.bin", Uint32Array.from(buffers.log.u32.slice(0, 8)));
    write("fault.bin", Uint32Array.from(buffers.fault.u32));
  });
  afterAll(() => rmSync(folder, { recursive: true, force: true }));

  test("guard writes the module, its site map and its header", () => {
    expect(cli("guard walk.spv --set 3 --bind log=2:7 --profile translate -o out/safe.spv")).toMatchObject({
      status: 0,
      stderr: "",
    });
    const { code, ...map } = guard(read("walk.spv"), {
      set: 3,
      bindings: { log: { set: 2, binding: 7 } },
      profile: "translate",
    });
    expect([read("out/safe.spv"), readJson("out/safe.json")]).toEqual([code, map]);
    expect(readFileSync(join(folder, "out/safe.h"), "utf8")).toContain("#define SAFE_LOG_BINDING 7u");
    expect(cli("guard walk.spv").stdout).toContain("%guard_log");
    expect(JSON.parse(cli("guard --kinds index,image --json walk.spv").stdout)).toMatchObject({ ok: true, sites: [] });
  });

  test.each(["cpu", "gfx600"])("run --guard on %s exits with 3 if there were faults", (engine) => {
    expect(cli(`run --guard --on ${engine} good.json`)).toMatchObject({
      status: 0,
      stdout: expect.stringContaining("no faults"),
    });
    const { status, stdout } = cli(`run --guard --on ${engine} --json bad.json`);
    expect([status, JSON.parse(stdout)]).toMatchObject([
      3,
      { ok: true, faults: [{ kind: "address", count: 1, line: 3 }] },
    ]);
    expect(JSON.parse(stdout).buffers.io.u32[3]).toBe(0);
    expect(cli(`run --guard --on ${engine} bad.json`).stdout).toContain("16 bytes past the end of `nodes`");
  });

  test("compile --guard compiles the guarded module, and adds the guard's buffers to a given layout", () => {
    expect(cli("compile --guard --target gfx600 walk.spv -o amd/walk.bin").status).toBe(0);
    expect(readdirSync(join(folder, "amd")).sort()).toEqual([
      "walk.bin",
      "walk.h",
      "walk.json",
      "walk.s",
      "walk.sites.json",
    ]);
    expect(read("amd/walk.bin")).toEqual(compile(guard(read("walk.spv")).code, { target: "gfx600" }).stages[0].code);
    write("state.json", { descriptors: [0, 1].map((set) => ({ set, binding: 0, type: "storageBuffer" })) });
    const { stages } = JSON.parse(cli("compile --guard --target gfx600 --state state.json --json walk.spv").stdout);
    expect(stages[0].guard.bindings.log).toEqual({ set: 2, binding: 0 });
  });

  test("another target takes nothing from the state's Metal options", () => {
    write("shared.json", { msl: { table: [{ set: 1 }], automaticSets: {} } });
    const { stages } = JSON.parse(cli("compile --guard --target gfx600 --state shared.json --json walk.spv").stdout);
    expect(stages[0].guard.bindings.log).toEqual({ set: 1, binding: 0 });
  });

  test("linked stages share a set that neither uses, and have a log each", () => {
    expect(cli("compile --guard --target gfx600 --link a.vert.spv a.frag.spv -o linked").status).toBe(0);
    const logs = ["vertex", "fragment"].map((stage) => readJson(`linked/${stage}.sites.json`).bindings.log);
    expect(logs).toEqual([
      { set: 2, binding: 0 },
      { set: 2, binding: 6 },
    ]);
  });

  test("a plain compile loads none of the guards", () => {
    const bundle = (name) => readFileSync(join(DIST, `cli/${name}.cjs`), "utf8");
    expect(["main", "compile", "compile-guarded"].map((name) => bundle(name).includes("probeDescriptor"))).toEqual([
      false,
      false,
      true,
    ]);
  });

  test("report explains a log or a record, as text or JSON", () => {
    expect(cli("report log.bin map.json --ranges ranges.json")).toMatchObject({
      status: 0,
      stdout: expect.stringMatching(
        /:3: address fault: read of 4 bytes .* 16 bytes past the end of `nodes`.*\n +3 \| void main/,
      ),
    });
    expect(cli("report map.json fault.bin --record --ranges table.bin").stdout).toContain(
      "past the end of the range [0x5000, 0x5010)",
    );
    const faults = [{ kind: "address", count: 1, line: 3, address: "0x5020" }];
    expect(JSON.parse(cli("report --json log.bin map.json").stdout)).toMatchObject({
      input: "log.bin",
      ok: true,
      faults,
    });
    cli("report log.bin map.json -o report.json");
    expect(readJson("report.json")).toMatchObject({ version: 1, faults });
  });

  test.each([
    ["report short.bin map.json", 1, "is too short: it has 32 bytes, and needs 80"],
    ["report log.bin other.json", 1, "the site map is from another shader"],
    ["report log.bin good.json", 1, "good.json: this is not a site map"],
    ["report fault.bin map.json", 1, "this is not a fault log"],
    ["report log.bin map.json --ranges log.bin", 1, "log.bin: this is not a range table"],
    ["guard walk.spv --set 0 -o refused.spv", 1, "cannot go at set 0, binding 0"],
    ["guard walk.spv --sites 9 -o refused.spv", 1, "there is no site 9"],
    ["guard walk.spv --kinds adress", 2, 'there is no kind of guard "adress"'],
    ["guard walk.spv --bind log=1", 2, "--bind takes BUFFER=SET:BINDING"],
    ["run --descriptor-layout heap good.json", 1, "a job has no heap"],
  ])("%s is refused in one line", (line, status, message) => {
    const result = cli(line);
    expect([result.status, result.stderr.trimEnd().split("\n")]).toEqual([status, [expect.stringContaining(message)]]);
    expect(existsSync(join(folder, "refused.spv"))).toBe(false);
  });
});
