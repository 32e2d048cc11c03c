import { expect, test } from "vitest";
import { runCommand } from "../support/command.ts";
import { checkout } from "../support/oracles.ts";
import { textOf } from "./pages.ts";

const cli = (line) => runCommand(checkout, line);

test("each command's help has an example, and the command line's page names it and all its flags", () => {
  const page = textOf("docs/cli.md");
  const overview = cli("--help").stdout;
  const commands = [...overview.matchAll(/^ {2}(\w+) \[options\]/gm)].map(([, name]) => name);
  expect(commands).toContain("compile");
  for (const command of commands) {
    const help = cli(`${command} --help`).stdout;
    expect(help).toContain(`Examples:\n  shaderwright ${command}`);
    expect(page).toContain(`| \`${command}`);
    const flags = `${help}${overview}`.match(/(?<=^ *(?:-\w, )?)--[\w-]+/gm) ?? [];
    expect(flags.filter((flag) => !new RegExp(`\`${flag}[\` =]`).test(page))).toEqual([]);
  }
});

test.each([
  ["compil a.spv", "compile"],
  ["optimize a.spv", "opt"],
  ["compile --target gfx600 --lnik a.spv", "--link"],
  ["compile --target gfx1O30 a.spv", "gfx1030"],
  ["compile --target Metal a.spv", "msl"],
  ["compile --guard --target A740 a.spv", "a740"],
  ["dis --target gfx110 a.bin", "gfx1100"],
  ["asm --target a74 a.asm", "a740"],
  ["run --on gfx60 job.json", "gfx600"],
  ["reduce job.json -o small.spv --on cpu,vulcan", "vulkan"],
])("%s gets a suggestion", (line, meant) => {
  const { status, stderr } = cli(line);
  expect(status).toBe(2);
  expect(stderr).toMatch(new RegExp(`^error: .*\\(Did you mean ${meant}\\?\\)\n$`));
});

test.each(["metal", "--help", ""])("the engine %j, which is near none, gets the list alone", (engine) => {
  const { status, stdout, stderr } = cli(["run", `--on=${engine}`, "job.json"]);
  expect({ status, stdout }).toEqual({ status: 2, stdout: "" });
  expect(stderr).toMatch(/^error: --on takes cpu, .*, vulkan, not "[\w-]*"\n$/);
});
