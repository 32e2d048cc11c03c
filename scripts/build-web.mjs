// Builds the explorer: a page, a style sheet and one script, which holds the worker and the examples too.
import { copyFileSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { build } from "esbuild";
import { writeLicences } from "./licences.mjs";

// A classic script, since a page that is opened from a disk may load no module.
const FOR_BROWSERS = { bundle: true, format: "iife", target: "es2022", minify: true, metafile: true };

function readExamples() {
  const paths = readdirSync("examples", { recursive: true }).filter((path) => /\.(spvasm|json|png)$/.test(path));
  return Object.fromEntries(
    paths.sort().map((path) => [path.replaceAll("\\", "/"), readFileSync(join("examples", path), "base64")]),
  );
}

/** Gives the modules that web/ambient.d.ts declares. */
const builtModules = (values) => ({
  name: "built-modules",
  setup(bundler) {
    bundler.onResolve({ filter: /^built:/ }, ({ path }) => ({ path, namespace: "built" }));
    bundler.onLoad({ filter: /./, namespace: "built" }, ({ path }) => ({
      contents: JSON.stringify(values[path]),
      loader: "json",
    }));
  },
});

export async function buildWeb(outdir) {
  const worker = await build({ ...FOR_BROWSERS, entryPoints: ["web/worker/main.ts"], write: false });
  const page = await build({
    ...FOR_BROWSERS,
    entryPoints: ["web/page/main.tsx", "web/styles/main.css"],
    entryNames: "explorer",
    outdir,
    plugins: [builtModules({ "built:worker": worker.outputFiles[0].text, "built:examples": readExamples() })],
  });
  copyFileSync("web/index.html", join(outdir, "index.html"));
  writeLicences([worker, page], outdir);
}
