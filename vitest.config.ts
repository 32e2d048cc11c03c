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

export default defineConfig({
  test: {
    include: ["test/**/*.test.ts"],
    // These only catch hangs. No test is timed.
    testTimeout: 120_000,
    hookTimeout: 120_000,
    reporters: process.env.CI ? ["default", failOnSkips] : ["default"],
  },
});
