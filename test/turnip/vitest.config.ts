import { defineConfig } from "vitest/config";

// Turnip comes from a suite that changes daily, so these checks are no part of `npm test`.
export default defineConfig({
  test: {
    include: ["test/turnip/*.check.ts"],
    globalSetup: "test/turnip/packages.ts",
    testTimeout: 1_200_000,
    hookTimeout: 1_200_000,
  },
});
