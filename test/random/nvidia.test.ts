// Reduced programs that docs/testing.md blames on a driver. That is fair only while they are valid.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { validate } from "../../src/index.ts";
import { checkout } from "../support/oracles.ts";

const folder = join(checkout, "test/random/nvidia");

test.each(readdirSync(folder))("%s is valid", (name) => {
  expect(validate(new Uint8Array(readFileSync(join(folder, name))))).toEqual([]);
});
