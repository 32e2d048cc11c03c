import { readdirSync, readFileSync } from "node:fs";
import { dirname, join, relative, sep } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";

const ROOT = fileURLToPath(new URL("..", import.meta.url));

/** By folder: the folders beside it that it imports from, at any depth, each with one such import. */
function importsBetweenFolders() {
  const graph = new Map<string, Map<string, string>>();
  for (const top of ["src", "web"]) {
    for (const name of readdirSync(join(ROOT, top), { recursive: true, encoding: "utf8" })) {
      if (!/\.tsx?$/.test(name)) continue;
      const file = join(ROOT, top, name);
      for (const [, path] of readFileSync(file, "utf8").matchAll(/(?:from |import\()"(\.[^"]+)"/g)) {
        const [from, to] = [file, join(dirname(file), path)].map((each) => relative(ROOT, dirname(each)).split(sep));
        const parting = from.findIndex((part, depth) => part !== to[depth]);
        if (parting < 0 || parting === to.length) continue;
        const [a, b] = [from, to].map((parts) => parts.slice(0, parting + 1).join("/"));
        graph.set(a, (graph.get(a) ?? new Map()).set(b, `${join(top, name)} imports ${path}`));
      }
    }
  }
  return graph;
}

test("imports between folders point one way, at every depth", () => {
  const graph = importsBetweenFolders();
  expect(graph.get("src/msl/images")?.has("src/msl/interface")).toBe(true);
  const reaches = (from: string, to: string) => {
    const seen = new Set([from]);
    for (const folder of seen) for (const next of graph.get(folder)?.keys() ?? []) seen.add(next);
    return seen.has(to);
  };
  const inCycles = [...graph].flatMap(([from, targets]) => [...targets].filter(([to]) => reaches(to, from)));
  expect(inCycles.map(([, example]) => example)).toEqual([]);
});
