// A compile through the explorer's page, in Chromium.
import { basename } from "node:path";
import type { Browser, Page } from "playwright-core";
import { launchChromium, serve, settled } from "../test/web/browser.ts";
import { median, printTable } from "./measure.ts";
import { commandPath } from "./product.ts";

const TARGETS = ["gfx600", "a740", "msl"];

interface Timing {
  /** From the user's action until the result is painted. */
  milliseconds: number;
  /** The longest that the page could not answer. Chromium reports only stalls of 50 ms or more. */
  stall: number;
}

/** Timed within the page, from the next `change` event, so that driving the browser does not count. */
async function time(page: Page, act: () => Promise<unknown>): Promise<Timing> {
  const watch = await page.evaluateHandle(() => ({
    timing: new Promise<Timing>((resolve) => {
      const started = (): void => {
        const start = performance.now();
        let stall = 0;
        new PerformanceObserver((list) => {
          stall = Math.max(stall, ...list.getEntries().map(({ duration }) => duration));
        }).observe({ type: "longtask" });
        let hasCompiled = false;
        const observer = new MutationObserver(() => {
          if (document.querySelector('.pane-A[aria-busy="true"]')) hasCompiled = true;
          else if (hasCompiled) {
            observer.disconnect();
            requestAnimationFrame(() => setTimeout(() => resolve({ milliseconds: performance.now() - start, stall })));
          }
        });
        observer.observe(document.body, { subtree: true, attributeFilter: ["aria-busy"] });
      };
      addEventListener("change", started, { once: true, capture: true });
    }),
  }));
  await act();
  const timing = await watch.evaluate(({ timing }) => timing);
  if ((await page.locator(".pane-A .cm-content").count()) === 0) throw new Error("The page compiled nothing.");
  return timing;
}

async function timeModule(
  browser: Browser,
  url: string,
  path: string,
  target: string,
  rounds: number,
): Promise<string[]> {
  const page = await browser.newPage({ viewport: { width: 1440, height: 860 } });
  await page.goto(url);
  await settled(page);
  await page.locator(".report").waitFor();
  await page.getByLabel("Target").first().selectOption(target);
  await settled(page);
  const open = (): Promise<void> => page.locator("input[type=file]").first().setInputFiles(path);
  const first = await time(page, open);
  const warm: Timing[] = [];
  const again: Timing[] = [];
  for (let round = 0; round < rounds; round++) warm.push(await time(page, open));
  for (let round = 0; round < rounds; round++)
    again.push(await time(page, () => page.getByLabel("Compile options as JSON").dispatchEvent("change")));
  await page.close();
  const medians = [[first], warm, again].map((timings) => median(timings.map(({ milliseconds }) => milliseconds)));
  const stall = Math.max(...[first, ...warm, ...again].map((timing) => timing.stall));
  return [
    `${basename(path)} for ${target}`,
    ...medians.map((value) => value.toFixed(0)),
    stall === 0 ? "under 50" : stall.toFixed(0),
  ];
}

export async function printExplorerTimes(paths: string[], rounds: number): Promise<void> {
  const [served, browser] = await Promise.all([serve(commandPath()), launchChromium()]);
  try {
    const rows: string[][] = [];
    for (const path of paths)
      for (const target of TARGETS) rows.push(await timeModule(browser, served.url, path, target, rounds));
    const title = `Chromium ${browser.version()}, wall ms, median of ${rounds}`;
    printTable([title, "first opening", "warm opening", "warm compile", "longest stall"], rows);
  } finally {
    served.stop();
    await browser.close();
  }
}
