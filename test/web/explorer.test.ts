import { cpSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer, get } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { decode } from "fast-png";
import { afterAll, afterEach, beforeAll, describe, expect, test } from "vitest";
import { assemble, compile, ENGINES, encodePng, listing, run, TARGETS } from "../../src/index.ts";
import { sample, samplePaths } from "../air/metal/support.ts";
import { COMMAND, DIST, runCommand } from "../support/command.ts";
import { corpusFolder, hasCorpus } from "../support/corpus.ts";
import { ARCHIVE_HEADER, hashName, moduleEntry } from "../support/fossilize.ts";
import { checkout, tools } from "../support/oracles.ts";
import { LARGEST_MODULE, launchChromium, serve, settled } from "./browser.ts";

const SITE = ["THIRD-PARTY-LICENSES.txt", "explorer.css", "explorer.js", "index.html"];
const example = (path) => readFileSync(join(checkout, "examples", path), "utf8");
const SUM = example("prefix-sum/prefix-sum.comp.spvasm");
const PALETTE = example("faulty-palette/palette.comp.spvasm");

let root: string;
let served: Awaited<ReturnType<typeof serve>>;

beforeAll(async () => {
  root = mkdtempSync(join(tmpdir(), "shaderwright-"));
  served = await serve(COMMAND);
});
afterAll(() => {
  served?.stop();
  rmSync(root, { recursive: true, force: true });
});

const web = (...flags) => runCommand(root, ["web", ...flags], { timeout: 60_000 });

describe("the web command", () => {
  const statusOf = (path, options = {}) =>
    new Promise((resolve, reject) =>
      get(served.url, { path, ...options }, (response) => resolve(response.resume().statusCode)).on("error", reject),
    );

  test("serves the site's files on loopback, and nothing else", async () => {
    expect(served.url).toMatch(/^http:\/\/127\.0\.0\.1:\d+\/$/);
    for (const path of ["/", "/?a=b", ...SITE.map((name) => `/${name}`)]) expect(await statusOf(path)).toBe(200);
    for (const path of ["/../index.js", "/%2e%2e/index.js", "/cli/main.cjs", "//", "/constructor"])
      expect(await statusOf(path), path).toBe(404);
    expect(await statusOf("/", { method: "POST" })).toBe(405);
  });

  test("answers only to loopback's names", async () => {
    expect(await statusOf("/", { headers: { host: "localhost:9000" } })).toBe(200);
    for (const host of ["example.test", "localhost.example.test", "127.0.0.1.example.test:80"])
      expect(await statusOf("/", { headers: { host } }), host).toBe(403);
  });

  test("refuses a port that is in use, or is none", () => {
    expect(web("--no-open", "--port", new URL(served.url).port)).toMatchObject({
      status: 1,
      stderr: expect.stringContaining("is in use"),
    });
    expect(web("--port", "65536").status).toBe(2);
  });

  test("copies the site, with the licences of what it bundles", () => {
    expect(web("-o", join(root, "copy/of/it")).status).toBe(0);
    expect(readdirSync(join(root, "copy/of/it")).sort()).toEqual(SITE);
    const licences = readFileSync(join(root, "copy/of/it", SITE[0]), "utf8");
    for (const name of ["@codemirror/view", "preact", "fflate", "fast-png"]) expect(licences).toContain(`${name}\n`);
    expect(web("-o", COMMAND).status).toBe(2);
  });

  test.runIf(process.platform === "linux")("starts the browser, and goes on serving where there is none", async () => {
    const bin = join(root, "bin");
    mkdirSync(bin);
    const alone = await serve(COMMAND, [], { PATH: bin });
    writeFileSync(join(root, "xdg-open"), `#!/bin/sh\necho "$1" > "${bin}/opened"\n`, { mode: 0o755 });
    const opened = await serve(COMMAND, [], { PATH: root });
    try {
      await expect.poll(() => readFileSync(join(bin, "opened"), "utf8"), { timeout: 60_000 }).toBe(`${opened.url}\n`);
      expect((await fetch(alone.url)).status).toBe(200);
    } finally {
      alone.stop();
      opened.stop();
    }
  });
});

describe.skipIf(!tools.chromium)("the explorer", () => {
  let browser: Awaited<ReturnType<typeof launchChromium>>;
  let page: Awaited<ReturnType<typeof browser.newPage>>;
  const complaints: string[] = [];
  const requests: string[] = [];

  beforeAll(async () => {
    browser = await launchChromium();
    page = await browser.newPage({ viewport: { width: 1440, height: 860 } });
    page.setDefaultTimeout(60_000);
    page.on("pageerror", (error) => complaints.push(error.message));
    page.on("console", (message) => complaints.push(message.text()));
    page.on("request", (request) => requests.push(request.url()));
    await page.goto(served.url);
  });
  afterEach(() => expect(complaints.splice(0)).toEqual([]));
  afterAll(() => browser?.close());

  const texts = (selector) => page.locator(selector).allTextContents();
  const shown = async (selector, hasText = "") => {
    await page.locator(selector, { hasText }).first().waitFor({ state: "attached" });
    return (await texts(selector)).join("\n");
  };
  const button = (name, within = "body") => page.locator(within).getByRole("button", { name, exact: true });
  const tab = (name) => page.getByRole("tab", { name }).click();
  const choose = (files) =>
    page
      .locator("input[type=file]:not([webkitdirectory])")
      .setInputFiles(Object.entries(files).map(([name, data]) => ({ name, mimeType: "", buffer: Buffer.from(data) })));
  const open = async (files, name = Object.keys(files)[0]) => {
    await choose(files);
    await settled(page, name);
  };
  const setTarget = async (side, label) => {
    await page.locator(`.pane-${side}`).getByLabel("Target").selectOption({ label });
    await settled(page);
  };
  const replaceText = async (label, text) => {
    await page.getByLabel(label, { exact: true }).press("ControlOrMeta+a");
    await page.keyboard.insertText(text);
  };
  const saved = async (name) => {
    const [download] = await Promise.all([page.waitForEvent("download"), button(name).first().click()]);
    return new Uint8Array(readFileSync(await download.path()));
  };
  const focused = () => page.evaluate(() => document.activeElement.ariaLabel ?? document.activeElement.textContent);

  test("starts with a guarded job: its picture, and its fault on the lines", async () => {
    expect(await shown(".pane-source .note.fault")).toContain("past the end of `palette.colors`");
    expect(await shown(".pane-source .noted")).toContain("palette.colors[shade]");
    expect(await shown(".pane-spirv .noted")).toContain("OpLoad");
    expect(await shown(".pane-A .lit")).toContain("buffer_load");
    const pixels = await page.getByAltText("picture, after the job").evaluate(async (image) => {
      await image.decode();
      const canvas = new OffscreenCanvas(image.naturalWidth, image.naturalHeight).getContext("2d");
      canvas.drawImage(image, 0, 0);
      return canvas.getImageData(0, 76, image.naturalWidth, 1).data.join();
    });
    const job = JSON.parse(example("faulty-palette/job.json"));
    const { data } = decode(encodePng(run(job, { guard: true, readFile: () => Buffer.from(PALETTE) }).images.picture));
    expect(pixels).toBe(data.subarray(76 * 800, 77 * 800).join());
    expect(await page.getByLabel("Engine").locator("option").count()).toBe(ENGINES.length);
  });

  test("works by keyboard", async () => {
    await button("Open files").focus();
    const stops = [];
    for (let n = 0; n < 5; n++) {
      await page.keyboard.press("F6");
      stops.push(await focused());
    }
    expect(stops).toEqual(["Shaders and jobs", "Source text", "SPIR-V text", "Output text", "Job 1"]);
    await page.locator(".report").press("Enter");
    await expect.poll(focused).toBe("SPIR-V text");
    await page.keyboard.press("Tab");
    expect(await focused()).toBe("Width of pane 2");

    await page.getByRole("listbox").press("End");
    await settled(page, "prefix-sum");
    await page.getByLabel("Source text").press("ControlOrMeta+End");
    for (let n = 0; n < 2; n++) await page.keyboard.press("ArrowUp");
    expect(await shown(".pane-source .lit")).toContain("numbers[i] = sum");
    expect(await shown(".pane-spirv .lit")).toContain("OpStore");
    expect(await shown(".pane-A .lit")).toContain("buffer_store_dword");

    await page.getByRole("tab", { name: "Job" }).press("ArrowLeft");
    await page.keyboard.press("ArrowLeft");
    await page.getByRole("slider").press("End");
    expect(await page.getByRole("slider").getAttribute("aria-valuetext")).toMatch(/^Instruction (\d+) of \1: vgprs/);
    const unnamed = /^\s*- (button|combobox|textbox|searchbox|slider|separator|listbox|tab|img)\b(?! ")/m;
    expect(await page.locator("body").ariaSnapshot()).not.toMatch(unnamed);
  });

  test("gives the library's code, and compares targets and options", async () => {
    await open({ "sum.spv": assemble(PALETTE) });
    await open({ "sum.spv": assemble(SUM) });
    await shown(".pane-source header", "prefix-sum.comp");
    await settled(page);
    expect(await page.getByRole("option", { name: "sum.spv" }).count()).toBe(1);
    expect(await page.getByLabel("Target").locator("option").allTextContents()).toEqual(TARGETS);
    const [first, second] = ["gfx600", "gfx1030"].map((target) => compile(assemble(SUM), { target }).stages[0]);
    expect(await saved("Save the compiled code")).toEqual(first.code);
    expect(listing(first)).toContain((await texts(".pane-A .cm-line")).slice(0, 10).join("\n"));

    await button("Compare").click();
    await setTarget("B", "gfx1030");
    await tab("Statistics");
    const row = () =>
      page
        .getByRole("row", { name: /^Instructions/ })
        .getByRole("cell")
        .allTextContents();
    expect((await row()).slice(0, 2)).toEqual([first, second].map(({ stats }) => `${stats.instructions}`));
    await setTarget("B", "gfx600");
    await button("Guards", ".pane-B").click();
    expect(await shown(".figures .worse")).toMatch(/^\+\d+%/);
    await tab("Registers");
    expect(await page.getByRole("slider").count()).toBe(2);

    await button("Guards", ".pane-B").click();
    await page.locator(".pane-B input").fill('{"maxVgprs": 1}');
    await page.keyboard.press("Enter");
    expect(await shown(".pane-B [role=alert]")).toContain("options.maxVgprs");
    await button("Compare").click();
  });

  test("shows problems in place while the text is edited, and keeps the last output", async () => {
    await replaceText("SPIR-V text", SUM.replace("OpIMul", "OpIMull"));
    expect(await shown(".pane-spirv .note.error")).toContain('"OpIMull" is not an opcode');
    expect(await shown(".pane-A.stale .cm-line")).not.toBe("");
    await replaceText("SPIR-V text", SUM.replace("OpIMul", "OpFMul"));
    await settled(page);
    await tab("Problems");
    const line = SUM.split("\n").findIndex((text) => text.includes("OpIMul")) + 1;
    await button(`Line ${line}`).first().click();
    expect(await shown(".pane-spirv .noted")).toContain("OpFMul");
    expect(await shown(".pane-source .noted")).toContain("reach *= 2");
    await button("Revert").click();
    expect(await shown(".pane-spirv footer", "Valid")).toContain("Valid");
    expect(await texts(".note")).toEqual([]);
  });

  test("shows names and source that hold markup as text", async () => {
    const markup = "<img src=x onerror=alert(1)><b id=planted>";
    const text = SUM.replace('"main"', `"${markup}"`)
      .replaceAll(/"(numbers|Numbers|prefix-sum\.comp)"/g, `"${markup}"`)
      .replace("numbers[i];", `${markup} </script>`);
    const job = { shader: `${markup}.spv`, buffers: { [markup]: { set: 0, binding: 0, u32: [1] } } };
    await open({ [`${markup}.spv`]: assemble(text), "job.json": JSON.stringify(job) });
    for (const selector of [".report", ".note.fault", "summary", ".pane-source .cm-line", "[role=option]"])
      expect(await shown(selector, markup)).toContain(markup);
    expect(await page.locator("#planted, img").count()).toBe(0);
    await tab("Reflection");
    expect(await shown(".listed td")).toContain(markup);
    await choose({ [markup]: "plain words" });
    expect(await shown(".banner")).toContain(`${markup}: this is not SPIR-V`);
    expect(await page.locator("#planted, img").count()).toBe(0);
  });

  test("opens a dropped archive, and says what is wrong with a damaged entry or module", async () => {
    const module = assemble(SUM);
    const entries = [
      moduleEntry(1, module),
      moduleEntry(2, module, { checksum: 1 }),
      moduleEntry(3, module.subarray(0, -40)),
    ];
    const dataTransfer = await page.evaluateHandle(
      (bytes) => {
        const transfer = new DataTransfer();
        transfer.items.add(new File([new Uint8Array(bytes)], "game.foz"));
        return transfer;
      },
      [...Buffer.concat([ARCHIVE_HEADER, ...entries])],
    );
    await page.dispatchEvent(".pane-spirv .cm-content", "drop", { dataTransfer });
    await settled(page, hashName(1));
    expect(await shown(".pane-A footer")).toMatch(/\d+ instructions/);
    await page.getByRole("listbox").press("ArrowDown");
    expect(await shown(".pane-spirv [role=alert]")).toContain("checksum is wrong");
    await page.keyboard.press("ArrowDown");
    expect(await shown(".pane-spirv .cm-line", "OpCapability")).toContain("OpCapability");
    expect(await shown(".pane-spirv footer")).toContain("Cannot be read");
  });

  test("opens a dropped folder, with a source file beside a module that only names it", async () => {
    const folder = join(root, "project");
    mkdirSync(join(folder, "below"), { recursive: true });
    writeFileSync(join(folder, "below/named.spv"), assemble(SUM.replace(/(OpSource GLSL 450 %\w+) "[^"]*"/, "$1")));
    cpSync(join(checkout, "examples/prefix-sum/prefix-sum.comp"), join(folder, "below/prefix-sum.comp"));
    const session = await page.context().newCDPSession(page);
    for (const type of ["dragEnter", "dragOver", "drop"])
      await session.send("Input.dispatchDragEvent", {
        type,
        x: 600,
        y: 300,
        data: { items: [], files: [folder], dragOperationsMask: 1 },
      });
    await settled(page, "named.spv");
    expect(await shown(".pane-source .cm-line")).toContain("Replaces each number");
    expect(await texts("[role=option][aria-selected=true] .place")).toEqual(["project/below"]);
  });

  test("drafts a job, and stops one that does not end", async () => {
    await tab("Job");
    await button("Draft a job").click();
    expect(await shown(".results [role=status]")).toContain("No faults");
    const job = { shader: "named.spv", buffers: { io: { set: 0, binding: 0, u32: Array(16).fill(1) } } };
    const workers = page.workers().length;
    await replaceText("Job text", JSON.stringify({ ...job, groups: [2048, 2048, 1] }));
    await page.waitForTimeout(1000);
    await Promise.all([page.waitForEvent("worker"), button("Stop").click()]);
    expect(await shown(".job [role=alert]")).toContain("It was stopped");
    await replaceText("Job text", JSON.stringify(job));
    expect(await shown(".results pre")).toBe("1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16");
    await expect.poll(() => page.workers().length, { timeout: 60_000 }).toBe(workers);
  });

  test.skipIf(samplePaths().length === 0)("lists a Metal library's functions, and compiles one", async () => {
    const bytes = sample(samplePaths().find((path) => path.endsWith(".metallib")));
    const [{ entry, code }] = compile(bytes, { target: "gfx600" }).stages;
    await open({ "library.metallib": bytes }, entry);
    expect(await saved("Save the compiled code")).toEqual(code);
  });

  test.skipIf(!hasCorpus)("draws only the lines in sight of the largest module", async () => {
    await open({ "largest.spv": readFileSync(join(corpusFolder, LARGEST_MODULE)) });
    await page.getByLabel("SPIR-V text", { exact: true }).press("ControlOrMeta+End");
    expect(await shown(".pane-spirv .cm-line", "OpFunctionEnd")).toContain("OpFunctionEnd");
    expect(await page.locator("*").count()).toBeLessThan(5000);
  });

  test("fits a narrow window", async () => {
    await page.setViewportSize({ width: 380, height: 700 });
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(380);
  });

  test("has asked for nothing but its own files, and neither it nor a worker can", async () => {
    const own = ["", "explorer.css", "explorer.js"].map((name) => served.url + name);
    expect(requests.filter((url) => !url.startsWith("blob:")).sort()).toEqual(own);
    for (const place of [page, page.workers()[0]])
      expect(
        await place.evaluate(
          (url) =>
            fetch(url).then(
              () => "sent",
              () => "refused",
            ),
          served.url,
        ),
      ).toBe("refused");
    await expect.poll(() => complaints.join()).toContain("Content Security Policy");
    page.removeAllListeners("console");
    complaints.length = 0;
  });

  test("works from a path on a plain host, and from a disk", async () => {
    const site = join(DIST, "web");
    const host = createServer(({ url }, response) => {
      const name = url.replace("/any/path/", "");
      if (SITE.includes(name)) response.end(readFileSync(join(site, name)));
      else response.writeHead(404).end();
    });
    await new Promise((resolve) => host.listen(0, "127.0.0.1", resolve));
    page.on("dialog", (dialog) => dialog.accept());
    try {
      for (const folder of [`http://127.0.0.1:${host.address().port}/any/path`, pathToFileURL(site)]) {
        await page.goto(`${folder}/index.html`);
        expect(await shown(".pane-A footer", "instructions")).toMatch(/\d+ instructions/);
      }
    } finally {
      host.close();
    }
  });
});
