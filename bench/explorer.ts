// A compile through the explorer's page, in Chromium.
import { join } from "node:path";
import type { Browser, Page } from "playwright-core";
import { corpusFolder } from "../test/support/corpus.ts";
import { LARGEST_MODULE, launchChromium, serve, settled } from "../test/web/browser.ts";
import { SMALL_SHADER } from "./cold.ts";
import { median, printTable } from "./measure.ts";
import { commandPath } from "./product.ts";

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

async function timeModule(browser: Browser, url: string, name: string, rounds: number): Promise<string[]> {
  const page = await browser.newPage({ viewport: { width: 1440, height: 860 } });
  await page.goto(url);
  await settled(page);
  await page.locator(".report").waitFor();
  const open = (): Promise<void> => page.locator("input[type=file]").first().setInputFiles(join(corpusFolder, name));
  const first = await time(page, open);
  const warm: Timing[] = [];
  const again: Timing[] = [];
  for (let round = 0; round < rounds; round++) warm.push(await time(page, open));
  for (let round = 0; round < rounds; round++)
    again.push(await time(page, () => page.getByLabel("Compile options as JSON").dispatchEvent("change")));
  await page.close();
  const medians = [[first], warm, again].map((timings) => median(timings.map(({ milliseconds }) => milliseconds)));
  const stall = Math.max(...[first, ...warm, ...again].map((timing) => timing.stall));
  return [name, ...medians.map((value) => value.toFixed(0)), stall === 0 ? "under 50" : stall.toFixed(0)];
}

export async function printExplorerTimes(rounds: number): Promise<void> {
  const [served, browser] = await Promise.all([serve(commandPath()), launchChromium()]);
  try {
    const rows: string[][] = [];
    for (const name of [SMALL_SHADER, LARGEST_MODULE]) rows.push(await timeModule(browser, served.url, name, rounds));
    const title = `Chromium ${browser.version()}, wall ms, median of ${rounds}`;
    printTable([title, "first opening", "warm opening", "warm compile", "longest stall"], rows);
  } finally {
    served.stop();
    await browser.close();
  }
}
