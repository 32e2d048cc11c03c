import { execFileSync } from "node:child_process";
import { cpSync, readdirSync, rmSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { DIST } from "../support/command.ts";
import { checkout, withTemporaryFolder } from "../support/oracles.ts";

const REPORT = `process.on("exit", () => {
  const loaded = [...require(process.argv[1]).bundles];
  console.log(JSON.stringify(loaded.map(([name, { script }]) => [name, script.cachedDataRejected === false])));
});`;

test("the command takes the build's bytecode, and works the same when that is damaged or absent", () =>
  withTemporaryFolder((folder) => {
    const cli = join(folder, "cli");
    cpSync(join(DIST, "cli"), cli, { recursive: true });
    writeFileSync(join(folder, "report.cjs"), REPORT);
    const run = () => {
      const script = join(checkout, "examples/prefix-sum/squares.amber");
      const args = ["--require", join(folder, "report.cjs"), join(cli, "main.cjs"), "run", script];
      const env = { ...process.env, NODE_OPTIONS: undefined };
      const [verdict, report] = execFileSync(process.execPath, args, { encoding: "utf8", env }).split("\n");
      expect(verdict).toBe("passed 2 checks");
      return Object.fromEntries(JSON.parse(report));
    };
    expect(run()).toEqual({ "./start.cjs": true, "./run-interpreted.cjs": true });
    const bytecode = join(
      cli,
      readdirSync(cli).find((name) => name.startsWith("bytecode-")),
    );
    truncateSync(join(bytecode, "start.cjs.bin"), 5000);
    expect(run()).toEqual({ "./start.cjs": false, "./run-interpreted.cjs": true });
    rmSync(bytecode, { recursive: true });
    expect(run()).toEqual({ "./start.cjs": false, "./run-interpreted.cjs": false });
  }));
