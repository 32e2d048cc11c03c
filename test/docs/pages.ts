/** The manual's pages, and their parts. */
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { checkout } from "../support/oracles.ts";

export interface Block {
  language: string;
  text: string;
}

const pagesIn = (folder: string): string[] =>
  readdirSync(join(checkout, folder), { recursive: true, encoding: "utf8" })
    .filter((path) => path.endsWith(".md"))
    .map((path) => `${folder}/${path}`);

export const PAGES: string[] = ["README.md", "CHANGELOG.md", ...pagesIn("docs"), ...pagesIn("examples")];

const FENCED = /^( *)```(\w*)\n(.*?)^\1```$/gms;

export const textOf = (page: string): string => readFileSync(join(checkout, page), "utf8");

export const proseOf = (page: string): string => textOf(page).replace(FENCED, "");

export function blocksOf(page: string): Block[] {
  return [...textOf(page).matchAll(FENCED)].map(([, indent, language, text]) => ({
    language,
    text: text.replace(new RegExp(`^${indent}`, "gm"), ""),
  }));
}
