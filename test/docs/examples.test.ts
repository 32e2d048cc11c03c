// Runs the manual's shell and JavaScript blocks, each page in order and in a copy of examples/ of its own.
// A command must succeed unless its comment gives an "exit status", and a `text` block quotes the block before it.
import { spawnSync } from "node:child_process";
import { cpSync, mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import manifest from "../../package.json" with { type: "json" };
import { DIST } from "../support/command.ts";
import { canBuildDrivers, checkout, lavapipeIcd, tools, vulkanEnvironment } from "../support/oracles.ts";
import { blocksOf, PAGES, textOf } from "./pages.ts";

const NEEDS: [RegExp, unknown][] = [
  [/--on vulkan|-lvulkan/, lavapipeIcd],
  [/-lvulkan/, canBuildDrivers],
  [/spirv-cross/, tools.spirvCross],
  [/glslang/, tools.glslang && tools.spirvDis],
];
/** The explorer's server runs until it is ended, and has tests of its own. */
const SERVES = /shaderwright web(?! -o)/;

let root: string;
let env: NodeJS.ProcessEnv;

beforeAll(() => {
  root = mkdtempSync(join(tmpdir(), "shaderwright-"));
  const installed = join(root, "node_modules/shaderwright");
  const bin = join(root, "node_modules/.bin");
  cpSync(DIST, join(installed, "dist"), { recursive: true });
  cpSync(join(checkout, "package.json"), join(installed, "package.json"));
  mkdirSync(bin);
  symlinkSync(join(installed, manifest.bin.shaderwright), join(bin, "shaderwright"));
  for (const name of ["@types", ...Object.keys({ ...manifest.dependencies, ...manifest.optionalDependencies })])
    symlinkSync(join(checkout, "node_modules", name), join(root, "node_modules", name));
  const PATH = [bin, join(checkout, ".oracles/bin"), dirname(process.execPath), process.env.PATH].join(delimiter);
  env = vulkanEnvironment(lavapipeIcd ?? "", { PATH });
});
afterAll(() => rmSync(root, { recursive: true }));

function outputOf(cwd, program, args, expectedStatus = 0) {
  const { status, stdout, stderr } = spawnSync(program, args, { cwd, env, encoding: "utf8" });
  expect(status, `${args.join(" ")}\n${stdout.slice(-2000)}${stderr}`).toBe(expectedStatus);
  return stdout + stderr;
}

function runShell(text, folder) {
  let cwd = folder;
  let output = "";
  for (const line of text.trim().split(/(?<![|\\])\n/)) {
    const command = line.replace(/^npm ci && /, "").replace(/^npx /, "");
    // The project's own scripts are too long to run here.
    const script = /\bnpm (?:run )?(\S+)/.exec(command)?.[1];
    const status = Number(/#.*exit status (\d)/.exec(command)?.[1] ?? 0);
    if (script) expect(manifest.scripts).toHaveProperty([script]);
    else if (command.startsWith("cd ")) cwd = join(cwd, command.slice(3));
    else if (!SERVES.test(command)) output += outputOf(cwd, "sh", ["-c", command], status);
  }
  return output;
}

function folderFor(page) {
  const copy = mkdtempSync(join(root, "page-"));
  cpSync(join(checkout, "examples"), join(copy, "examples"), { recursive: true });
  return join(copy, page.startsWith("docs/") ? "examples" : dirname(page));
}

for (const page of PAGES.filter((each) => /```(sh|js)$/m.test(textOf(each)))) {
  const blocks = blocksOf(page);
  const lacks = NEEDS.some(([use, tool]) => !tool && blocks.some(({ text }) => use.test(text)));

  test.skipIf(lacks)(`the examples of ${page} run`, () => {
    const folder = folderFor(page);
    let output = "";
    for (const { language, text } of blocks) {
      if (language === "sh") output = runShell(text, folder);
      if (language === "js") output = outputOf(folder, process.execPath, ["--input-type=module", "-e", text]);
      if (language === "text") expect(output).toContain(text);
    }
  });
}

test("the JavaScript examples are strict TypeScript too, by the package's types", () => {
  const blocks = PAGES.flatMap(blocksOf).filter(({ language }) => /^(js|ts|javascript|typescript)$/.test(language));
  expect(blocks.filter(({ language }) => language !== "js")).toEqual([]);
  const files = blocks.map(({ text }, index) => {
    writeFileSync(join(root, `${index}.mts`), text);
    return `${index}.mts`;
  });
  const flags = "--noEmit --strict --module nodenext --target es2022 --types node".split(" ");
  outputOf(root, join(checkout, "node_modules/.bin/tsc"), [...flags, ...files]);
});
