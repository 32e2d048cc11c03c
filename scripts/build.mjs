// Builds dist/: the library as one ES module with its types, the command line, and the explorer.
import { execFileSync } from "node:child_process";
import { chmodSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { basename, dirname, join, relative } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { buildWeb } from "./build-web.mjs";
import { writeLicences } from "./licences.mjs";
import { saveBytecode } from "./rehearse.mjs";
import { restoreConstants } from "./restore-constants.mjs";

process.chdir(fileURLToPath(new URL("..", import.meta.url)));
const dist = process.argv[2] ?? "dist";

/**
 * Many runs import these and few use them, so each waits for the first call of one of its functions. Node's bring its
 * streams with them, and the packages build tables.
 */
const lateImports = {
  name: "late-imports",
  setup(bundler) {
    bundler.onResolve(
      { filter: /^(node:(child_process|zlib|v8)|fast-png|@noble\/hashes\/sha2\.js)$/ },
      ({ path, importer, namespace }) =>
        namespace === "late" || !/^src[/\\]|node_modules[/\\]commander[/\\]/.test(relative(".", importer))
          ? undefined
          : { path, namespace: "late", sideEffects: false },
    );
    bundler.onLoad({ filter: /./, namespace: "late" }, async ({ path }) => {
      const functions = Object.entries(await import(path)).filter(([, value]) => typeof value === "function");
      const stubs = functions.map(([name]) => `export const ${name} = (...all) => require("${path}").${name}(...all);`);
      return { contents: stubs.join("\n"), resolveDir: "." };
    });
  },
};

const buildLibrary = () =>
  build({
    entryPoints: ["src/index.ts"],
    outfile: join(dist, "index.js"),
    bundle: true,
    // The packages go inside too: importing their many files would slow the start of every program.
    metafile: true,
    plugins: [lateImports],
    format: "esm",
    target: "es2022",
  });

/** Leaves each command and the thread pool out of the bundles that load them, so that Node parses only what is run. */
const separateBundles = {
  name: "separate-bundles",
  setup(bundler) {
    bundler.onResolve({ filter: /^\.\.?\/(commands\/|pool\.ts|open-browser\.ts)/ }, ({ path, kind }) =>
      kind === "dynamic-import" ? { path: `./${basename(path, ".ts")}.cjs`, external: true } : undefined,
    );
  },
};

/**
 * The Metal front end is a bundle too, loaded when a library is met. It is a function of its caller's errors module,
 * since `instanceof` must know what it throws.
 */
const lazyMetal = {
  name: "lazy-metal",
  setup(bundler) {
    bundler.onLoad({ filter: /air[/\\]library\.ts$/ }, () => ({
      contents: `import * as errors from "../base/errors.ts";
        let loaded;
        export const openLibrary = (bytes) => (loaded ??= require("./metal.cjs")(errors)).openLibrary(bytes);`,
    }));
  },
};
const callersErrors = {
  name: "callers-errors",
  setup(bundler) {
    bundler.onLoad({ filter: /base[/\\]errors\.ts$/ }, () => ({
      contents: "export const { ShaderError, InternalError } = callersErrors;",
    }));
  },
};

/** CommonJS with the dependencies inside, since that starts fastest. Names are kept, for profiles and bug reports. */
const buildCommandLine = (entryPoints, more) =>
  build({
    entryPoints,
    outdir: join(dist, "cli"),
    outExtension: { ".js": ".cjs" },
    bundle: true,
    platform: "node",
    format: "cjs",
    target: "node20",
    supported: { "dynamic-import": false },
    // The first is only passed to createRequire and to the pool, which take a path too.
    define: { "import.meta.url": "__filename", "import.meta.dirname": "__dirname" },
    minifyWhitespace: true,
    minifySyntax: true,
    metafile: true,
    plugins: [lateImports, separateBundles, lazyMetal],
    external: ["./metal.cjs"],
    ...more,
  });

function writeTypes() {
  const manifest = createRequire(import.meta.url).resolve("typescript/package.json");
  const tsc = join(dirname(manifest), JSON.parse(readFileSync(manifest, "utf8")).bin.tsc);
  const options = ["-p", "tsconfig.types.json", "--outDir", join(dist, "types")];
  execFileSync(process.execPath, [tsc, ...options], { stdio: "inherit" });
}

const tinypoolWorker = fileURLToPath(new URL("entry/worker.js", import.meta.resolve("tinypool")));
for (const part of ["cli", "types", "web"]) rmSync(join(dist, part), { recursive: true, force: true });
const [library, , ...commandLine] = await Promise.all([
  buildLibrary(),
  buildWeb(join(dist, "web")),
  buildCommandLine(["src/cli/main.ts"], { banner: { js: "#!/usr/bin/env node" } }),
  buildCommandLine(["src/cli/start.ts"]),
  buildCommandLine(["src/cli/commands/*.ts"]),
  buildCommandLine({ "vulkan-worker": "src/vulkan/worker.ts" }),
  buildCommandLine(
    { metal: "src/air/library.ts" },
    {
      plugins: [callersErrors],
      banner: { js: "module.exports = (callersErrors) => { const module = {};" },
      footer: { js: "return module.exports; };" },
    },
  ),
  // tinypool starts its threads from entry/worker.js, by a URL relative to its own.
  buildCommandLine(["src/cli/pool.ts", "src/cli/open-browser.ts"], {
    banner: { js: 'const ownUrl = require("node:url").pathToFileURL(__filename).href;' },
    define: { "import.meta.url": "ownUrl" },
  }),
  buildCommandLine({ "entry/worker": tinypoolWorker }, { outExtension: {} }),
]);
writeFileSync(join(dist, "cli/entry/package.json"), '{ "type": "commonjs" }\n');
chmodSync(join(dist, "cli/main.cjs"), 0o755);
writeLicences(commandLine, join(dist, "cli"));
writeLicences([library], dist);
await restoreConstants(join(dist, "index.js"));
saveBytecode(join(dist, "cli/main.cjs"));
writeTypes();
