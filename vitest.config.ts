import { defineConfig } from "vitest/config";
import type { Reporter } from "vitest/node";

/** A suite skips when its oracle is absent. CI installs them all, so there a skip means that something went unchecked. */
const failOnSkips: Reporter = {
  onTestRunEnd(modules) {
    const skipped = modules.flatMap((module) => [...module.children.allTests("skipped")]);
    for (const test of skipped) console.error(`Skipped under CI: ${test.fullName}`);
    if (skipped.length > 0) process.exitCode = 1;
  },
};

/** These replace a module, so they need modules of their own. */
const MOCKING = ["test/machine/registers.test.ts"];

export default defineConfig({
  test: {
    projects: [
      // Loading the library anew for each file, and warming it up, would take longer than most files' tests.
      {
        extends: true,
        test: {
          name: "shared",
          include: ["test/**/*.test.ts"],
          exclude: MOCKING,
          isolate: false,
          globalSetup: "test/support/run-folder.ts",
        },
      },
      { extends: true, test: { name: "isolated", include: MOCKING } },
    ],
    // The default leaves a core free, which is half of a machine with two.
    maxWorkers: "100%",
    setupFiles: "test/support/each-file.ts",
    // These only catch hangs. No test is timed.
    testTimeout: 120_000,
    hookTimeout: 120_000,
    reporters: process.env.CI ? ["default", failOnSkips] : ["default"],
  },
});
