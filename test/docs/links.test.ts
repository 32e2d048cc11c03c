import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import * as library from "../../src/index.ts";
import { checkout } from "../support/oracles.ts";
import { blocksOf, PAGES, proseOf, textOf } from "./pages.ts";

/** As GitHub names them. */
const anchorsOf = (page) =>
  [...proseOf(page).matchAll(/^#+ (.*)$/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );

const linksOf = (page) =>
  [...proseOf(page).matchAll(/\]\(([^)\s]+)\)|src="([^"]+)"/g)]
    .map(([, link, source]) => link ?? source)
    .filter((link) => !link.startsWith("https:"));

function leadsSomewhere(page, link) {
  const [path, anchor] = link.split("#");
  const target = path === "" ? page : join(dirname(page), path);
  return existsSync(join(checkout, target)) && (anchor === undefined || anchorsOf(target).includes(anchor));
}

test.each(PAGES)("%s has no broken link, and its JSON parses", (page) => {
  expect(linksOf(page).filter((link) => !leadsSomewhere(page, link))).toEqual([]);
  for (const { language, text } of blocksOf(page)) if (language === "json") JSON.parse(text);
});

test("the README leads to every page of docs/", () => {
  const linked = linksOf("README.md");
  expect(PAGES.filter((page) => page.startsWith("docs/") && !linked.includes(page))).toEqual([]);
});

test("the library's page names every export", () => {
  const page = textOf("docs/library.md");
  expect(Object.keys(library).filter((name) => !new RegExp(`\`${name}[\`(]`).test(page))).toEqual([]);
});
