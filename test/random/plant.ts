/** Builds a copy of the compiler with a fault in it. The product has no hook for this: its text is changed in a bundle. */
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { build, type Plugin } from "esbuild";
import { checkout } from "../support/oracles.ts";

export interface Fault {
  /** From the checkout's root. */
  file: string;
  right: string;
  wrong: string;
}

/** The exports of `entries`, which are paths from the checkout's root, with the fault planted. */
export async function withFault<Exports>(entries: string[], { file, right, wrong }: Fault): Promise<Exports> {
  const target = join(checkout, file);
  const parts = readFileSync(target, "utf8").split(right);
  if (parts.length !== 2) throw new Error(`${file} must hold this once, for a fault to be planted there: ${right}`);
  const planting: Plugin = {
    name: "planting",
    setup: (bundler) =>
      bundler.onLoad({ filter: /\.ts$/ }, ({ path }) =>
        path === target ? { contents: parts.join(wrong), loader: "ts" } : undefined,
      ),
  };
  const stdin = { contents: entries.map((entry) => `export * from "./${entry}";`).join(""), resolveDir: checkout };
  const options = { bundle: true, platform: "node", write: false } as const;
  const { outputFiles } = await build({ ...options, stdin, plugins: [planting] });
  const module = { exports: {} as Exports };
  new Function("module", "require", outputFiles[0].text)(module, createRequire(target));
  return module.exports;
}
