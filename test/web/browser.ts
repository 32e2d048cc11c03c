/** Starts the `web` command and Chromium, for the tests and the benchmark. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { type Browser, chromium, type Page } from "playwright-core";
import { required, tools } from "../support/oracles.ts";

/** In the corpus. */
export const LARGEST_MODULE = "renderling/src/linkage/sdf-raymarch-raymarch_fragment.spv";

export interface Served {
  url: string;
  stop(): void;
}

/** @param command The built command's script. */
export async function serve(command: string, flags = ["--no-open"], env = process.env): Promise<Served> {
  const server = spawn(process.execPath, [command, "web", "--json", ...flags], {
    env,
    stdio: ["ignore", "pipe", "inherit"],
  });
  const [line] = await once(createInterface(server.stdout), "line");
  return { url: JSON.parse(line).url, stop: () => server.kill() };
}

export function launchChromium(): Promise<Browser> {
  return chromium.launch({ executablePath: required(tools.chromium, "Chromium") });
}

/** Waits until the shader of this name is shown, and nothing is being read or compiled. */
export async function settled(page: Page, name = ""): Promise<void> {
  await page.waitForFunction(
    (shown) =>
      document.querySelector(".pane-spirv header")?.textContent?.includes(shown) &&
      !document.querySelector('.pane[aria-busy="true"]'),
    name,
  );
}
